"""Ending the turns that agents' handles leave open."""

import weakref

from ...engine.api.agent import Session


class OpenTurns:
    """Holds each session until its turn can be ended: after its handle is dropped, or when Sayso is closed.

    A finaliser cannot end a turn, because the collector may call it in the middle of another transaction.
    """

    def __init__(self) -> None:
        self._handles: dict[Session, weakref.ref[object]] = {}

    def add(self, session: Session, handle: object) -> None:
        """Note a session that is about to be used. Each new one clears away those whose handles are gone."""
        if session not in self._handles:
            self._end([each for each, held in self._handles.copy().items() if held() is None])
            self._handles[session] = weakref.ref(handle)

    def end_all(self) -> None:
        self._end([*self._handles.copy()])

    def _end(self, sessions: list[Session]) -> None:
        for session in sessions:
            session.end_turn()
            self._handles.pop(session, None)
