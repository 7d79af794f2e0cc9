"""Telling that the runner of a user's action is alive, from a machine that cannot see its process."""

import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress

from ..core.card import Card
from ..core.errors import SaysoError
from ..core.limits import HEARTBEAT_SECONDS, SILENT_AFTER_SECONDS
from ..core.token import SECOND
from ..log.journal import Journal
from ..log.view import LogView


def record_heartbeat(journal: Journal, *names: str) -> None:
    with journal.store.writing() as writer:
        for name in names:
            writer.note_worker(name, writer.time() or journal.clock().wall)
        writer.commit()


def runner_of(card: str) -> str:
    """The name under which a running card's heartbeat is kept. No host's name has a space."""
    return f"card {card}"


@contextmanager
def beating_for(journal: Journal, card: str) -> Generator[None]:
    """Most cards end before their first heartbeat is due, and then this writes nothing."""
    has_ended = threading.Event()

    def beat() -> None:
        if has_ended.wait(HEARTBEAT_SECONDS):
            return
        while not has_ended.is_set():
            with suppress(SaysoError):
                record_heartbeat(journal, runner_of(card))
            has_ended.wait(HEARTBEAT_SECONDS)
        with suppress(SaysoError), journal.store.writing() as writer:
            writer.forget_worker(runner_of(card))
            writer.commit()

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        has_ended.set()


def has_vanished(log: LogView, card: Card) -> bool:
    if not (card.status == "running" and card.runner and card.runner.replica and log.own_key):
        return False
    long_ago = log.now.wall - SILENT_AFTER_SECONDS * SECOND
    # No runner can be heard while the database is down, so its silence counts only from the database's start.
    return card.changed_at < long_ago and log.is_silent(runner_of(card.id)) and log.reader.up_since() < long_ago
