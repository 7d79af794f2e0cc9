"""Which step wrote each line of a file, and which removed each line that it had. A rewind writes nothing of its own."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from ...changes.line_matching import replacements
from .store import Change, StepStore, Version

T = TypeVar("T")
_Origin = tuple[str, int]  # This is a path, and the index of a line that it had before any step.


class _Text(NamedTuple):
    lines: list[str]
    steps: list[int | None]
    origins: list[_Origin | None]
    removed: dict[_Origin, int]


class Blame:
    def __init__(self, store: StepStore) -> None:
        self._store = store
        self._after: dict[int, _Text] = {}  # The keys are the ids of changes.
        self._first: dict[str, _Text] = {}

    @cached_property
    def _by_path(self) -> dict[str, list[Change]]:
        found: defaultdict[str, list[Change]] = defaultdict(list)
        for change in self._store.changes():
            found[change.path].append(change)
        return found

    @cached_property
    def _rewinds(self) -> dict[int, int]:
        """For each rewind, the first change that it took back."""
        steps = self._store.steps()
        return {row.step: steps[row.rewinds_to].first_change for row in steps.values() if row.rewinds_to}

    @cached_property
    def _removals(self) -> dict[int | None, list[Change]]:
        found: defaultdict[int | None, list[Change]] = defaultdict(list)
        for change in (each for changes in self._by_path.values() for each in changes):
            found[change.step] += [change] if change.before.kind == "file" and not change.after.kind else []
        return found

    def written(self, path: str, data: bytes) -> list[int | None]:
        """The step of each line of some contents, which may be the file's with the person's changes merged in."""
        text = self._text_before(path, None)
        return _carried(text.lines, _lines(data), text.steps, None)

    def removed(self, path: str, data: bytes) -> list[int | None]:
        """For each line of what a file held before the steps, the step that removed it."""
        text = self._text_before(path, None)
        origin = next((each[0] for each in (*text.origins, *text.removed) if each), path)
        first = self._text_before(origin, 0)
        return _carried(
            first.lines, _lines(data), [text.removed.get((origin, at)) for at in range(len(first.lines))], None
        )

    def _text_before(self, path: str, change_id: int | None) -> _Text:
        changes = self._by_path.get(path, [])
        if path not in self._first:
            lines = self._lines_of(changes[0].before) if changes else []
            self._first[path] = _Text(lines, [None] * len(lines), [(path, at) for at in range(len(lines))], {})
        text = self._first[path]
        for change in (each for each in changes if change_id is None or each.id < change_id):
            if change.id not in self._after:
                self._after[change.id] = self._changed(text, change)
            text = self._after[change.id]
        return text

    def _changed(self, old: _Text, change: Change) -> _Text:
        lines, step = self._lines_of(change.after), change.step
        if step in self._rewinds:
            old, step = self._text_before(change.path, self._rewinds[step]), None
        elif change.after.kind == "file" and not change.before.kind:
            removal = self._renamed_from(change, lines)
            old = self._text_before(removal.path, min(removal.id, change.id)) if removal else old
        origins = _carried(old.lines, lines, old.origins, None)
        gone = {*filter(None, old.origins)}.difference(origins)
        removed = old.removed | dict.fromkeys(gone, step) if gone and step else old.removed
        return _Text(lines, _carried(old.lines, lines, old.steps, step), origins, removed)

    def earlier_name(self, change: Change) -> str:
        """The path that a change's file was renamed from. It is empty if there is none."""
        removal = None if change.before.kind else self._renamed_from(change, self._lines_of(change.after))
        return removal.path if removal else ""

    def _renamed_from(self, change: Change, lines: list[str]) -> Change | None:
        """A new file that is mostly one which the same step removed keeps that one's history."""
        removals, own = self._removals.get(change.step, []), {*lines}
        same = [each for each in removals if each.before.content == change.after.content]
        for removal in same or removals[:20]:
            text = self._text_before(removal.path, min(removal.id, change.id))
            if 2 * sum(line in own for line in text.lines) > max(len(lines), len(text.lines)):
                return removal
        return None

    def _lines_of(self, version: Version) -> list[str]:
        return _lines((version.kind == "file" and self._store.contents(version.content)) or b"")


def _lines(data: bytes) -> list[str]:
    return [] if not data else data.decode("latin-1").removesuffix("\n").split("\n")


def _carried(old: Sequence[str], new: Sequence[str], values: Sequence[T], otherwise: T) -> list[T]:
    """For each new line, the value of the old line that it is, if it is one."""
    found, at = list[T](), 0
    for each in replacements(old, new):
        found += [*values[at : each.old_start], *[otherwise] * (each.new_end - each.new_start)]
        at = each.old_end
    return [*found, *values[at:]]
