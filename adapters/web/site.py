"""The server's long-lived state, which every request can reach."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from ...engine.api.agent import AgentOptions, Session
from ...engine.api.operator import Operator
from ...engine.core.errors import SaysoError
from ...engine.views.proofs import LogVerification
from ..app.access_tokens import Credential, Credentials
from ..app.journal import open_observer
from ..app.wiring import open_proofs
from ..config.settings import Settings
from ..feed.metrics import Metrics
from ..feed.notifications import Notifier
from ..feed.webhooks import Webhooks
from .chats import Chats
from .file_lists import FileLists
from .hub import EventHub
from .provider import Provider


@dataclass(frozen=True)
class LastVerification:
    time: int
    result: LogVerification | SaysoError
    replayed: bool = False  # The projections were found to agree with the events too.


class Site:
    def __init__(self, settings: Settings, operator: Operator, options: Callable[[], AgentOptions]) -> None:
        self.settings = settings
        self.operator = operator
        self.tools = operator.tools().tools
        self.credentials = Credentials(settings.home, operator)
        self.provider = Provider(settings) if settings.oidc_issuer else None
        if self.provider:
            operator.vouch_for_people()
        self.webhooks = Webhooks(settings, operator)
        self.notifiers = [Notifier(url, settings, operator) for url in settings.notify]
        self.hub = EventHub(operator)
        self.metrics = Metrics(operator, self.webhooks, lambda: {"streams": self.hub.position})
        self.file_lists = FileLists()
        self.agent_options = options
        self.chats = Chats(options, self.hub.wake)
        self.verification: LastVerification | None = None
        self._sessions: dict[str, Session] = {}
        self._lock = threading.Lock()

    def session(self, credential: Credential) -> Session:
        # Sessions are kept by the token's digest, so that a new token with an old one's name inherits none of its
        # reads.
        with self._lock:
            if credential.digest not in self._sessions:
                self._sessions[credential.digest] = self.operator.session(credential.actor, credential.tools)
            return self._sessions[credential.digest]

    def end_turns(self) -> None:
        for session in list(self._sessions.values()):
            session.end_turn()

    def verify(self, *, replays: bool = False) -> LogVerification:
        """With `replays`, the projections are checked against the events too, which takes several times as long."""
        now = self.operator.clock().wall
        try:
            with open_proofs(self.settings) as proofs:
                result = proofs.verify()
            if replays:
                with open_observer(self.settings) as observer:
                    if difference := observer.replay().error:
                        raise difference
        except SaysoError as error:
            self.verification = LastVerification(now, error)
            raise
        # A check of the chain alone says nothing about projections that were found to differ.
        if replays or getattr(self.verification and self.verification.result, "code", "") != "projections_differ":
            self.verification = LastVerification(now, result, replays)
        return result

    def note_damage(self, error: SaysoError) -> None:
        self.verification = LastVerification(self.operator.clock().wall, error)

    def checkpoint_if_due(self) -> None:
        with open_proofs(self.settings) as proofs:
            proofs.checkpoint_if_due()
