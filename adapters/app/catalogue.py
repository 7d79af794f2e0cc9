"""Every built-in read and action. The CLI's commands, the models' tools and their reference all derive from this."""

from collections.abc import Callable, Iterable
from functools import partial
from pkgutil import resolve_name
from typing import Any

from ...engine.core.arguments import Arguments
from ...engine.core.card import Card
from ...engine.core.workspace import ALLOW_HOST, APPLY, EXTEND_BUDGET
from ...engine.ports.tools import Action, Catalogue, Combiner, Context, Handler, Prepared, ReadTool
from ..changes.change_set import ChangeSet
from ..changes.changed_paths import changed_paths, paths_of
from ..changes.net_change import NetChange
from ..changes.probe import ChangeProbe
from ..changes.undo import prepare_change_back
from ..config.settings import Settings
from ..tools.arguments import ChoiceArgs
from ..tools.combining.actions import commits_of, net_paths, paths_between, prepare_combined
from ..tools.commands.actions import CheckArgs, CommandArgs, check_command, prepare_command
from ..tools.commands.observing import prepare_undo_of_run, recorded_change
from ..tools.commands.unrehearsed import CommandRun, RunProbe
from ..tools.commands.verdict import check_not_denied
from ..tools.edits.actions import EditArgs, WriteArgs, prepare_edit, prepare_write
from ..tools.files.actions import MoveArgs, TrashArgs, prepare_move, prepare_trash
from ..tools.files.audit import AuditArgs, audit_folder
from ..tools.files.cleanup import suggest_cleanup
from ..tools.files.contents import ReadFileArgs, SearchArgs, read_file, search_files
from ..tools.files.listing import ListFolderArgs, list_folder
from ..tools.files.probe import RelocationProbe
from ..tools.files.relocations import Relocations
from ..tools.files.renaming import RenameArgs, prepare_rename
from ..tools.files.space import RankedArgs, find_duplicates, find_large_files
from ..tools.files.startup import list_startup
from ..tools.files.storage import ScanStorageArgs, scan_storage
from ..tools.files.trash_usage import trash_usage
from ..tools.files.undo import prepare_move_back
from ..tools.history import HistoryArgs, history
from ..tools.network import rules
from ..tools.network.sockets import ListSocketsArgs, PortArgs, list_sockets, port_owner
from ..tools.processes.priority import PriorityArgs, PriorityChange, PriorityProbe, prepare_priority
from ..tools.processes.reads import ListProcessesArgs, PidArgs, list_processes, process_details, system_overview
from ..tools.processes.signals import Signal, SignalArgs, SignalProbe, prepare_signal
from ..tools.pushing.action import Push, PushArgs, PushProbe, prepare_push
from ..tools.undo import UndoArgs, prepare_undo
from ..tools.workspaces.applying import ApplyArgs, prepare_apply
from ..tools.workspaces.budget import BudgetArgs, BudgetGrant, BudgetProbe, prepare_budget
from ..tools.workspaces.hosts import HostArgs, HostGrant, HostProbe, prepare_host


def effect_named(name: str, *given: object) -> Callable[[], Any]:
    """A loader for the effect `MODULE:FUNCTION` under `adapters/`, with `given` as its first arguments."""
    return lambda: partial(resolve_name(f"sayso.adapters.{name}"), *given)


def _net_change(card: Card, work: ChangeSet | CommandRun) -> NetChange:
    return work.net if isinstance(work, ChangeSet) else recorded_change(card)


def build_catalogue(settings: Settings) -> Catalogue:
    change_sets = _change_sets(settings)
    combine = Action(
        "combine",
        "Apply a plan's net change.",
        ChoiceArgs,
        partial(prepare_combined, settings),
        change_sets,
        may_trash=True,
    )
    combiner = Combiner(
        combine, partial(net_paths, settings), partial(paths_between, settings), partial(commits_of, settings)
    )
    catalogue = Catalogue(_reads(settings), combiner)
    catalogue.add(*_actions(settings, change_sets, partial(prepare_undo, settings, catalogue)))
    catalogue.add(*_workspace_actions(settings, change_sets), for_people=True)
    return catalogue


# fmt: off
def _reads(settings: Settings) -> Iterable[ReadTool[Any]]:
    return (
        ReadTool("list_processes", "List running processes.", ListProcessesArgs, list_processes),
        ReadTool("process_details", "Describe one process.", PidArgs, process_details),
        ReadTool("port_owner", "Find what holds a port.", PortArgs, port_owner),
        ReadTool("list_sockets", "List listening ports and connections.", ListSocketsArgs, list_sockets),
        ReadTool("system_overview", "Show CPU, memory and disk use.", Arguments, system_overview),
        ReadTool("list_folder", "List a folder's entries.", ListFolderArgs, list_folder, sees_plan=True),
        ReadTool("scan_storage", "Measure where a folder's space goes.", ScanStorageArgs, scan_storage),
        ReadTool("read_file", "Read a text file.", ReadFileArgs, read_file, metered=True, sees_plan=True),
        ReadTool("search_files", "Find text in files and file names.", SearchArgs, search_files,
                 metered=True, sees_plan=True),
        ReadTool("find_large_files", "Find the largest files.", RankedArgs, find_large_files),
        ReadTool("find_duplicates", "Find files with identical contents.", RankedArgs, find_duplicates),
        ReadTool("suggest_cleanup", "Suggest what could be trashed.", RankedArgs, suggest_cleanup),
        ReadTool("audit_folder", "Check a folder for suspicious files.", AuditArgs, audit_folder),
        ReadTool("trash_usage", "Measure the Trash, and say how to empty it.", Arguments,
                 partial(trash_usage, settings)),
        ReadTool("list_startup", "Check what starts at login, in shells and from cron.", Arguments,
                 partial(list_startup, None)),
        ReadTool("history", "List your own earlier cards.", HistoryArgs, history),
        ReadTool("list_firewall_rules", "List Sayso's firewall rules.", Arguments, rules.list_firewall_rules),
        ReadTool("check_command", "Say if a shell command is denied. Runs nothing.", CheckArgs,
                 partial(check_command, settings)),
    )


