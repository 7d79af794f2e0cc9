"""The layers of the overlay that a command is rehearsed on."""

import os
import stat

from ....engine.core.path_policy import ancestors
from ...changes.file_view import FileView
from ...changes.nodes import Node
from ..folder_scan import FolderScan
from ..interface import WITHOUT_REHEARSAL
from . import mounts


def make_layers(scratch: str, view: FileView, scan: FolderScan) -> str:
    """Make the overlay's folders, and return the upper one, which will receive the command's changes."""
    for name in ("lower", "upper", "work"):
        os.mkdir(f"{scratch}/{name}")
    os.chmod(f"{scratch}/upper", stat.S_IMODE(os.stat(scan.root).st_mode))
    _build_layer(f"{scratch}/lower", scan.root, view, scan)
    return f"{scratch}/upper"


def limits_met(output: str) -> list[str]:
    """Explain the errors in a command's output that the overlay caused."""
    found: list[str] = []
    if "Invalid cross-device link" in output or "EXDEV" in output:
        found.append(f"A rehearsal cannot rename an existing folder in one step. {WITHOUT_REHEARSAL}")
    if "Value too large for defined data type" in output:
        found.append(f"A rehearsal can change only files that have your own user and main group. {WITHOUT_REHEARSAL}")
    return found


def _build_layer(layer: str, root: str, view: FileView, scan: FolderScan) -> None:
    """Build the layer between the real folder and the command: the plan's waiting changes, and a mask over each hidden
    entry.
    """
    wanted = dict(view.planned_under(root)) | dict.fromkeys(scan.hidden, Node("mask"))
    entries = {path: node for path, node in wanted.items() if view.is_folder(os.path.dirname(path))}
    folders = {parent for path in entries for parent in ancestors(path) if len(parent) > len(root)}
    folders |= {path for path, node in entries.items() if node and node.kind == "folder" and path != root}
    for folder in sorted(folders):
        os.mkdir(layer + folder[len(root) :])
    for path, node in entries.items():
        if node and node.kind == "mask":
            mounts.make_mask(layer + path[len(root) :], view.real_status(path))
        elif path not in folders and path != root:
            _place(layer + path[len(root) :], node, view, covers=view.real_status(path) is not None)
    for folder in sorted(folders, reverse=True):
        status = view.lstat(folder)
        os.chmod(layer + folder[len(root) :], stat.S_IMODE(status.st_mode))
        if status.st_mtime_ns:
            os.utime(layer + folder[len(root) :], ns=(status.st_mtime_ns, status.st_mtime_ns))


def _place(place: str, node: Node | None, view: FileView, *, covers: bool) -> None:
    if node is None:
        if covers:
            # An overlay takes a character device with the number 0 to mean that the path is deleted.
            os.mknod(place, stat.S_IFCHR, 0)
        return
    if node.kind == "link":
        os.symlink(node.content, place)
    elif node.kind == "pipe":
        os.mkfifo(place)
    else:
        with open(place, "xb") as file:
            file.writelines(view.chunks(node))
    if node.kind != "link":
        os.chmod(place, node.mode)
    os.utime(place, ns=(node.mtime_ns, node.mtime_ns), follow_symlinks=False)
