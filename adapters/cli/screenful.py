"""A card as `review` shows it: one screen, with what matters most, and a pager for the rest."""

import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from rich.text import Text

from ...engine.core.card_lines import Note
from ...engine.core.token import Moment
from ...engine.core.wording import counted
from ...engine.views.cards import CardView
from ...engine.views.files import ChangedPath, ChangedPaths, CommitChanges, PathDiff
from ...engine.views.hunks import steps_in_words
from . import card_view
from .card_view import BODY, CHANGE_STYLES
from .keys import show_legend
from .output import Part, lines_of, page_through, print_lines, say

_ROWS_AROUND = 2  # The card's number and the prompt take these rows.
_FEWEST_ROWS = 14
_FEW_FILES = 5
_ROWS_OF_A_CHECK = 6


def show_screenful(
    card: CardView, now: Moment, changed: ChangedPaths | None, cautions: Sequence[Note], legend: str
) -> None:
    """`legend` names the keys, and room is left for it below the card."""
    taken = _ROWS_AROUND + len(lines_of(partial(show_legend, legend)))
    rows = max(_FEWEST_ROWS, shutil.get_terminal_size().lines - taken)
    tracked = [each for each in changed.paths if not each.ignored] if changed else []
    if len(tracked) > _FEW_FILES:
        tracked.sort(key=_importance)
    files = [changed.diff_of(each) for each in tracked[:rows]] if changed else []

    def passages(*kinds: str) -> list[Text]:
        return lines_of(
            lambda: card_view.show_passages([each for each in card.passages if each.kind in kinds], card.id)
        )

    parts = {
        "heading": lines_of(lambda: card_view.show_heading(card, now)),
        "asked": passages("command", "arguments"),
        "output": passages("output"),
        "steps": lines_of(lambda: _show_steps(card, has_files=changed is not None)),
        "files": lines_of(lambda: _show_files(files, card.folder)),
        "diffs": lines_of(lambda: _show_diffs(files, card.folder, rows)) if changed else passages("diff"),
        "impact": lines_of(lambda: card_view.show_impact(card)),
        "claim": passages("claim"),
        "check": lines_of(lambda: card_view.show_check(card))[-_ROWS_OF_A_CHECK:],
        "cautions": lines_of(lambda: card_view.show_cautions(card, cautions, card.folder)),
        "people": lines_of(lambda: card_view.show_people(card)),
        "ending": lines_of(lambda: card_view.show_ending(card)),
    }
    room = _shares({name: len(lines) for name, lines in parts.items()}, rows - 1)
    for name, lines in parts.items():
        print_lines(lines[: room[name]])
    names = _CUT | {"files": f"all {counted(len(tracked), 'file')}"}
    if cut := [names[name] for name, lines in parts.items() if room[name] < len(lines)]:
        style = "bold reverse red" if any(room[name] < len(parts[name]) for name in ("cautions", "asked")) else "yellow"
        say((f"Press d for more: {', '.join(cut)}", style), margin=BODY)


_CUT = {
    "heading": "title",
    "asked": "command",
    "output": "output",
    "steps": "steps",
    "diffs": "diffs",
    "impact": "impact",
    "check": "the check's output",
    "claim": "its closing words",
    "cautions": "WARNINGS",
    "people": "reason",
    "ending": "outcome",
}
# Rows are handed out in this order. A number is the most that the part gets at that turn.
_TURNS = (
    *(("heading", 2), ("asked", 3), ("steps", 3), ("files", 3), ("impact", 3), ("people", 1), ("cautions", None)),
    *(
        ("heading", None),
        ("impact", None),
        ("ending", 3),
        ("asked", 8),
        ("steps", 6),
        ("people", 3),
        ("check", None),
        ("claim", 3),
        ("files", None),
    ),
    *(("asked", None), ("steps", None), ("people", None), ("ending", None), ("claim", 8)),
)


def _importance(changed: ChangedPath) -> tuple[bool, bool, bool]:
    """A long list is cut, so what is deleted or renamed comes first, and new folders last."""
    return changed.kind != "deleted", not changed.moved_from, changed.is_folder


def _shares(heights: dict[str, int], rows: int) -> dict[str, int]:
    given = dict.fromkeys(heights, 0)
    for name, most in _TURNS:
        more = max(0, min(rows, min(heights[name], most or heights[name]) - given[name]))
        given[name], rows = given[name] + more, rows - more
    # Half a diff, or the start of some output, would mislead more than it told.
    for name in ("diffs", "output"):
        if heights[name] <= rows:
            given[name], rows = heights[name], rows - heights[name]
    return given


def _show_steps(card: CardView, *, has_files: bool) -> None:
    if len(card.folder) > 1:
        say(("In ", "dim"), card.folder, margin=BODY)
    for line in card.lines_to_show(beside_files=has_files):
        say(line.with_command(card.folder), margin=BODY)


def _name(change: PathDiff, folder: str) -> str:
    return " → ".join(path.removeprefix(folder) for path in (change.moved_from, change.path) if path)


def _show_files(files: Sequence[PathDiff], folder: str) -> None:
    width = min(44, max((len(_name(each, folder)) for each in files), default=0))
    for each in files:
        counts: list[Part] = [(f" +{each.lines_marked('+')}", "green"), (f" -{each.lines_marked('-')}", "red")]
        notes = " · ".join(filter(None, (each.details, each.where, each.no_diff, steps_in_words(each.steps))))
        letter, name = (f"{each.letter}  ", CHANGE_STYLES[each.kind]), _name(each, folder).ljust(width)
        say(letter, name, *(counts if each.diff else ()), (f"  {notes}", "dim"), margin=BODY)


def _show_diffs(files: Sequence[PathDiff], folder: str, most: int) -> None:
    """Only enough is shown to tell whether the diffs fit in `most` rows."""
    lines = ((each, line) for each in files if each.diff for line in (None, *each.diff.split("\n", most)))
    for change, line in islice(lines, most + 1):
        if line is None:
            say((_name(change, folder), "bold"), margin=BODY)
        elif len(line) <= 500 * most:
            card_view.show_diff([line], hunks=change.hunks if line.startswith("@@") else ())
        else:
            # A line this long is slow to set and is never shown in part, so it counts as filling the screen.
            card_view.show_diff([" "] * most)


def page_card(card: CardView, now: Moment, changed: ChangedPaths | None, commits: Sequence[CommitChanges]) -> None:
    def lines() -> Iterator[Text]:
        yield from lines_of(lambda: card_view.show_card(card, now, with_diffs=changed is None))
        for each in changed.diffs() if changed else ():
            yield from lines_of(partial(card_view.show_path_diff, each))
        for commit in commits:
            yield from lines_of(partial(card_view.show_commits, [commit]))
        yield from lines_of(partial(card_view.show_evidence, card, None))

    page_through(lines())
