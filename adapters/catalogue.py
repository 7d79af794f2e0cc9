"""Every read and action. The CLI's commands and the reference page derive from this."""

from functools import partial

from ..engine.core.arguments import Arguments
from ..engine.ports import Action, Catalogue, ReadTool
from .inspect.files.actions import MoveArgs, TrashArgs, prepare_move, prepare_trash
from .inspect.files.cleanup import suggest_cleanup
from .inspect.files.contents import ReadFileArgs, SearchArgs, read_file, search_files
from .inspect.files.listing import ListFolderArgs, list_folder
from .inspect.files.probe import FileProbe
from .inspect.files.space import RankedArgs, find_duplicates, find_large_files
from .inspect.files.storage import ScanStorageArgs, scan_storage
from .inspect.files.suspicion import AuditArgs, audit_folder
from .inspect.files.undo import UndoArgs, prepare_undo
from .inspect.network import rules
from .inspect.network.sockets import ListSocketsArgs, PortArgs, list_sockets, port_owner
from .inspect.processes.priority import PriorityArgs, PriorityProbe, prepare_priority
from .inspect.processes.reads import ListProcessesArgs, PidArgs, list_processes, process_details, system_overview
from .inspect.processes.signals import ProcessProbe, prepare_signal


def build_catalogue(private_trash: str | None = None) -> Catalogue:
    files, processes, firewall = FileProbe(), ProcessProbe(), rules.FirewallProbe()
    trash, undo = (
        partial(prepare_trash, private_trash=private_trash),
        partial(prepare_undo, private_trash=private_trash),
    )
    terminate, kill = partial(prepare_signal, signal="SIGTERM"), partial(prepare_signal, signal="SIGKILL")
    reads = (
        ReadTool("list_processes", "List running processes.", ListProcessesArgs, list_processes),
        ReadTool("process_details", "Describe one process.", PidArgs, process_details),
        ReadTool("port_owner", "Find what holds a port.", PortArgs, port_owner),
        ReadTool("list_sockets", "List listening ports and connections.", ListSocketsArgs, list_sockets),
        ReadTool("system_overview", "Show CPU, memory and disk use.", Arguments, system_overview),
        ReadTool("list_folder", "List a folder's entries.", ListFolderArgs, list_folder),
        ReadTool("scan_storage", "Measure where a folder's space goes.", ScanStorageArgs, scan_storage),
        ReadTool("read_file", "Read a text file.", ReadFileArgs, read_file, metered=True),
        ReadTool("search_files", "Find text in files and file names.", SearchArgs, search_files, metered=True),
        ReadTool("find_large_files", "Find the largest files.", RankedArgs, find_large_files),
        ReadTool("find_duplicates", "Find files with identical contents.", RankedArgs, find_duplicates),
        ReadTool("suggest_cleanup", "Suggest what could be trashed.", RankedArgs, suggest_cleanup),
        ReadTool("audit_folder", "Check a folder for suspicious files.", AuditArgs, audit_folder),
        ReadTool("list_firewall_rules", "List Sayso's firewall rules.", Arguments, rules.list_firewall_rules),
    )
    actions = (
        Action("trash", "Move files or folders to the Trash.", TrashArgs, trash, files, lock="files"),
        Action(
            "move", "Move or rename files or folders. Never overwrites.", MoveArgs, prepare_move, files, lock="files"
        ),
        Action("terminate", "Stop a process by asking it to quit (SIGTERM).", PidArgs, terminate, processes),
        Action("kill", "Force a process to end (SIGKILL). Unsaved work is lost.", PidArgs, kill, processes),
        Action("undo", "Take back a trash, a move or an undo.", UndoArgs, undo, files, lock="files"),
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