def _change_sets(settings: Settings) -> Handler[ChangeSet]:
    return Handler(ChangeSet, ChangeProbe(partial(check_not_denied, settings=settings)),
                   effect_named("changes.effects.apply:apply_changes"), partial(prepare_change_back, settings),
                   lambda card, work: paths_of(settings, work),
                   effect_named("changes.effects.recovery:recover"),
                   effect_named("changes.effects.salvage:salvage", settings, _net_change))


def _actions(settings: Settings, change_sets: Handler[ChangeSet],
             undo: Callable[[UndoArgs, Context], Prepared[Any]]) -> Iterable[Action[Any, Any]]:
    relocations = Handler(Relocations, RelocationProbe(), effect_named("tools.files.effects:relocate_all"),
                          partial(prepare_move_back, settings), None, effect_named("tools.files.effects:recover"))
    runs = Handler(CommandRun, RunProbe(settings), effect_named("tools.commands.effects:run_command", settings),
                   partial(prepare_undo_of_run, settings),
                   lambda card, work: changed_paths(settings, recorded_change(card)),
                   effect_named("tools.commands.effects:recover", settings),
                   effect_named("changes.effects.salvage:salvage", settings, _net_change))
    signals = Handler(Signal, SignalProbe(), effect_named("tools.processes.effects:send_signal"))
    priorities = Handler(PriorityChange, PriorityProbe(), effect_named("tools.processes.effects:set_priority"))
    firewall = Handler(rules.RuleChange, rules.FirewallProbe(), effect_named("tools.network.effects:change_rules"))
    return (
        Action("trash", "Move files or folders to the Trash.", TrashArgs,
               partial(prepare_trash, settings), relocations, may_trash=True),
        Action("move", "Move or rename files or folders. Never overwrites.", MoveArgs,
               prepare_move, relocations),
        Action("rename", "Rename many files at once. Never overwrites.", RenameArgs,
               prepare_rename, relocations, bound_by=("move",)),
        Action("terminate", "Stop a process by asking it to quit (SIGTERM).", SignalArgs,
               partial(prepare_signal, "SIGTERM"), signals),
        Action("kill", "Force a process to end (SIGKILL). Unsaved work is lost.", SignalArgs,
               partial(prepare_signal, "SIGKILL"), signals),
        Action("write_file", "Create or replace a text file.", WriteArgs,
               partial(prepare_write, settings), change_sets, sees_plan=True),
        Action("edit_file", "Replace one piece of text in a file.", EditArgs,
               partial(prepare_edit, settings), change_sets, sees_plan=True),
        Action("command", "Rehearse a shell command. It is a card only if it changes files.", CommandArgs,
               partial(prepare_command, settings), (change_sets, runs), sees_plan=True, may_read=True, may_trash=True),
        Action("undo", "Take back a card that has run.", UndoArgs,
               undo, (relocations, change_sets), sees_plan=True, may_trash=True),
        Action("push", "Push a git branch to a remote.", PushArgs, prepare_push,
               Handler(Push, PushProbe(), effect_named("tools.pushing.effects:push"))),
        Action("set_priority", "Change a process's CPU priority.", PriorityArgs, prepare_priority, priorities),
        Action("block_address", "Block an IP address.", rules.AddressArgs,
               rules.prepare_address, firewall, lock="firewall"),
        Action("block_port", "Block a port.", PortArgs, rules.prepare_port, firewall, lock="firewall"),
        Action("unblock", "Remove a firewall rule.", rules.UnblockArgs,
               rules.prepare_unblock, firewall, lock="firewall"),
    )


def _workspace_actions(settings: Settings, change_sets: Handler[ChangeSet]) -> Iterable[Action[Any, Any]]:
    grants = Handler(HostGrant, HostProbe(settings), effect_named("tools.workspaces.effects:allow_host"))
    budgets = Handler(BudgetGrant, BudgetProbe(), effect_named("tools.workspaces.effects:extend_budget"))
    return (
        Action(APPLY, "Apply a workspace's net change to its folder.", ApplyArgs,
               partial(prepare_apply, settings), change_sets, may_trash=True, bound_by=("command",)),
        Action(ALLOW_HOST, "Let a workspace reach a host.", HostArgs,
               partial(prepare_host, settings), grants, is_awaited=True),
        Action(EXTEND_BUDGET, "Let a wrapped agent spend more.", BudgetArgs, prepare_budget, budgets, is_awaited=True),
    )
# fmt: on
