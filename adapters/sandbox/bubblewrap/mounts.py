"""What bubblewrap is told: the namespaces, and the little of the file system that a command sees."""

import os
import re
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ....engine.core.path_policy import ancestors, is_within
from ....engine.ports.tools import Context
from ...changes.git.layout import git_folders, linked_work_trees, pointed_to, work_tree_of
from ...config.settings import Settings
from ...system.users import is_ours
from ..folder_scan import FolderScan, scan_folder
from ..interface import PRIVATE, PRIVATE_HOME, Job
from ..package_caches import cargo_home, cargo_settings, package_caches
from ..toolchains import searched_toolchains, toolchains
from .invocation import Invocation
from .layer_entries import make_mask

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
# These folders under /usr are hidden, because people keep their own files in them.
_NOT_SYSTEM = ("/usr/src", "/usr/local/src", "/usr/local/var", "/usr/local/etc")
# Only these parts of /etc are shown, because the rest holds the secrets of whatever is installed.
_ETC = re.compile(
    r"alternatives|ld\.so\.cache|passwd|group|hosts|localtime|os-release|services|protocols|mime\.types|fonts"
    r"|java.*|maven|R|texmf|php|crypto-policies"
)
_ETC_FOR_NETWORK = ("resolv.conf", "nsswitch.conf", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs",
    "pki/ca-trust", "ca-certificates")  # fmt: skip
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")


class ProgramFolders(NamedTuple):
    """What a program in a workspace has, and a command has not."""

    home: str
    temporary: str
    programs: list[str]  # These paths are shown read-only.


def system() -> Iterator[str]:
    for folder in _SYSTEM:
        if os.path.islink(folder):
            yield from ("--symlink", os.readlink(folder), folder)
        elif os.path.isdir(folder):
            yield from ("--ro-bind", folder, folder)


def around(
    invocation: Invocation,
    job: Job,
    folder: list[str],
    scratch: str,
    context: Context,
    settings: Settings,
    *,
    has_overlays: bool = False,
    wrapped: ProgramFolders | None = None,
) -> list[str]:
    """Bubblewrap's arguments.

    The arguments in `folder`, which mount the allowed folder, go last so that no other mount covers it.
    """
    root, network = job.root, job.network
    most_bytes, home = settings.snapshot_max_bytes, os.path.realpath(os.path.expanduser("~"))
    names = [*filter(_ETC.fullmatch, os.listdir("/etc")), *(_ETC_FOR_NETWORK if network or wrapped else ())]
    etc = [path for name in names if os.path.exists(path := f"/etc/{name}") and not context.policy.denylist.why(path)]
    # Single files are copied into the sandbox, which is quicker than mounting each.
    small = [path for path in etc if os.path.isfile(path) and os.access(path, os.R_OK)]
    programs = wrapped.programs if wrapped else toolchains(root, context, settings)
    shared = [*(path for path in etc if os.path.isdir(path)), *programs]
    # These folders are made empty and read-only, so that a write outside the allowed folder fails and does not silently
    # vanish.
    covered = [place for place in _NOT_SYSTEM if os.path.isdir(place) and os.listdir(place)]
    covered += {"/".join(path.split("/")[:3]) for path in (*job.folders, home) if path.startswith("/tmp/")}
    arguments = [*(["--share-net"] if network else []), *system(), "--proc", "/proc", "--dev", "/dev"]
    arguments += [*_private_devices(scratch), *invocation.temporary("/dev/shm", most_bytes, f"{scratch}/shm")]
    if wrapped:
        arguments += ["--bind", wrapped.temporary, "/tmp"]
    else:
        arguments += invocation.temporary("/tmp", most_bytes, f"{scratch}/tmp")
    arguments += _each("--tmpfs", covered)
    arguments += ["--dir", home, "--bind", f"{scratch}/private", PRIVATE]
    arguments += ["--bind", wrapped.home, PRIVATE_HOME] if wrapped else []
    arguments += [] if wrapped else _package_caches(invocation, root, scratch, context, has_overlays=has_overlays)
    arguments += [part for path in (*shared, *_other_worktrees(job)) for part in ("--ro-bind", path, path)]
    arguments += _masks(_hidden_in([*_SYSTEM, *shared], root, context, settings), scratch)
    read_only = [place for place in (*covered, "/proc", "/dev", "/") if not is_within(place, root)]
    arguments += [part for path in small for part in invocation.file(path)]
    return [*arguments, *folder, *_each("--remount-ro", read_only)]


def _package_caches(
    invocation: Invocation, root: str, scratch: str, context: Context, *, has_overlays: bool
) -> list[str]:
    """Show each cache under an overlay whose changes are thrown away, and cargo's settings.

    With no overlay, a cache that is seen at its own path is read-only. The others are left out, so that their tools,
    which must write to them, start empty ones.
    """
    arguments: list[str] = []
    denylist = context.policy.denylist
    for number, (source, seen_as) in enumerate(package_caches(PRIVATE).items()):
        holds_denied = any(is_within(location, source) for location in denylist.locations)
        if denylist.why(source) or holds_denied or is_within(seen_as, root) or is_within(scratch, source):
            continue
        if has_overlays:
            for name in (layers := (f"{scratch}/cache-{number}", f"{scratch}/cache-{number}-work")):
                os.mkdir(name)
            arguments += invocation.overlay([source], *layers, seen_as)
        elif seen_as == source:
            arguments += ["--ro-bind", source, seen_as]
    if not (is_within(path := f"{cargo_home()}/config.toml", root) or denylist.why(path)) and (
        text := cargo_settings()
    ):
        with open(copy := f"{scratch}/cargo.toml", "w", encoding="utf-8") as file:
            file.write(text)
        arguments += ["--ro-bind", copy, path]
    return arguments


def _other_worktrees(job: Job) -> list[str]:
    """The `.git` file of each worktree that the command cannot see. Without it, git would prune the worktree."""
    tree = work_tree_of(job.cwd)
    linked = linked_work_trees(git_folders(tree)[1]) if tree and is_within(tree, job.root) else {}
    # Only a file that points back at its repository is shown, because a card can write any path into the other end.
    return [path for own, path in linked.items() if pointed_to(path) == own and not is_within(path, job.root)]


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


def _each(option: str, paths: Iterable[str]) -> list[str]:
    return [part for path in paths for part in (option, path)]


def _masks(paths: Iterable[str], scratch: str) -> Iterator[str]:
    for path in paths:
        if os.path.islink(path) or not os.path.exists(path):
            continue
        mask = os.path.join(scratch, f"mask-{secrets.token_hex(8)}")
        os.mkdir(mask, 0) if os.path.isdir(path) else make_mask(mask, os.lstat(path))
        yield from ("--ro-bind", mask, path)


def _hidden_in(visible: list[str], root: str, context: Context, settings: Settings) -> list[str]:
    prefixes = tuple(os.path.join(folder, "") for folder in visible)
    hidden = {place for place in context.policy.denylist.locations if os.path.join(place, "").startswith(prefixes)}
    for folder in map(os.path.realpath, searched_toolchains(settings)):
        if os.path.isdir(folder) and os.path.join(folder, "").startswith(prefixes):
            found = scan_folder(folder, context)
            hidden.update(found.hidden, found.channels)
    outermost = (path for path in hidden if hidden.isdisjoint(ancestors(path)))
    return sorted(path for path in outermost if not is_within(path, root))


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
