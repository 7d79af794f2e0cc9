"""Making a change's refs, stashes and index entries so, in a repository that has its objects.

Only `changes/effects` gives this a real repository. Everywhere else it writes to a scratch one.
"""

import os
import shutil
import tempfile
from collections.abc import Sequence

from ...system.syncing import sync_file
from .change import OPERATION, STASH, ListChange, Move, RepositoryChange, Staging, is_head, own_name
from .layout import tree_of
from .program import nul_ended
from .repository import ASSUMED_UNCHANGED, INTENDED, SKIPPED, Repository


def write_change(repository: Repository, change: RepositoryChange, reason: str) -> None:
    """`change` must start from the repository as it is, and a ref that is found otherwise is not moved."""
    if change.shallow.old != change.shallow.new:
        _write_shallow(repository.path, change.shallow.new)
    for tree in repository.trees():
        if entries := [entry for entry in change.staging if tree_of(entry.file) == tree]:
            _stage(repository, tree, entries)
        moves = (move for move in change.moves if tree_of(move.name) == tree and move.old != move.new)
        own = (move._replace(name=own_name(move.name)) for move in moves)
        _move(repository, tree, [move for move in own if move.name != OPERATION], reason)
    _write_stash(repository, change.stash)


def _write_shallow(folder: str, commits: Sequence[str]) -> None:
    """Git has no command for this file, so it is replaced under git's own lock."""
    with open(lock := f"{folder}/shallow.lock", "xb") as file:
        try:
            file.write("".join(f"{commit}\n" for commit in commits).encode())
            file.flush()
            sync_file(file.fileno())
            shutil.copymode(f"{folder}/HEAD", lock)
        except BaseException:
            os.unlink(lock)
            raise
    os.replace(lock, f"{folder}/shallow")
    if not commits:
        os.unlink(f"{folder}/shallow")


def _stage(repository: Repository, tree: str, entries: Sequence[Staging]) -> None:
    """Change only these entries, so that whatever else the person has staged stays."""
    top = repository.work_tree(tree)
    env = {"GIT_WORK_TREE": top if os.path.isdir(top) else repository.path}
    wanted = [(entry.path, *each.rsplit(" ", 1)) for entry in entries for each in entry.new]
    lines = [f"0 {repository.no_object}\t{entry.path}" for entry in entries]
    lines += (f"{fields}\t{name}" for name, fields, flags in wanted if not int(flags) & INTENDED)
    repository.run("update-index", "-z", "--index-info", given=nul_ended(lines), env=env, tree=tree)
    if names := [name for name, _, flags in wanted if int(flags) & INTENDED]:
        _intend_to_add(repository, tree, names)
    for flag, option in ((SKIPPED, "--skip-worktree"), (ASSUMED_UNCHANGED, "--assume-unchanged")):
        if names := [name for name, _, flags in wanted if int(flags) & flag]:
            repository.run("update-index", option, "-z", "--stdin", given=nul_ended(names), env=env, tree=tree)
    # Without the files' times, `git diff-index` would take every new entry for a modified file.
    refresh = ("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh")
    repository.run(*refresh, env=env, tree=tree, accepts=(0, 1))


def _intend_to_add(repository: Repository, tree: str, names: Sequence[str]) -> None:
    """Git makes such an entry only for a file that it can see, and the real one may not have been written yet."""
    with tempfile.TemporaryDirectory(prefix="sayso-git-") as top:
        for name in names:
            if os.path.commonpath([top, place := os.path.normpath(f"{top}/{name}")]) == top:
                os.makedirs(os.path.dirname(place), exist_ok=True)
                open(place, "wb").close()
        command = ("add", "-fN", "--pathspec-from-file=-", "--pathspec-file-nul")
        repository.run(*command, given=nul_ended(names), env={"GIT_WORK_TREE": top}, tree=tree)


def _move(repository: Repository, tree: str, moves: Sequence[Move], reason: str) -> None:
    def expected(move: Move) -> str:
        return "" if _is_symbolic(move.old) else move.old or repository.no_object

    def update(lines: Sequence[str], message: str) -> None:
        if lines:
            command = ("update-ref", "--no-deref", "-m", message, "-z", "--stdin")
            repository.run(*command, given=nul_ended(lines), tree=tree)

    heads = [move for move in moves if is_head(move.name) and move.new]
    others = [move for move in moves if not is_head(move.name)]
    # Deletions go first, because the branch `a` is in the way of the branch `a/b`.
    update([f"delete {move.name}\0{expected(move)}" for move in others if move.new is None], reason)
    direct = (move for move in others if move.new and not _is_symbolic(move.new))
    update([f"update {move.name}\0{move.new}\0{expected(move)}" for move in direct], reason)
    for move in (*(move for move in others if _is_symbolic(move.new)), *heads):
        # `git checkout -` finds the last branch by these very words in the reflog.
        message = f"checkout: moving from {_short(move.old)} to {_short(move.new)}" if move in heads else reason
        if move.new and _is_symbolic(move.new):
            repository.run("symbolic-ref", "-m", message, move.name, move.new.removeprefix("ref: "), tree=tree)
        else:
            update([f"update {move.name}\0{move.new}\0{expected(move)}"], message)


def _is_symbolic(value: str | None) -> bool:
    return value is not None and value.startswith("ref: ")


def _short(value: str | None) -> str:
    return (value or "").removeprefix("ref: ").removeprefix("refs/heads/")


def _write_stash(repository: Repository, stash: ListChange) -> None:
    """Entries are pushed before any is dropped, so that a crash in between loses none."""
    kept, dropped = 0, list[int]()
    for place, entry in enumerate(stash.old):
        if stash.new[kept : kept + 1] == (entry,):
            kept += 1
        else:
            dropped.append(place)
    for entry in stash.new[kept:]:
        commit, _, subject = entry.partition(" ")
        repository.run("update-ref", "--create-reflog", "-m", subject or "Stash", STASH, commit)
    if dropped and not stash.new:
        repository.run("update-ref", "-d", STASH)
        return
    # Git counts from the newest entry, so dropping the oldest first leaves the other numbers as they are.
    newest = len(stash.old) + len(stash.new) - kept - 1
    for place in dropped:
        repository.run("reflog", "delete", "--updateref", "--rewrite", f"{STASH}@{{{newest - place}}}")
