"""The layers of the overlay that a command is rehearsed on.

From the bottom: the real folder, a middle layer that Sayso builds, and the upper layer that receives the changes.
"""

import glob
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress

from ....engine.core.path_policy import ancestors
from ...changes.file_view import FileView
from ...changes.nodes import Node, metadata_of
from ...system.files import has_holes
from ..folder_scan import FolderScan
from ..interface import WITHOUT_REHEARSAL
from .layer_entries import chunks_of, describe, make_mask, place

_MOST_STAND_INS = 5_000
_MOST_STAND_IN_BYTES = 100_000_000
# `mv` copies a folder that it cannot rename, and then fails on a denied file in it.
_OBSTACLES = re.compile(
    "(?i)cross-device link|EXDEV|Value too large for defined|EOVERFLOW|hardlink different from"
    "|mv: cannot open .* for reading"
)


def make_layers(scratch: str, view: FileView, scan: FolderScan) -> str:
    """Make the overlay's folders, and return the upper one, which will receive the command's changes."""
    for name in ("lower", "upper", "work"):
        os.mkdir(f"{scratch}/{name}")
    describe(f"{scratch}/upper", metadata_of(scan.root, os.stat(scan.root)))
    _build_layer(f"{scratch}/lower", scan.root, view, scan)
    return f"{scratch}/upper"


def remove_work_folders(scratch: str) -> None:
    """An overlay leaves its work folder with no permissions, which would make removing the rest slow."""
    # The patterns must not match the command's own folders, where it could have left a link to anywhere.
    for work in glob.glob("[0-9]/work/work", root_dir=scratch) + glob.glob("store-*/work/work", root_dir=scratch):
        with suppress(OSError):
            os.rmdir(f"{scratch}/{work}")


def is_opaque(folder: str) -> bool:
    """Whether a folder of the upper layer replaces the one below it, and so hides all that was in that."""
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False


def is_the_obstacle(output: str) -> bool:
    """Whether a command's output shows that it renamed a folder, changed a file with no stand-in or cloned by links."""
    return bool(_OBSTACLES.search(output))


def limits_met(output: str) -> list[str]:
    """Explain the errors in a command's output that the sandbox caused."""
    found: list[str] = []
    if re.search(r"(?m)^(?:setfacl|chgrp|chown|cp|install): .*Invalid argument", output):
        limit = "A rehearsal cannot give a file another user or group, or an ACL that names one."
        found.append(f"{limit} {WITHOUT_REHEARSAL}")
    return found


def _build_layer(layer: str, root: str, view: FileView, scan: FolderScan) -> None:
    """Build the middle layer: stand-ins, the plan's waiting changes, and a mask over each hidden entry."""
    stand_ins = dict(_stand_ins(scan, view))
    wanted = stand_ins | dict(view.planned_under(root)) | dict.fromkeys(scan.hidden, Node("mask"))
    entries = {path: node for path, node in wanted.items() if view.is_folder(os.path.dirname(path))}
    folders = {parent for path in entries for parent in ancestors(path) if len(parent) > len(root)}
    folders |= {path for path, node in entries.items() if node and node.kind == "folder" and path != root}
    for folder in sorted(folders):
        os.mkdir(layer + folder[len(root) :])
    for path, node in entries.items():
        copy = layer + path[len(root) :]
        if path in folders or path == root:
            continue
        if node is None:
            if view.real_status(path):
                # An overlay takes a character device with the number 0 to mean that the path is deleted.
                os.mknod(copy, stat.S_IFCHR, 0)
        elif node.kind == "mask":
            make_mask(copy, view.status(path))
        else:
            place(copy, node, chunks_of(path) if path in stand_ins else view.chunks(node))
    for folder in sorted(folders, reverse=True):
        if node := view.node(folder):
            describe(layer + folder[len(root) :], node)


def _stand_ins(scan: FolderScan, view: FileView) -> Iterator[tuple[str, Node]]:
    """Stand-ins for as many shared entries as can be copied quickly: folders first, and then the smallest files."""
    room = _MOST_STAND_IN_BYTES
    in_order = sorted(scan.shared.items(), key=lambda each: (not stat.S_ISDIR(each[1].st_mode), each[1].st_size))
    for path, status in in_order[:_MOST_STAND_INS]:
        node, room = metadata_of(path, status), room - status.st_size
        if room < 0:
            return
        if path in view.planned:
            continue
        if node.kind == "link":
            yield path, node._replace(content=os.readlink(path))
        elif node.kind == "folder" or (node.kind == "file" and os.access(path, os.R_OK)):
            yield path, node._replace(sparse=has_holes(status))
