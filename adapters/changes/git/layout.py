"""Where a repository keeps what, and which of its files are git's own bookkeeping."""

import os
import re
from contextlib import suppress
from typing import Literal

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import Policy, ancestors, is_within

Part = Literal["ref", "index", "object", "log", "note", "folder"]
STASH_LIST = "logs/refs/stash"
PACKED_REFS = "packed-refs"

_WORKTREE = r"(?:worktrees/[^/.][^/]*/)?"
REF_NAME = re.compile(rf"{_WORKTREE}(?:HEAD|refs(?:/(?!\.)[^/\x00-\x20~^:?*\[\\]+(?<!\.lock))+)")
_PARTS: dict[Part, str] = {
    # The stash's log is the list of stashes, so it is compared and replaced as a ref is.
    "ref": f"{REF_NAME.pattern}|{PACKED_REFS}|{STASH_LIST}",
    "index": f"{_WORKTREE}index",
    "object": r"objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/[\w.-]+|info/(?:packs|commit-graph.*))|info/refs",
    "log": rf"{_WORKTREE}logs/(?:HEAD|refs/.+)",
    # Git overwrites a note whenever it likes, and Git LFS names each of its files after the contents.
    "note": rf"{_WORKTREE}(?:ORIG_HEAD|FETCH_HEAD|AUTO_MERGE|REBASE_HEAD|COMMIT_EDITMSG)"
    r"|lfs/objects/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64}",
}
_FOLDERS = re.compile(rf"{_WORKTREE}(?:refs|logs)(?:/.+)?|objects/(?:[0-9a-f]{{2}}|pack|info(?:/.+)?)|lfs(?:/.+)?")
_FILES = re.compile("|".join(f"(?P<{part}>{pattern})" for part, pattern in _PARTS.items()))
_OBJECT = re.compile(r"/\.git/(?:.*/)?objects/")


def is_object(path: str) -> bool:
    return bool(_OBJECT.search(path))


def part_of(name: str, kind: str) -> Part | None:
    """What an entry of a git folder is, by its name in that folder. Anything else is treated as an ordinary file."""
    if kind == "folder":
        return "folder" if _FOLDERS.fullmatch(name) else None
    match = _FILES.fullmatch(name) if kind == "file" else None
    return next((part for part in _PARTS if match[part]), None) if match else None


def is_understood(folder: str) -> bool:
    """Whether this is a git folder with refs in files and an index in one piece. Any other is treated as files."""
    if not (os.path.isfile(f"{folder}/HEAD") and os.path.isdir(f"{folder}/objects")):
        return False
    return not any(name == "reftable" or name.startswith("sharedindex.") for name in os.listdir(folder))


def work_tree_of(path: str) -> str | None:
    """The nearest folder at or above a path that has a `.git`."""
    return next((place for place in (path, *ancestors(path)) if os.path.lexists(f"{place}/.git")), None)


def git_folders(work_tree: str) -> tuple[str, str]:
    """A work tree's own git folder, and the one that it shares with the repository's other work trees."""
    own = pointed_to(f"{work_tree}/.git") or f"{work_tree}/.git"
    return own, pointed_to(f"{own}/commondir") or own


def repository_beside(root: str, cwd: str, policy: Policy) -> str | None:
    """If `cwd` is in a linked worktree whose repository is allowed but outside `root`, that repository."""
    if (tree := work_tree_of(cwd)) and is_within(tree, root):
        shared = git_folders(tree)[1]
        with suppress(Refusal):
            policy.check_read(shared)
            if is_understood(shared) and not is_within(shared, root) and not is_within(root, shared):
                return shared
    return None


def linked_work_trees(folder: str) -> dict[str, str]:
    """For each linked work tree of a repository, its own git folder and the path of its `.git` file."""
    names = os.listdir(f"{folder}/worktrees") if os.path.isdir(f"{folder}/worktrees") else ()
    owns = (f"{folder}/worktrees/{name}" for name in names)
    return {own: pointer for own in owns if (pointer := pointed_to(f"{own}/gitdir"))}


def pointed_to(file: str) -> str | None:
    """The path that one of git's pointer files names, or None if there is no such file."""
    with suppress(OSError, ValueError):
        if os.path.isfile(file):
            with open(file, "rb") as pointer:
                written = os.fsdecode(pointer.read(4_096)).removeprefix("gitdir: ").rstrip("\r\n")
            return os.path.realpath(os.path.join(os.path.dirname(file), written))
    return None
