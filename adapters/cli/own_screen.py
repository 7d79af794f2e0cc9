"""Sayso's own screen, which one key opens over a running agent."""

from collections.abc import Callable
from contextlib import suppress

from ...engine.api.operator import Operator
from ...engine.core.errors import BadInput, SaysoError
from ...engine.core.wording import counted
from ...engine.views.steps import cost_in_words
from ..config.settings import Settings
from ..workspaces import joining
from ..workspaces.copy.workspace import Workspace
from .keys import ask, choose
from .output import lines_of, page_through, print_error, say
from .reviewing import ReviewPass
from .settling import Settled, card_once_settled, settle
from .step_view import show_rewound, show_steps, show_totals

_KEYS = (
    "[r]eview the work so far  [s]teps  [w] rewind  s[y]nc your edits\ns[h]ell  [p]ublish a port  [q] back to the agent"
)
_STEPS_IN_VIEW = 4


class OwnScreen:
    def __init__(self, operator: Operator, settings: Settings, workspace: str, program: str) -> None:
        self._operator, self._workspaces, self._program = operator, operator.workspaces, program
        self._workspace, self._id = Workspace(settings, workspace), workspace
        self._closing_key = chr(ord(settings.screen_key[-1]) & 0x1F)
        self._must_tell = self._is_over = False

    def show(self) -> bool:
        """Return whether the agent is to be told now of all that it has yet to hear."""
        actions = {
            "r": self._review,
            "s": self._steps,
            "w": self._rewind,
            "y": self._sync,
            "h": self._shell,
            "p": self._publish,
        }
        self._trying(self._decide_what_waits)
        while not self._is_over:
            self._trying(self._show_heading)
            if (key := choose(_KEYS, f"{''.join(actions)}q{self._closing_key}")) not in actions:
                break
            print("\x1b[H\x1b[2J", end="", flush=True)
            self._trying(actions[key])
            say()
        return self._must_tell

    def _trying(self, action: Callable[[], None]) -> None:
        try:
            action()
        except SaysoError as error:
            print_error(error)

    def _show_heading(self) -> None:
        log = self._workspaces.steps.log(self._id)
        cost = (
            f" · {counted(len(log.steps), 'step')} · {cost_in_words(log.tokens, log.dollars)}"
            if log.conversation
            else ""
        )
        say(("Sayso", "bold reverse"), f" {self._program} in {log.folder}{cost}")

    def _decide_what_waits(self) -> None:
        if waiting := self._workspaces.reviews.awaited(self._id):
            ReviewPass(self._operator).go_through(waiting)
            self._is_over = not self._workspaces.reviews.awaited(self._id)

    def _review(self) -> None:
        card = card_once_settled(self._operator, self._id, self._program)
        if isinstance(card, Settled):
            self._must_tell = self._is_over = card is Settled.BY_THE_AGENT
            return
        ReviewPass(self._operator, on_own_screen=True).go_through([card])
        self._is_over = self._workspaces.reviews.is_sent_back(self._id)

    def _steps(self) -> None:
        log = self._workspaces.steps.log(self._id)
        page_through(lines_of(lambda: (show_steps(log.steps, log.folder), show_totals(log))))

    def _rewind(self) -> None:
        log = self._workspaces.steps.log(self._id)
        show_steps(log.steps[-_STEPS_IN_VIEW:], log.folder)
        if (step := _number("Go back to just before which step? (Enter for none)")) is not None:
            show_rewound(self._workspaces.steps.rewind(self._id, step))

    def _sync(self) -> None:
        say(self._workspaces.sync(self._id).message)
        self._must_tell = self._is_over = settle(self._operator, self._id, on_own_screen=True) is Settled.BY_THE_AGENT

    def _shell(self) -> None:
        say("This shell is in the workspace, beside the agent. To leave it: exit")
        joining.join(self._workspaces, self._workspace, joining.persons_shell(), keeps_screen=True)

    def _publish(self) -> None:
        if (port := _number("Which of the workspace's ports? (Enter for none)")) is not None:
            say(self._workspaces.publish(self._id, port).message)


def _number(question: str) -> int | None:
    if not (typed := ask(question)):
        return None
    with suppress(ValueError):
        if 0 < (number := int(typed)) < 2**31:
            return number
    raise BadInput("bad_argument", f"{typed!r} is not a number above 0.", "Try again.")
