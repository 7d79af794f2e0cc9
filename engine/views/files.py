"""What cards have done to files: their diffs, their snapshots and what they put in the Trash."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, Self

from pydantic import Field

from ..core.card_lines import ChangeKind
from ..core.errors import BadInput
from ..core.next_step import suggest
from ..core.path_policy import is_within
from ..core.redaction import MARKER, redact
from .base import NotInJson, Page, Timestamp, View, is_absent
from .hunks import Hunk, LineSteps, hunks_in


class ChangedPath(Protocol):
    """One path of a card's change set. Its diff is worked out only when it is asked for."""

    @property
    def path(self) -> str: ...
    @property
    def kind(self) -> ChangeKind: ...
    @property
    def moved_from(self) -> str | None: ...
    @property
    def ignored(self) -> bool: ...
    @property
    def is_folder(self) -> bool: ...
    @property
    def where(self) -> str | None: ...
    @property
    def line(self) -> str: ...
    @property
    def details(self) -> str:
        """What the line says beside the path: sizes, modes and a link's target."""
        ...

    @property
    def rebuildable(self) -> str | None:
        """The rebuildable folder that it is part of, if any."""
        ...

    @property
    def blame(self) -> LineSteps | None: ...

    def patch_of(self, paths: Sequence[Any]) -> bytes:
        """One patch for some paths of the same change set."""
        ...

    def diff(self, clean: Callable[[str], str]) -> tuple[str | None, str | None]:
        """The unified diff, and why there is none. Both are None if the contents did not change.

        Each whole text goes through `clean` first, because a hunk could cut a secret in two.
        """
        ...


class PathDiff(View):
    path: str
    kind: ChangeKind
    moved_from: str | None
    diff: str | None
    no_diff: str | None
    hunks: list[Hunk]
    ignored: bool = Field(default=False, exclude_if=operator.not_)
    where: str | None = Field(default=None, exclude_if=is_absent)  # This names the commit or index that has the change.
    line: NotInJson[str]
    details: NotInJson[str]

    @property
    def letter(self) -> str:
        return "R" if self.moved_from else self.kind[0].upper()

    @property
    def steps(self) -> list[int]:
        return sorted({step for hunk in self.hunks for step in hunk.steps})

    def lines_marked(self, sign: Literal["+", "-"]) -> int:
        return f"\n{self.diff or ''}".count(f"\n{sign}")


class Diff(View):
    card: str  # For the net diff of a plan, this is the plan's id.
    changes: list[PathDiff]
    rebuildable: dict[str, int] = Field(default={}, exclude_if=is_absent)  # So many paths in these are not listed.


@dataclass(frozen=True)
class ChangedPaths:
    card: str
    paths: Sequence[ChangedPath]
    shows_secrets: bool = True
    unlisted_paths: Sequence[ChangedPath] = ()

    @classmethod
    def of(
        cls, card: str, paths: Sequence[ChangedPath], named: str | None = None, *, shows_secrets: bool = True
    ) -> Self:
        """What is in a rebuildable folder is only counted, unless that folder or something in it was `named`."""
        listed, unlisted = list[ChangedPath](), list[ChangedPath]()
        for each in paths:
            is_folded = (folder := each.rebuildable) and not (named and is_within(named, folder))
            (unlisted if is_folded else listed).append(each)
        return cls(card, listed, shows_secrets, unlisted)

    @property
    def unlisted(self) -> dict[str, int]:
        return dict(Counter(each.rebuildable or "" for each in self.unlisted_paths))

    def patch(self) -> bytes:
        """The changes to the files, as `git apply` takes them."""
        files = [each for each in self.paths if not each.where]
        if self.paths and not files:
            message = f"Card {self.card} changes commits or the index, and no file, so it is no patch."
            raise BadInput("bad_argument", message, suggest("For each commit's diff", "diff", self.card, "--commits"))
        return files[0].patch_of(files) if files else b""

    def diffs(self, *, names_only: bool = False) -> Iterator[PathDiff]:
        """The diffs one at a time, so that a large change set is never all in memory."""
        return (self.diff_of(each, names_only=names_only) for each in self.paths)

    def diff_of(self, changed: ChangedPath, *, names_only: bool = False) -> PathDiff:
        clean = str if self.shows_secrets else redact
        text, why_not = (None, None) if names_only else changed.diff(clean)
        if not (names_only or text or why_not or self.shows_secrets) and changed.diff(str)[0]:
            why_not = "only a redacted secret changes"
        return PathDiff(
            path=clean(changed.path),
            kind=changed.kind,
            moved_from=changed.moved_from and clean(changed.moved_from),
            diff=text,
            no_diff=why_not,
            # Redacting a secret of several lines moves those after it.
            hunks=hunks_in(text, changed.path, changed.blame if self.shows_secrets or MARKER not in text else None)
            if text
            else [],
            ignored=changed.ignored,
            where=changed.where and clean(changed.where),
            line=clean(changed.line),
            details=clean(changed.details),
        )

    def whole(self, *, names_only: bool = False) -> Diff:
        return Diff(card=self.card, changes=list(self.diffs(names_only=names_only)), rebuildable=self.unlisted)


class CommitDiff(View):
    id: str
    message: str
    changes: list[PathDiff]


class CommitChanges(NamedTuple):
    id: str
    message: str
    changed: ChangedPaths

    def whole(self) -> CommitDiff:
        return CommitDiff(id=self.id, message=self.message, changes=[*self.changed.diffs()])


class CommitDiffs(View):
    commits: list[CommitDiff]


class SnapshotView(View):
    card: str
    time: Timestamp
    disk_bytes: int
    own_bytes: int  # No other snapshot shares these bytes.
    what: str


class SnapshotList(View):
    snapshots: list[SnapshotView]
    disk_bytes: int
    retention_days: float


class Pruned(View):
    pruned: list[str]
    freed_bytes: int


class TrashedItem(View):
    path: str
    location: str
    size_bytes: int
    state: Literal["in_trash", "restored", "gone", "unknown"]
    # On Windows, Sayso itself keeps what the Recycle Bin did not take, for this many days from `time`.
    kept_days: float | None = Field(default=None, exclude_if=is_absent)
    card: str
    plan: NotInJson[str] = ""
    proposed_by: str
    first_proposed_by: str = ""  # After an edit, this is whoever proposed the card that was edited.
    approved_by: tuple[str, ...]
    time: Timestamp


class Trash(Page):
    items: list[TrashedItem]
