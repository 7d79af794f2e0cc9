"""Going through a card's hunks one at a time, to leave some out and to comment on their lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...engine.core.card_contents import Comment
from ...engine.core.wording import relative
from ...engine.views.files import ChangedPaths, PathDiff
from ...engine.views.hunks import Hunk
from .card_view import BODY, QUOTED, diff_style
from .keys import ask, choose
from .output import say


@dataclass
class Walked:
    left_out: list[str] = field(default_factory=list[str])
    comments: list[Comment] = field(default_factory=list[Comment])


def walk_hunks(changed: ChangedPaths, folder: str, *, takes_comments: bool) -> Walked:
    walked, words = Walked(), "[y] keep  [x] leave out  " + "[c]omment  " * takes_comments + "[q] keep the rest"
    for change, hunk in _hunks(changed):
        _show(change, hunk, folder)
        while (key := choose(words, "yxq" + "c" * takes_comments)) == "c":
            walked.comments += _comment_on(change.path, hunk)
        if key == "x":
            walked.left_out.append(hunk.id)
        elif key != "y":
            break
    return walked


def _hunks(changed: ChangedPaths) -> Iterator[tuple[PathDiff, Hunk]]:
    files = (changed.diff_of(each) for each in changed.paths if not each.where)
    return ((change, hunk) for change in files for hunk in change.hunks)


def _show(change: PathDiff, hunk: Hunk, folder: str) -> None:
    say((relative(change.path, folder), "bold"), (f"  {hunk.in_words}", "dim"), margin=BODY)
    for number, line in hunk.numbered_lines():
        say((f"{number or '':>5} ", "dim"), (line, diff_style(line)), margin=QUOTED)


def _comment_on(path: str, hunk: Hunk) -> list[Comment]:
    usual = hunk.first_changed_line
    while (typed := ask(f"Line (Enter for {usual})")) and not (
        typed.isascii() and typed.isdigit() and 0 < int(typed) < 2**31
    ):
        say("Give a line's number.", margin=BODY)
    return (
        [Comment(path=path, line=int(typed or usual), text=text)] if (text := ask("Comment (Enter for none)")) else []
    )
