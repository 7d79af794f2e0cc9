"""Folders that a tool can make again, such as `node_modules`, `.venv` and `target`. A card takes each one whole."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256

from ...engine.core.path_policy import Policy, ancestors, is_within
from ..system.files import Stamp, file_stamp
from .git.tracking import tracked_among
from .nodes import Edit, Node, is_a
from .parcels import Parcel
from .trees import DISK, Tree, is_folder
from .walking import Walker

CACHE_TAG = "CACHEDIR.TAG"
# Merely running a program writes to these, so a change to one is nobody's work.
_CACHES = frozenset({"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"})
_CACHES_OF_PACKAGES = (".cache", ".vite", ".vite-temp")
LOCK_FILES = ("package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb")
_MADE_FROM = {"node_modules": ("package.json", *LOCK_FILES), "target": ("Cargo.toml",)}
_ENVIRONMENT = "pyvenv.cfg"
MARKS = (CACHE_TAG, _ENVIRONMENT)  # A folder is known to be rebuildable by one of these files in it.
# A folder with any other subfolder is a project in which someone made an environment, and holds their work too.
_IN_AN_ENVIRONMENT = frozenset({"bin", "etc", "include", "lib", "lib64", "man", "scripts", "share", *_CACHES})


def is_rebuildable(files: Tree, folder: str) -> bool:
    """Whether a tool can make a folder again, going by what is in it and beside it."""
    parent, name = os.path.split(folder)
    if name in _CACHES or name == ".tox":
        return True
    if name in _MADE_FROM:
        is_built = name != "target" or files.status(os.path.join(folder, CACHE_TAG))
        return bool(is_built) and any(files.status(os.path.join(parent, each)) for each in _MADE_FROM[name])
    if not is_environment(files, folder):
        return False
    inside = (each for each in files.names(folder) if is_folder(files, os.path.join(folder, each)))
    return all(each.lower() in _IN_AN_ENVIRONMENT for each in inside)


def is_environment(files: Tree, folder: str) -> bool:
    return files.status(os.path.join(folder, _ENVIRONMENT)) is not None


def is_cache(folder: str) -> bool:
    parent, name = os.path.split(folder)
    return name in _CACHES or (name in _CACHES_OF_PACKAGES and os.path.basename(parent) == "node_modules")


def is_in_a_cache(path: str) -> bool:
    return ("cache" in path or ".vite" in path) and any(map(is_cache, (path, *ancestors(path))))


def rebuildable_among(edits: Sequence[Edit], after: Tree, policy: Policy, staged: Iterable[str] = ()) -> dict[str, str]:
    """For each edit that is in a rebuildable folder, or of one, the outermost such folder.

    A folder that exists is judged as it is on the disk, so no program can make it qualify. One that holds a tracked
    file, or one of the `staged` paths, never does.
    """

    @cache
    def outermost(folder: str) -> str | None:
        parent = os.path.dirname(folder)
        if parent == folder or not any(is_within(parent, each) for each in policy.allowed):
            return None
        return outermost(parent) or (
            folder if is_rebuildable(DISK if os.path.isdir(folder) else after, folder) else None
        )

    found: dict[str, str] = {}
    for path, before, now in edits:
        if folder := outermost(path if is_a(now or before, "folder") else os.path.dirname(path)):
            found[path] = folder
    if not found:
        return found
    folders = {*found.values()}
    kept = tracked_among(filter(os.path.isdir, folders)) | {each for path in staged for each in ancestors(path)}
    return {path: folder for path, folder in found.items() if folder not in kept}


def rebuildable_holding(folders: Iterable[str], after: Tree, policy: Policy) -> dict[str, str]:
    """For each of these folders that is rebuildable, or is in one, the outermost such folder."""
    return rebuildable_among([Edit(each, None, Node("folder")) for each in folders], after, policy)


def fingerprint_of(folder: str, policy: Policy, parcel: Parcel | None = None) -> str:
    """A digest that changes with anything in a real folder but its caches and its hidden files.

    If the folder goes whole, its `parcel` has just been read from it, and spares a walk.
    """
    if parcel and not parcel.source:
        listed = ((folder + name, stamp) for name, stamp in parcel.stamps.items() if len(stamp) > 1)
        stamps = (each for each in listed if not is_in_a_cache(each[0].rpartition("/")[0]))
    else:
        stamps = _stamps_outside_caches(folder, policy)
    rows = (f"{path}\0{stamp[0]} {stamp[1]} {stamp[2]}" for path, stamp in stamps)
    return sha256(os.fsencode("\0".join(sorted(rows)))).hexdigest()[:32]


def _stamps_outside_caches(folder: str, policy: Policy) -> Iterator[tuple[str, Stamp]]:
    with suppress(FileNotFoundError, NotADirectoryError):
        for listing in Walker(policy.denylist).walk(folder):
            listing.subfolders[:] = [name for name in listing.subfolders if not is_cache(f"{listing.folder}/{name}")]
            for entry in listing.entries:
                if entry.name not in listing.hidden and not entry.is_dir(follow_symlinks=False):
                    yield f"{listing.folder}/{entry.name}", file_stamp(entry.stat(follow_symlinks=False))


def changed_among(fingerprints: Collection[tuple[str, str]], policy: Policy) -> list[str]:
    """The folders that are no longer as their fingerprints found them. An empty fingerprint says nothing."""
    return [folder for folder, seen in fingerprints if seen and fingerprint_of(folder, policy) != seen]
