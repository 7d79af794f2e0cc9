"""A turn in the terminal: as it happens, and afterwards."""

from collections.abc import Iterable

from ...engine.ports.watcher import Watcher
from ...engine.views.turns import Answer, Call, Plan
from ..reports.outline import Line, answer_line, call_lines, plan_lines
from .card_view import BODY, styled
from .output import say, spinner


def show_lines(lines: Iterable[Line]) -> None:
    for line in lines:
        label = (styled(line.label), " ") if line.label else ()
        if line.kind == "heading":
            say()
            say((line.text, "bold"))
        elif line.kind == "quote":
            say((line.text, "italic"), margin="  │ ")
        else:
            say(*label, line.text, margin=BODY if line.kind == "detail" else "  ")


class Streaming(Watcher):
    """Shows progress and the model's words on standard error, which leaves standard output free for a report."""

    def __init__(self) -> None:
        self.conversation: str | None = None
        self._message = self._stream = ""
        self._pieces = 0

    def began(self, conversation: str) -> None:
        self.conversation = conversation

    def waiting(self, message: str) -> None:
        self._message, self._stream, self._pieces = message, "", 0
        spinner.show(message)

    def text(self, more: str) -> None:
        self._stream, self._pieces = self._stream[-1_000:] + more, self._pieces + 1
        spinner.show(f"{self._message} · {self._pieces:,} tokens · Ctrl-C cancels", self._stream)

    def retrying(self, why: str) -> None:
        say((why, "dim"), margin="  ", error=True)


class Narrating(Streaming):
    _has_called = False

    def planned(self, plan: Plan, by_model: bool) -> None:
        self._has_called = False
        show_lines(plan_lines(plan, by_model))

    def calling(self, call: Call) -> None:
        show_lines([*([] if self._has_called else [Line("heading", "Tool calls")]), *call_lines(call)])
        self._has_called = True

    def answered(self, answer: Answer, code: str | None) -> None:
        show_lines([answer_line(answer, code)])
