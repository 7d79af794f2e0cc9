"""What bubblewrap is told to mount, for a command and for a wrapped program alike."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ....engine.core.path_policy import ancestors, is_within
from ...changes.git.layout import git_folders, linked_work_trees, pointed_to, work_tree_of
from ...config.settings import Settings
from ...system.users import is_ours
from ...system.volumes import mount_points
from ..folder_scan import FolderScan
from ..interface import PRIVATE
from ..showing.places import NOT_SYSTEM, SYSTEM
from ..showing.shown import Shown
from .invocation import Invocation
from .layer_entries import make_mask
from .layout import Layout

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


def system() -> Iterator[str]:
    for folder in SYSTEM:
        if os.path.islink(folder):
            yield from ("--symlink", os.readlink(folder), folder)
        elif os.path.isdir(folder):
            yield from ("--ro-bind", folder, folder)


def lay_out(invocation: Invocation, shown: Shown, cwd: str, scratch: str, settings: Settings) -> Layout:
    """What every sandbox has. Its maker adds the places that can be written, and the folders that are worked in."""
    layout = Layout(invocation, scratch)
    for folder in (*SYSTEM, "/etc"):
        if os.path.islink(folder):
            layout.link(folder, os.readlink(folder))
        elif os.path.isdir(folder):
            layout.read_only(folder)
    layout.mount("/proc", ["--proc", "/proc"])
    layout.mount("/dev", ["--dev", "/dev", *_private_devices(scratch)], is_empty=True)
    most_shared = min(settings.snapshot_max_bytes, int(settings.workspace_memory_mb * 1_000_000))
    shared_memory = invocation.temporary("/dev/shm", most_shared, f"{scratch}/shm")
    layout.mount("/dev/shm", shared_memory, is_empty=True)
    layout.private(PRIVATE, f"{scratch}/private")
    for place in NOT_SYSTEM:
        if os.path.isdir(place) and os.listdir(place):
            layout.empty(place)
    # A write beside the folder must fail, and not pass for one in /tmp.
    for path in (*shown.roots, shown.home):
        if path.startswith("/tmp/"):
            layout.empty("/".join(path.split("/")[:3]))
    for path in (*shown.read, *shown.tools, *_other_worktrees(cwd, shown)):
        layout.read_only(path)
    for path, target in shown.links.items():
        layout.link(path, target)
    for path, data in shown.copies.items():
        layout.file(path, data)
    for path in shown.hidden:
        layout.mask(path)
    return layout


def can_be_overlaid(folder: str, layers: str) -> bool:
    is_whole = not any(each.startswith(f"{folder}/") for each in mount_points())
    return os.path.isdir(folder) and is_whole and not is_within(layers, folder)


def around_a_command(layout: Layout, shown: Shown, settings: Settings, *, has_overlays: bool) -> None:
    """A command's home is read-only, so that a write there fails and does not silently vanish.

    Its writes to the tools' own folders and stores are thrown away. With no overlay, a store is read-only, unless
    it is a cache, whose tool must write to it and so starts an empty one.
    """
    scratch, invocation = layout.scratch, layout.invocation
    layout.mount("/tmp", invocation.temporary("/tmp", settings.snapshot_max_bytes, f"{scratch}/tmp"), is_empty=True)
    layout.empty(shown.home)
    for number, path in enumerate(shown.written):
        if not any(is_within(each, path) for each in (*shown.roots, shown.home)):
            layout.private(path, f"{scratch}/written-{number}")
    for number, path in enumerate(shown.stores):
        if has_overlays and can_be_overlaid(path, scratch):
            layout.overlay(path, f"{scratch}/store-{number}")
        elif os.path.isdir(path) and "/.cache/" not in path and "/.npm/" not in path:
            layout.read_only(path)


def _other_worktrees(cwd: str, shown: Shown) -> list[str]:
    """The `.git` file of each worktree that the sandbox cannot see. Without it, git would prune the worktree."""
    tree = work_tree_of(cwd)
    linked = linked_work_trees(git_folders(tree)[1]) if tree and shown.is_in_a_root(tree) else {}
    # Only a file that points back at its repository is shown, because a card can write any path into the other end.
    return [path for own, path in linked.items() if pointed_to(path) == own and not shown.is_in_a_root(path)]


def copied(root: str, scratch: str) -> list[str]:
    return ["--bind", f"{scratch}/upper", root]


def overlaid(invocation: Invocation, root: str, scratch: str) -> list[str]:
    return invocation.overlay([root, f"{scratch}/lower"], f"{scratch}/upper", f"{scratch}/work", root)


def direct(root: str, scan: FolderScan, scratch: str) -> list[str]:
    # Bind-mount the parents of denied files, so that they cannot be renamed. Otherwise a command could move a denied
    # file along with its parent, unseen by the snapshots.
    pinned = {root, *(parent for place in scan.hidden for parent in ancestors(place) if is_within(parent, root))}
    binds = [part for folder in sorted(pinned) for part in ("--bind", folder, folder)]
    return [*binds, *_masks([*scan.hidden, *scan.channels], scratch)]


def _masks(paths: Iterable[str], scratch: str) -> Iterator[str]:
    for path in paths:
        if os.path.islink(path) or not os.path.exists(path):
            continue
        mask = os.path.join(scratch, f"mask-{secrets.token_hex(8)}")
        os.mkdir(mask, 0) if os.path.isdir(path) else make_mask(mask, os.lstat(path))
        yield from ("--ro-bind", mask, path)


def _private_devices(scratch: str) -> list[str]:
    """Arguments that give the sandbox its own copies of /dev/null and the like.

    Root owns the real device files, so a command run by root could change their modes without any capability.
    """
    arguments: list[str] = []
    if is_ours(os.stat("/dev/null")) and not os.statvfs(scratch).f_flag & os.ST_NODEV:
        for name in _DEVICES:
            with suppress(OSError):
                os.mknod(copy := f"{scratch}/device-{name}", stat.S_IFCHR | 0o600, os.stat(f"/dev/{name}").st_rdev)
                arguments += ["--dev-bind", copy, f"/dev/{name}"]
    return arguments
