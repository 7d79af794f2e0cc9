"""Running a command over a copy-on-write view of its folder."""

import os
import stat
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import ancestors
from ....engine.ports.tools import Context
from ...changes.file_view import View
from ...changes.nodes import Node
from ...config.settings import Settings
from ..folder_scan import Scouted
from ..running import Job, Ran, run
from ..scratch import scratch_folder
from . import mounts as walls

WITHOUT_REHEARSAL = "To run it for real once it is approved, propose it with --no-rehearse (rehearse=false)."


@dataclass(frozen=True)
class Rehearsal:
    ran: Ran
    scouted: Scouted
    upper: str  # the overlay's layer of changes


@contextmanager
def rehearse(
    command: str, cwd: str, scouted: Scouted, view: View, context: Context, settings: Settings
) -> Generator[Rehearsal]:
    root = scouted.root
    if mount := next((path for path, why in scouted.hidden.items() if why == "another volume"), None):
        raise Refusal(
            "no_sandbox", f"An overlay cannot cover {root}, which holds the mount {mount}.", WITHOUT_REHEARSAL
        )
    with scratch_folder(settings, root) as scratch:
        for name in ("lower", "upper", "work"):
            os.mkdir(f"{scratch}/{name}")
        os.chmod(f"{scratch}/upper", stat.S_IMODE(os.stat(root).st_mode))
        _build_layer(f"{scratch}/lower", root, view, scouted)
        try:
            ran = run(Job(command, cwd, root, scratch, walls.overlaid(root, scratch)), context, settings)
        except Refusal as refusal:
            hint = WITHOUT_REHEARSAL if refusal.code == "no_sandbox" else refusal.hint
            raise Refusal(refusal.code, refusal.message, hint) from refusal
        yield Rehearsal(ran, scouted, f"{scratch}/upper")


def _build_layer(layer: str, root: str, view: View, scouted: Scouted) -> None:
    """Between the real folder and the command: the plan's unapplied changes, and a mask for each hidden entry."""
    wanted = dict(view.planned_under(root)) | dict.fromkeys(scouted.hidden, Node("mask"))
    entries = {path: node for path, node in wanted.items() if view.is_folder(os.path.dirname(path))}
    folders = {parent for path in entries for parent in ancestors(path) if len(parent) > len(root)}
    folders |= {path for path, node in entries.items() if node and node.kind == "folder" and path != root}
    for folder in sorted(folders):
        os.mkdir(layer + folder[len(root) :])
    for path, node in entries.items():
        if node and node.kind == "mask":
            walls.make_mask(layer + path[len(root) :], view.real_status(path))
        elif path not in folders and path != root:
            _place(layer + path[len(root) :], node, view, covers=view.real_status(path) is not None)
    for folder in sorted(folders, reverse=True):
        status = view.lstat(folder)
        os.chmod(layer + folder[len(root) :], stat.S_IMODE(status.st_mode))
        if status.st_mtime_ns:
            os.utime(layer + folder[len(root) :], ns=(status.st_mtime_ns, status.st_mtime_ns))


def _place(place: str, node: Node | None, view: View, *, covers: bool) -> None:
    if node is None:
        if covers:
            os.mknod(place, stat.S_IFCHR, 0)  # the overlay's mark for a deletion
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
