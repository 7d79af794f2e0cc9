"""The files of a change set as a page lists them: each with its line counts, and with its diff if there is room."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ...engine.api.operator import Operator
from ...engine.core.errors import BadInput, Refusal
from ...engine.views.cards import CardView
from ...engine.views.files import ChangedPath, ChangedPaths, PathDiff

FILES_PER_PAGE = 200
_LINES_ON_A_CARD = 80  # A card whose diffs are longer than this starts with all of them folded.
_CHARACTERS_PER_LINE = 100
_COUNTING_SECONDS = 2


class ListedFile(NamedTuple):
    change: PathDiff  # This holds the diff only if the file starts unfolded.
    counts: tuple[int, int] | None  # These are its added and removed lines, or None if there was no time to count.

    @property
    def can_unfold(self) -> bool:
        return self.counts != (0, 0)


@dataclass(frozen=True)
class FileList:
    files: Sequence[ListedFile]
    total: int


def diff_of(changed: ChangedPaths, path: ChangedPath, on_the_card: Mapping[str, str]) -> PathDiff:
    """Where the contents are on another host or have been pruned, the card's own copy of the diff stands in."""
    found = changed.diff_of(path)
    if found.no_diff and not found.where and (text := on_the_card.get(found.path)):
        return found.model_copy(update={"diff": text, "no_diff": None})
    return found


def diffs_on(card: CardView) -> dict[str, str]:
    return {each.title: each.text for each in card.passages if each.kind == "diff"}


def list_files(
    changed: ChangedPaths, paths: Sequence[ChangedPath], lines: int, on_the_card: Mapping[str, str]
) -> list[ListedFile]:
    """Files start unfolded until their diffs have filled so many lines."""
    listed, deadline = list[ListedFile](), time.monotonic() + _COUNTING_SECONDS
    for path in paths[:FILES_PER_PAGE]:
        if time.monotonic() > deadline:
            listed.append(ListedFile(changed.diff_of(path, names_only=True), None))
            continue
        found = diff_of(changed, path, on_the_card)
        lines -= max((text := found.diff or "").count("\n"), len(text) // _CHARACTERS_PER_LINE)
        counts = found.lines_marked("+"), found.lines_marked("-")
        listed.append(ListedFile(found if lines >= 0 else _folded(found), counts))
    return listed


def _folded(change: PathDiff) -> PathDiff:
    return change.model_copy(update={"diff": None})


class FileLists:
    """A card never changes, and a live page is fetched again at every event, so each card's list is remembered."""

    def __init__(self) -> None:
        self._slot = lru_cache(maxsize=256)(lambda *key: list[FileList]())

    def of(self, viewer: Operator, role: str, card: CardView) -> FileList | None:
        """There is no list for a card that is no change set, or that has been erased."""
        # Erasing a card and pruning its snapshot both end its undo, and after either its old diffs must not be shown.
        slot = self._slot(card.id, role, card.undoable, card.redacted)
        if card.stacks and not slot:
            with suppress(Refusal, BadInput):
                changed = viewer.changed_paths(card.id)
                tracked = [each for each in changed.paths if not each.ignored]
                files = list_files(changed, tracked, _LINES_ON_A_CARD, diffs_on(card))
                if any(each.can_unfold and not each.change.diff for each in files):
                    files = [each._replace(change=_folded(each.change)) for each in files]
                slot.append(FileList(files, len(changed.paths) + len(changed.unlisted_paths)))
        return slot[0] if slot else None
