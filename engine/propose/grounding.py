"""Gathering, from a conversation's events, what an agent had been shown when it made a proposal."""

from collections.abc import Collection, Generator, Iterable
from contextlib import contextmanager

from ..core import events
from ..core.arguments import Arguments, Target
from ..core.errors import SaysoError, refusing_os_errors
from ..core.grounding import Evidence, check_grounded
from ..log.runtime import Workbench
from ..log.view import LogView
from ..ports.rows import CardRow


def vet(bench: Workbench, now: events.TurnRef, unanswered: Collection[int], action: str, args: Arguments) -> None:
    """`unanswered` are earlier replies whose results the agent had not yet received."""
    with refusing_os_errors():
        targets = args.targets()
    with bench.journal.read() as log:
        evidence = _evidence(log, now, unanswered, targets)
    check_grounded(action, targets, evidence)


def _evidence(log: LogView, now: events.TurnRef, unanswered: Collection[int], targets: Iterable[Target]) -> Evidence:
    read_this_turn, read_in_this_reply, seen, words = False, False, set[str](), list[str]()
    for event in log.conversation(now.conversation, own=True):
        if isinstance(event, events.TurnStarted) and event.turn <= now.turn:
            words.append(log.attachment(event, "request") or "")
        elif isinstance(event, events.ReadDone) and (then := event.during):
            if then == now or then.reply in unanswered:
                read_in_this_reply = True
            elif (then.turn, then.reply) < (now.turn, now.reply):
                read_this_turn |= then.turn == now.turn
                seen.update(log.attachment(event, "targets") or ())
    for target in targets:
        # No read lists cards. An agent knows those that it proposed in this conversation.
        if target.kind == "card" and is_card(log, target.value):
            then = log.card(target.value).proposal.during
            seen.update([target.key] if then and then.conversation == now.conversation else ())
    return Evidence(read_this_turn, frozenset(seen), tuple(words), read_in_this_reply)


def is_card(log: LogView, whole_id: str) -> bool:
    # Never a prefix, which would let an agent find the ids of other people's cards.
    return whole_id.isascii() and whole_id.isalnum() and log.projections.get(CardRow, whole_id) is not None


@contextmanager
def redacting_errors() -> Generator[None]:
    try:
        yield
    except SaysoError as error:
        raise error.redacted() from None
