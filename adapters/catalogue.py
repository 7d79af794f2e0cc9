"""Every read and action. The CLI's commands and the reference page derive from this."""

from functools import partial

from ..engine.ports import Action, Catalogue, ReadTool
from .inspect.files.actions import MoveArgs, TrashArgs, prepare_move, prepare_trash
from .inspect.files.listing import ListFolderArgs, list_folder
from .inspect.files.probe import FileProbe
from .inspect.files.storage import ScanStorageArgs, scan_storage
from .inspect.files.undo import UndoArgs, prepare_undo
from .inspect.processes.reads import ListProcessesArgs, PidArgs, PortArgs, list_processes, port_owner, process_details
from .inspect.processes.signals import ProcessProbe, prepare_signal


def build_catalogue(private_trash: str | None = None) -> Catalogue:
    files, processes = FileProbe(), ProcessProbe()
    trash, undo = (
        partial(prepare_trash, private_trash=private_trash),
        partial(prepare_undo, private_trash=private_trash),
    )
    terminate, kill = partial(prepare_signal, signal="SIGTERM"), partial(prepare_signal, signal="SIGKILL")
    reads = (
        ReadTool("list_processes", "List running processes.", ListProcessesArgs, list_processes),
        ReadTool("process_details", "Describe one process.", PidArgs, process_details),
        ReadTool("port_owner", "Find what holds a port.", PortArgs, port_owner),
        ReadTool("list_folder", "List a folder's entries.", ListFolderArgs, list_folder),
        ReadTool("scan_storage", "Measure where a folder's space goes.", ScanStorageArgs, scan_storage),
    )
    actions = (
        Action("trash", "Move files or folders to the Trash.", TrashArgs, trash, files),
        Action("move", "Move or rename files or folders. Never overwrites.", MoveArgs, prepare_move, files),
        Action("terminate", "Ask a process to quit (SIGTERM).", PidArgs, terminate, processes),
        Action("kill", "Force a process to end (SIGKILL). Unsaved work is lost.", PidArgs, kill, processes),
        Action("undo", "Take back a trash, a move or an undo.", UndoArgs, undo, files),
    )
    return Catalogue({tool.name: tool for tool in reads}, {action.name: action for action in actions})
