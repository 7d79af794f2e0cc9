"""The lines of a card as data: what will happen, and what a reviewer should beware of.

Paths and next steps are held apart from the words around them. A front end can therefore shorten the paths, and turn a
next step into a command or a link, without reading a sentence. `str` gives the plain wording that the log records.
"""

import operator
import os.path
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field

from .next_step import NextStep
from .values import Frozen
from .wording import counted, relative, size

ChangeKind = Literal["added", "modified", "deleted"]


class Line(Frozen):
    next_step: NextStep | None = Field(default=None, exclude_if=operator.not_)

    def words(self, folder: str = "") -> str:
        """The line without its next step. Paths start from `folder`, which ends in a slash."""
        raise NotImplementedError

    def with_command(self, folder: str = "") -> str:
        words = self.words(folder)
        return ". ".join(filter(None, [words, str(self.next_step)])) if self.next_step else words

    def __str__(self) -> str:
        return self.with_command()


class Note(Line):
    """A sentence, which can end in a list of paths."""

    type: Literal["note"] = "note"
    text: str
    paths: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)
    more: int = Field(default=0, exclude_if=operator.not_)  # So many further paths are not listed.
    is_routine: bool = Field(default=False, exclude_if=operator.not_)  # One review need show it only once.

    def words(self, folder: str = "") -> str:
        listed = ", ".join(relative(path, folder) for path in self.paths)
        rest = f" and {self.more:,} more" if self.more else ""
        return f"{self.text}: {listed}{rest}" if listed else self.text


def as_note(stored: object) -> object:
    """Until format 5, a note was stored as a bare sentence."""
    return {"text": stored} if isinstance(stored, str) else stored


def naming(text: str, paths: Sequence[str], most: int = 5, next_step: NextStep | None = None) -> list[Note]:
    """A note that names the first few of some paths, or no note if there are none."""
    more = max(0, len(paths) - most)
    return [Note(text=text, paths=tuple(paths[:most]), more=more, next_step=next_step)] if paths else []


class FileStep(Line):
    """What a change set does to one path."""

    type: Literal["file"] = "file"
    kind: ChangeKind
    path: str
    moved_from: str | None = Field(default=None, exclude_if=operator.not_)
    details: str  # These are its sizes, its modes and a link's target.

    def words(self, folder: str = "") -> str:
        path = relative(self.path, folder)
        if self.moved_from:
            return f"renamed  {relative(self.moved_from, folder)} → {path} · {self.details}"
        return f"{self.kind:8} {path} · {self.details}"


class Tally(Frozen):
    added: int = 0
    modified: int = 0
    renamed: int = 0
    deleted: int = 0
    old_bytes: int = 0
    new_bytes: int = 0

    def words(self, modified: str = "modified") -> str:
        counts = {"added": self.added, modified: self.modified, "renamed": self.renamed, "deleted": self.deleted}
        sizes = " → ".join(size(each) for each in (self.old_bytes, self.new_bytes) if each)
        words = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
        return f"{words} ({sizes})" if sizes else words


class FolderStep(Line):
    """What a change set does to many paths, summed up."""

    type: Literal["folder"] = "folder"
    # An `ignored` folder's paths are those that git ignores, and a tool can make a `rebuildable` one again.
    kind: Literal["in", "ignored", "rebuildable"]
    path: str | int  # This is the folder or, for the line that sums up the rest, how many places those are.
    tally: Tally
    executables: int = 0

    def words(self, folder: str = "") -> str:
        if isinstance(self.path, int):
            place = counted(self.path, "more place")
        else:
            place = relative(os.path.join(self.path, ""), folder) or f".{os.sep}"
        tally = self.tally.words("overwritten" if self.kind == "ignored" else "modified")
        executables = f", {counted(self.executables, 'executable')}" if self.executables else ""
        return f"{self.kind:8} {place} · {tally}{executables}"


class MoveStep(Line):
    """An item that is moved, trashed or restored whole."""

    type: Literal["move"] = "move"
    path: str
    destination: str | None = Field(default=None, exclude_if=operator.not_)
    extent: str = Field(default="", exclude_if=operator.not_)

    def words(self, folder: str = "") -> str:
        places = " → ".join(relative(path, folder) for path in (self.path, self.destination) if path)
        return f"{places} · {self.extent}" if self.extent else places


class GitStep(Line):
    """Something that happens in a repository. The card's `git` has the refs and the commits in full."""

    type: Literal["git"] = "git"
    repository: str  # This is the work tree or, if there is none, the git folder.
    note: Note

    def words(self, folder: str = "") -> str:
        if os.path.join(self.repository, "") == folder:
            return self.note.words(folder)
        return f"git      {relative(self.repository, folder)} · {self.note.words(folder)}"


class Omission(Line):
    """So many paths or diffs are not on the card itself. The next step shows them."""

    type: Literal["omission"] = "omission"
    of: Literal["paths", "diffs"]
    count: int

    def words(self, folder: str = "") -> str:
        if self.of == "paths":
            return f"It changes {counted(self.count, 'path')} in all"
        return f"No diff here for {counted(self.count, 'file')} (binary, large or too many)"


Step = Annotated[Note | FileStep | FolderStep | MoveStep | GitStep | Omission, Field(discriminator="type")]


def is_about_files(step: Step) -> bool:
    """Whether a step says nothing that a full list of the card's files would not."""
    return isinstance(step, FileStep | Omission) or (isinstance(step, FolderStep) and step.kind == "in")
