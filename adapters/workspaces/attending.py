"""Standing between the person and a running program: notices, Sayso's own screen, and reviews that are sent back."""

import signal
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from ...engine.api.workspaces import Workspaces
from ...engine.core.errors import Refusal, SaysoError
from ...engine.core.next_step import suggest
from ...engine.core.wording import visible
from ...engine.core.workspace import ALLOW_HOST
from ...engine.views.cards import CardView
from ..sandbox.interface import Started
from .copy.workspace import Workspace
from .environment.arrangement import Arrangement

if TYPE_CHECKING:
    from .terminal.relayed_streams import Streams
    from .terminal.screen import Screen

# Given a workspace and its program's name, this shows Sayso's screen. It returns whether the agent is to be told now of
# all that it has yet to hear.
OwnScreen = Callable[[str, str], bool]
_TICK_SECONDS = 0.3
_NOTICE_SECONDS = 10
_QUIET_SECONDS, _MOST_SECONDS_TO_START = 3, 20
_KEY, _NEWS, _TELL = "key", "news", "tell"


class Attendant:
    def __init__(
        self, workspaces: Workspaces, workspace: Workspace, arrangement: Arrangement, own_screen: OwnScreen | None
    ) -> None:
        self._workspaces, self._reviews, self._id, self._name = (
            workspaces,
            workspaces.reviews,
            workspace.id,
            arrangement.name,
        )
        self._is_an_agent = bool(arrangement.models or arrangement.profile.resume)
        self._own_screen, self._key = own_screen, workspace.settings.screen_key if own_screen else "off"
        self._happenings: SimpleQueue[int | str] = SimpleQueue()
        self._streams: Streams | None = None
        self._awaited: list[CardView] = []
        self._notice, self._notice_ends = "", 0.0
        self._started_at: float | None = None
        self._seen = self._reviews.position()

    @contextmanager
    def streams(self, output: int) -> Generator[list[int]]:
        # This module needs a POSIX terminal, and is reached only where there is a sandbox.
        from .terminal.relayed_streams import relayed_streams

        with relayed_streams(output, self._key, lambda: self._happenings.put(_KEY)) as self._streams:
            yield self._streams.given

    def announce(self, card: CardView) -> None:
        if self._streams and not self._streams.screen:
            self._streams.print_line(self._question(card, has_key=False))
        self._happenings.put(_NEWS)

    def tell(self, text: str) -> None:
        if self._streams and not self._streams.screen:
            self._streams.print_line(visible(f"Sayso: {text}"))
        self._notice, self._notice_ends = visible(f"Sayso: {text}"), time.monotonic() + _NOTICE_SECONDS
        self._happenings.put(_NEWS)

    def tell_once_ready(self) -> None:
        self._started_at = time.monotonic()

    def _is_ready(self, screen: "Screen") -> bool:
        """An agent that has only just started is ready once it has stopped drawing, or has had long enough."""
        now = time.monotonic()
        if self._started_at is None or (
            now - screen.drawn_at < _QUIET_SECONDS and now - self._started_at < _MOST_SECONDS_TO_START
        ):
            return False
        self._started_at = None
        return True

    def _question(self, card: CardView, *, has_key: bool) -> str:
        is_a_host = card.action == ALLOW_HOST
        wish = (
            f"allow {card.args['host']}" if is_a_host else f"let {self._name} spend ${card.args['dollars']:,.2f} more"
        )
        how = f"Press {self._key.title()}" if has_key else f"In another terminal: sayso review {card.plan}"
        return visible(f"Sayso: {wish}? {how}")

    def wait_for(self, started: Started) -> int:
        threading.Thread(target=lambda: self._happenings.put(started.wait()), daemon=True).start()
        while True:
            happening = None
            with suppress(Empty):
                happening = self._happenings.get(timeout=_TICK_SECONDS)
            if isinstance(happening, int):
                return happening
            must_tell = happening == _TELL or (happening == _KEY and self._open_own_screen())
            # The program must outlast a store that fails, and a terminal that has gone.
            with suppress(SaysoError, OSError):
                self._look_after(must_tell=must_tell)

    def _open_own_screen(self) -> bool:
        from .terminal.relayed_streams import handling

        assert self._streams
        assert self._own_screen
        with (
            suppress(KeyboardInterrupt, EOFError, OSError),
            self._streams.lent(),
            handling({signal.SIGINT}, signal.default_int_handler),
            handling({signal.SIGQUIT, signal.SIGTSTP}, signal.SIG_IGN),
        ):
            return self._own_screen(self._id, self._name)
        return False

    def _look_after(self, *, must_tell: bool) -> None:
        has_news, self._seen = (position := self._reviews.position()) != self._seen, position
        if has_news:
            self._workspaces.follow_final_ids(self._id)
        if not (self._streams and (screen := self._streams.screen)):
            return
        if has_news or self._awaited:
            self._awaited = self._reviews.awaited(self._id)
        notice = self._notice if time.monotonic() < self._notice_ends else ""
        screen.show(self._question(self._awaited[0], has_key=self._key != "off") if self._awaited else notice)
        # Only a program that is waiting at a prompt of its own asks for pasted text to be marked.
        can_be_told = self._is_an_agent and screen.drawing.takes_pastes
        is_due = can_be_told and (
            must_tell or self._is_ready(screen) or (has_news and self._reviews.is_sent_back(self._id))
        )
        if is_due and (feedback := self._reviews.feedback(self._id)).prompt:
            self._reviews.record_told(self._id, feedback)
            self._streams.paste(feedback.prompt)

    def hand_over(self) -> None:
        """Have the agent told of all that it has yet to hear."""
        if not (
            self._is_an_agent and self._streams and self._streams.screen and self._streams.screen.drawing.takes_pastes
        ):
            step = suggest("Once it has ended", "wrap", "--resume", "--workspace", self._id)
            raise Refusal("workspace_busy", f"{self._name} is not at a prompt on a terminal.", step)
        self._happenings.put(_TELL)
