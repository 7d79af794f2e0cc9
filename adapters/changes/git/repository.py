"""A repository's refs, stashes and index, as git reports them."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from ..trees import DISK
from .change import OPERATION, STASH
from .layout import OPERATION_REFS, pointed_to, work_trees_in
from .program import Git
from .settings import Settings, value_of

Index = dict[str, tuple[str, ...]]
ASSUMED_UNCHANGED, INTENDED, SKIPPED = 0x8000, 0x2000_0000, 0x4000_0000
_ENTRY = re.compile(rb"(\d+ \w+ \d)\t([^\0]*)\0(?:.*\n){4}.*flags: (\w+)\n")
_OF_ONE_WORK_TREE = ("refs/bisect", "refs/rewritten", "refs/worktree")
# The first of these files or refs that a work tree has gives the operation that is unfinished there.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


class Repository(Git):
    def __init__(self, path: str, real: str, settings: Settings, variables: Mapping[str, str] = {}) -> None:
        super().__init__(path, real, settings, variables)
        self.complaints: set[str] = set()  # Git said this of refs that it could not read.

    @property
    def no_object(self) -> str:
        """The id that stands for no object at all."""
        return "0" * (64 if value_of(self.settings, "extensions.objectformat") == "sha256" else 40)

    @property
    def has_reftable(self) -> bool:
        return value_of(self.settings, "extensions.refstorage") == "reftable"

    def trees(self) -> list[str]:
        return work_trees_in(DISK, self.path)

    def work_tree(self, tree: str) -> str:
        """Where a work tree's files are, given its prefix in the git folder."""
        if pointer := tree and pointed_to(f"{self.path}/{tree}gitdir"):
            return os.path.dirname(pointer)
        return os.path.normpath(os.path.join(self.real, value_of(self.settings, "core.worktree", "..")))

    def refs(self) -> dict[str, str]:
        """Every ref but the stash, with each work tree's HEAD and unfinished operation."""
        found: dict[str, str] = {}
        for tree in self.trees():
            own = {**self._listed(tree), "HEAD": self.head(tree), **self._operation(tree)}
            found |= {tree + name: value for name, value in own.items() if value and name != STASH}
        return found

    def head(self, tree: str) -> str:
        if branch := self.run("symbolic-ref", "-q", "HEAD", tree=tree, accepts=(0, 1)):
            return f"ref: {os.fsdecode(branch).rstrip()}"
        # A repository with reftable has no HEAD at all until one is written.
        return os.fsdecode(self.run("rev-parse", "-q", "--verify", "HEAD", tree=tree, accepts=(0, 1))).strip()

    def _listed(self, tree: str) -> dict[str, str]:
        only = _OF_ONE_WORK_TREE if tree else ()
        ran = self.call("for-each-ref", "--format=%(refname) %(objectname) %(symref)", *only, tree=tree)
        if ran.returncode:
            raise self.failure(ran.stderr)
        self.complaints.update(ran.stderr.decode(errors="replace").splitlines())
        rows = (line.split(" ") for line in os.fsdecode(ran.stdout).split("\n")[:-1])
        return {name: f"ref: {target}" if target else value for name, value, target in rows}

    def _operation(self, tree: str) -> dict[str, str]:
        present, refs = {*os.listdir(f"{self.path}/{tree}")}, dict[str, str]()
        if self.has_reftable or present.intersection(OPERATION_REFS):
            answers = self.lines("cat-file", "--batch-check=%(objectname)", given=OPERATION_REFS, tree=tree)
            refs = {name: answer for name, answer in zip(OPERATION_REFS, answers, strict=True) if " " not in answer}
        kind = next((kind for name, kind in _OPERATIONS.items() if name in present or name in refs), None)
        # Git can leave one of those refs behind when an operation ends, and it then means nothing.
        return {OPERATION: kind, **refs} if kind else {}

    def stash(self) -> tuple[str, ...]:
        if not (self.has_reftable or os.path.isfile(f"{self.path}/logs/{STASH}")):
            return ()
        return tuple(reversed(self.lines("log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", STASH, "--")))

    def shallow(self) -> tuple[str, ...]:
        with suppress(FileNotFoundError), open(f"{self.path}/shallow", "rb") as file:
            return tuple(sorted(os.fsdecode(file.read()).split()))
        return ()

    def index(self, tree: str) -> Index:
        """A work tree's index entries, without the file times and sizes that `git status` refreshes."""
        found: Index = {}
        if os.path.exists(f"{self.path}/{tree}index"):
            for entry, path, flags in _ENTRY.findall(self.run("ls-files", "--stage", "--debug", "-z", tree=tree)):
                kept, name = int(flags, 16) & (ASSUMED_UNCHANGED | INTENDED | SKIPPED), os.fsdecode(path)
                found[name] = (*found.get(name, ()), f"{entry.decode()} {kept}")
        return found


def resolved(refs: Mapping[str, str | None], name: str) -> str | None:
    """The object that a ref points to, through the branch that it names if it names one."""
    value = refs.get(name)
    return refs.get(value.removeprefix("ref: ")) if value and value.startswith("ref: ") else value


def is_skipped(entries: tuple[str, ...]) -> bool:
    """Whether a path's index entries are marked skip-worktree."""
    return any(int(each.split()[3]) & SKIPPED for each in entries)
