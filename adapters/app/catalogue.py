"""Every read and action. The CLI's commands and the reference page derive from this."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from ...engine.core.arguments import Arguments
from ...engine.core.errors import BadInput
from ...engine.ports.tools import Action, Catalogue, Context, ReadTool
from ..changes.probe import ChangeProbe
from ..config.settings import Settings, load_settings
from ..tools.by_work import ProbeByWork
from ..tools.commands.actions import CheckArgs, CommandArgs, check_command, prepare_command
from ..tools.commands.unrehearsed import RunProbe
from ..tools.edits.actions import EditArgs, WriteArgs, prepare_edit, prepare_write
from ..tools.files.actions import MoveArgs, TrashArgs, prepare_move, prepare_trash
from ..tools.files.audit import AuditArgs, audit_folder
from ..tools.files.cleanup import suggest_cleanup
from ..tools.files.contents import ReadFileArgs, SearchArgs, read_file, search_files
from ..tools.files.listing import ListFolderArgs, list_folder
from ..tools.files.probe import FileProbe
from ..tools.files.space import RankedArgs, find_duplicates, find_large_files
from ..tools.files.storage import ScanStorageArgs, scan_storage
from ..tools.files.undo import UndoArgs, prepare_undo
from ..tools.functions.defining import ActionFunction, Definition, ReadFunction
from ..tools.functions.modules import definitions_in
from ..tools.functions.preparing import FunctionProbe, Functions, prepare_call, read_with
from ..tools.network import rules
from ..tools.network.sockets import ListSocketsArgs, PortArgs, list_sockets, port_owner
from ..tools.processes.priority import PriorityArgs, PriorityProbe, prepare_priority
from ..tools.processes.reads import ListProcessesArgs, PidArgs, list_processes, process_details, system_overview
from ..tools.processes.signals import ProcessProbe, prepare_signal

T = TypeVar("T")


def build_catalogue(settings: Callable[[], Settings] = load_settings, functions: Functions | None = None) -> Catalogue:
    """The settings are fetched only when a tool is used, so that bad ones cannot break `--help`."""

    def given_settings(function: Callable[[Any, Context, Settings], T]) -> Callable[[Any, Context], T]:
        return lambda args, context: function(args, context, settings())

    files, processes, firewall = FileProbe(), ProcessProbe(), rules.FirewallProbe()
    functions = {} if functions is None else functions
    any_work = ProbeByWork(
        {
            "function": FunctionProbe(functions),
            "steps": files,
            "edits": ChangeProbe(settings),
            "confined": RunProbe(settings),
        }
    )
    changing = partial(Action, probe=any_work, lock="files", sees_plan=True)
    trash, command = given_settings(prepare_trash), given_settings(prepare_command)
    undo = given_settings(partial(prepare_undo, functions=functions))
    terminate, kill = partial(prepare_signal, signal="SIGTERM"), partial(prepare_signal, signal="SIGKILL")
    reads = (
        ReadTool("list_processes", "List running processes.", ListProcessesArgs, list_processes),
        ReadTool("process_details", "Describe one process.", PidArgs, process_details),
        ReadTool("port_owner", "Find what holds a port.", PortArgs, port_owner),
        ReadTool("list_sockets", "List listening ports and connections.", ListSocketsArgs, list_sockets),
        ReadTool("system_overview", "Show CPU, memory and disk use.", Arguments, system_overview),
        ReadTool("list_folder", "List a folder's entries.", ListFolderArgs, list_folder, sees_plan=True),
        ReadTool("scan_storage", "Measure where a folder's space goes.", ScanStorageArgs, scan_storage),
        ReadTool("read_file", "Read a text file.", ReadFileArgs, read_file, metered=True, sees_plan=True),
        ReadTool(
            "search_files", "Find text in files and file names.", SearchArgs, search_files, metered=True, sees_plan=True
        ),
        ReadTool("find_large_files", "Find the largest files.", RankedArgs, find_large_files),
        ReadTool("find_duplicates", "Find files with identical contents.", RankedArgs, find_duplicates),
        ReadTool("suggest_cleanup", "Suggest what could be trashed.", RankedArgs, suggest_cleanup),
        ReadTool("audit_folder", "Check a folder for suspicious files.", AuditArgs, audit_folder),
        ReadTool("list_firewall_rules", "List Sayso's firewall rules.", Arguments, rules.list_firewall_rules),
        ReadTool(
            "check_command", "Say if a shell command is denied. Runs nothing.", CheckArgs, given_settings(check_command)
        ),
    )
    actions = (
        Action("trash", "Move files or folders to the Trash.", TrashArgs, trash, files, lock="files"),
        Action(
            "move", "Move or rename files or folders. Never overwrites.", MoveArgs, prepare_move, files, lock="files"
        ),
        Action("terminate", "Stop a process by asking it to quit (SIGTERM).", PidArgs, terminate, processes),
        Action("kill", "Force a process to end (SIGKILL). Unsaved work is lost.", PidArgs, kill, processes),
        changing("write_file", "Create or replace a text file.", WriteArgs, given_settings(prepare_write)),
        changing("edit_file", "Replace one piece of text in a file.", EditArgs, given_settings(prepare_edit)),
        changing(
            "command",
            "Rehearse a shell command. It is a card only if it changes files.",
            CommandArgs,
            command,
            may_read=True,
        ),
        changing("undo", "Take back a card that has run.", UndoArgs, undo),
        Action("set_priority", "Change a process's CPU priority.", PriorityArgs, prepare_priority, PriorityProbe()),
        Action(
            "block_address", "Block an IP address.", rules.AddressArgs, rules.prepare_address, firewall, lock="firewall"
        ),
        Action("block_port", "Block a port.", PortArgs, rules.prepare_port, firewall, lock="firewall"),
        Action(
            "unblock", "Remove a firewall rule.", rules.UnblockArgs, rules.prepare_unblock, firewall, lock="firewall"
        ),
    )
    return Catalogue({tool.name: tool for tool in reads}, {action.name: action for action in actions})


@dataclass(frozen=True)
class Tools:
    """The catalogue, with the user's own functions in it."""

    catalogue: Catalogue
    functions: dict[str, ActionFunction]

    @classmethod
    def load(cls, settings: Settings) -> "Tools":
        functions: dict[str, ActionFunction] = {}
        tools = cls(build_catalogue(lambda: settings, functions), functions)
        for definition in definitions_in(settings.modules):
            if definition.name in tools.catalogue.reads.keys() | tools.catalogue.actions.keys():
                message = f"modules: there is a tool named {definition.name} already."
                raise BadInput("bad_setting", message, "Give it another with name=.")
            tools.add(definition)
        return tools

    def add(self, definition: Definition) -> None:
        """Defining one again replaces it, as when a module in the settings is also the program."""
        name, reads, actions = definition.name, self.catalogue.reads, self.catalogue.actions
        if (
            isinstance(definition, ActionFunction)
            and name not in reads
            and (name in self.functions or name not in actions)
        ):
            self.functions[name] = definition
            prepare, probe = partial(prepare_call, definition), FunctionProbe(self.functions)
            # Or two cards could both pass their check before either had acted.
            lock = "functions" if definition.fingerprint else None
            actions[name] = Action(
                name, definition.summary, definition.arguments, prepare, probe, lock, owner=definition.owner
            )
        elif (
            isinstance(definition, ReadFunction)
            and name not in actions
            and (name not in reads or reads[name].is_custom)
        ):
            run = partial(read_with, definition)
            reads[name] = ReadTool(name, definition.summary, definition.arguments, run, is_custom=True)
        else:
            raise TypeError(f"There is a tool named {name} already. Give it another with name=.")
