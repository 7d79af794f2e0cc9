"""Where a repository keeps what, and what each entry of a git folder is."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Literal

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import Policy, ancestors, is_within
from ..trees import Tree, is_folder

Part = Literal["state", "object", "housekeeping", "operation", "lfs", "registration", "hook", "settings", "unknown"]
# While an operation is unfinished, git keeps these refs beside HEAD.
OPERATION_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "MERGE_AUTOSTASH", "BISECT_EXPECTED_REV")

_LINKED_TREE = re.compile(r"worktrees/[^/]+(?:/|$)")
_PARTS: dict[Part, str] = {
    # Sayso never reads these files itself. Git says which refs, stashes and index entries they hold.
    "state": r"HEAD|packed-refs|shallow|index|sharedindex\.\w+|logs/HEAD|logs/refs/stash|(?:refs|reftable)(?:/.*)?|"
    + "|".join(OPERATION_REFS),
    "settings": r"config(?:\.worktree)?|commondir|info/(?:attributes|exclude|sparse-checkout|grafts)"
    r"|objects/info/(?:http-)?alternates",
    "object": r"objects(?:/.*)?",
    "lfs": r"lfs/objects/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{64}",
    "operation": r"(?:rebase-merge|rebase-apply|sequencer)(?:/.*)?|MERGE_(?:HEAD|MODE|MSG)|SQUASH_MSG|BISECT_[A-Z_]+",
    "registration": r"gitdir|locked",
    "housekeeping": r"(?:logs|lfs|rr-cache|branches)(?:/.*)?|hooks(?:/[^/]*\.sample)?|info(?:/refs)?|modules|worktrees|"
    r"(?:ORIG|FETCH)_HEAD|AUTO_MERGE|MERGE_RR|[A-Z_]+_EDITMSG|description|gc\.(?:log|pid)|",
    "hook": r"hooks/.*",
}
_PART = re.compile("|".join(f"(?P<{part}>{pattern})" for part, pattern in _PARTS.items()), re.DOTALL)
_UNFINISHED = re.compile(r".*\.lock|objects/(?:.*/)?tmp_[^/]*")


def tree_of(name: str) -> str:
    """The linked work tree that a ref or an entry of a git folder belongs to, as `worktrees/NAME/`, or else nothing."""
    return f"{match[0].rstrip('/')}/" if (match := _LINKED_TREE.match(name)) else ""


def part_of(name: str) -> Part:
    """What an entry of a git folder is, by its name in that folder."""
    if is_unfinished(name):
        return "housekeeping"
    match = _PART.fullmatch(name[len(tree_of(name)) :])
    return next(part for part in _PARTS if match[part] is not None) if match else "unknown"


def is_unfinished(name: str) -> bool:
    """Whether an entry of a git folder is a lock or a temporary file of a git that is running, or that was killed."""
    return bool(_UNFINISHED.fullmatch(name))


def is_git_folder(files: Tree, folder: str) -> bool:
    """Whether git would take a folder for a repository's, whatever its name."""
    if not (is_folder(files, f"{folder}/objects") and is_folder(files, f"{folder}/refs")):
        return False
    return any(files.status(f"{folder}/{name}") for name in ("HEAD", "config"))


class GitFolders:
    """Finds the innermost git folder that holds a path. Each folder is judged once."""

    def __init__(self, is_one: Callable[[str], bool]) -> None:
        @cache
        def at_or_above(folder: str) -> str | None:
            if (parent := os.path.dirname(folder)) == folder:
                return None
            return folder if os.path.basename(folder) == ".git" or is_one(folder) else at_or_above(parent)

        self.at_or_above = at_or_above

    def holding(self, path: str) -> str | None:
        return self.at_or_above(os.path.dirname(path))

    def name_of(self, path: str) -> str | None:
        """A path's name in its git folder, if it is in one."""
        return path[len(folder) + 1 :] if (folder := self.holding(path)) else None


def git_folders_on_disk() -> GitFolders:
    return GitFolders(lambda folder: all(os.path.lexists(f"{folder}/{name}") for name in ("objects", "refs", "HEAD")))


def work_trees_in(files: Tree, folder: str) -> list[str]:
    """A repository's work trees, as prefixes in its git folder: nothing for the main one, and then the linked ones."""
    linked = files.names(f"{folder}/worktrees") if is_folder(files, f"{folder}/worktrees") else ()
    return ["", *(f"worktrees/{name}/" for name in linked if files.status(f"{folder}/worktrees/{name}/HEAD"))]


def files_of(files: Tree, folder: str, *parts: Part) -> Iterator[str]:
    """The names of a git folder's files that are its state, or its unfinished operation."""
    names = [
        tree + name
        for tree in work_trees_in(files, folder)
        for name in (*files.names(f"{folder}/{tree}".rstrip("/")), "logs/HEAD", "logs/refs/stash")
    ]
    for name in names:
        if part_of(name) in parts and files.status(path := f"{folder}/{name}"):
            if is_folder(files, path):
                names += (f"{name}/{inner}" for inner in files.names(path))
            else:
                yield name


def work_tree_of(path: str) -> str | None:
    """The nearest folder at or above a path that has a `.git`."""
    return next((place for place in (path, *ancestors(path)) if os.path.lexists(f"{place}/.git")), None)


def git_folders(work_tree: str) -> tuple[str, str]:
    """A work tree's own git folder, and the one that it shares with the repository's other work trees."""
    own = pointed_to(f"{work_tree}/.git") or f"{work_tree}/.git"
    return own, pointed_to(f"{own}/commondir") or own


def repository_of(work_tree: str) -> tuple[str, str]:
    """A work tree's shared git folder, and the work tree's prefix in it."""
    own, shared = git_folders(work_tree)
    return shared, "" if own == shared else f"worktrees/{os.path.basename(own)}/"


def repository_beside(root: str, cwd: str, policy: Policy) -> str | None:
    """If `cwd` is in a linked worktree whose repository is allowed but outside `root`, that repository."""
    if (tree := work_tree_of(cwd)) and is_within(tree, root):
        shared = git_folders(tree)[1]
        with suppress(Refusal):
            policy.check_read(shared)
            if os.path.isdir(f"{shared}/objects") and not is_within(shared, root) and not is_within(root, shared):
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
                return os.path.realpath(path_in_pointer(file, pointer.read(4_096)))
    return None


def path_in_pointer(file: str, contents: bytes) -> str:
    written = os.fsdecode(contents).removeprefix("gitdir: ").rstrip("\r\n")
    return os.path.normpath(os.path.join(os.path.dirname(file), written))
