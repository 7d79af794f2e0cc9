"""What every request can reach."""

import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass

from ...engine.api.agent import Session
from ...engine.audit.verify import StoredLog, Verified, verify
from ...engine.core.errors import SaysoError
from ...engine.log.view import LogView
from ..app.access_tokens import Credential, Credentials
from ..app.journal import open_journal, person
from ..app.wiring import Operator, silent
from ..feed.notifications import Notifier
from ..feed.webhooks import Webhooks
from .chats import Chats, Crew
from .hub import Hub


@dataclass(frozen=True)
class Verification:
    time: int
    result: Verified | SaysoError


class Site:
    def __init__(self, operator: Operator, crew: Callable[[], Crew]) -> None:
        home, bench = operator.settings.home, operator.bench
        self.operator = operator
        self.credentials = Credentials(home, bench.journal)
        self.webhooks = Webhooks(home, bench)
        self.notifiers = [Notifier(url, home, bench) for url in operator.settings.notify]
        self.hub = Hub(bench.journal)
        self.chats = Chats(crew, self.hub.wake)
        self.verification: Verification | None = None
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()

    def session(self, credential: Credential) -> Session:
        # By digest: a new token with an old one's name inherits none of its reads.
        with self._lock:
            if credential.digest not in self._sessions:
                self._sessions[credential.digest] = self.operator.session(credential.actor)
            return self._sessions[credential.digest]

    def end_turns(self) -> None:
        for session in list(self._sessions.values()):
            session.end_turn()

    @contextmanager
    def whole_log(self) -> Generator[LogView]:
        """On a connection of its own, as reading all of it can take a while."""
        with open_journal(self.operator.settings, person()) as journal, journal.read_whole() as log:
            yield log

    def verify(self) -> Verified:
        now = self.operator.bench.journal.clock().wall
        try:
            with self.whole_log() as log:
                result = verify(StoredLog(log.reader), silent)
        except SaysoError as error:
            self.verification = Verification(now, error)
            raise
        self.verification = Verification(now, result)
        return result
