"""Listing snapshots, and deciding which of them to drop."""

from contextlib import suppress

from ..core import events
from ..core.card import ACTED, OPEN, REPLACEABLE, Card
from ..core.errors import SaysoError
from ..core.token import SECOND
from ..log.journal import SYSTEM, Journal
from ..log.view import LogView
from ..ports.files import Snapshots, StoredSnapshot
from ..views.files import Pruned, SnapshotList, SnapshotView

_HOUR = 3_600 * SECOND


def list_snapshots(journal: Journal, snapshots: Snapshots) -> SnapshotList:
    with snapshots.locked(), journal.read() as log:
        sizes, total = snapshots.sizes()
        found = [
            SnapshotView(
                card=stored.card,
                time=card.changed_at if card else stored.written_at,
                disk_bytes=sizes[stored.card][0],
                own_bytes=sizes[stored.card][1],
                what=f"{card.proposal.action}: {card.preview.target}" if card else "(its card is not in this log)",
            )
            for stored, card in _with_cards(log, snapshots)
            if not stored.is_only_staged
        ]
    found.sort(key=lambda each: each.time)
    return SnapshotList(snapshots=found, disk_bytes=total, retention_days=snapshots.retention_days)


def prune(journal: Journal, snapshots: Snapshots, before: int | None = None, actor: str | None = None) -> Pruned:
    """Drop the snapshots older than `before`, or than the retention, and what was staged for cards that never ran."""
    old, unused = list[str](), list[str]()
    with snapshots.locked():
        with journal.write() as log:
            before = log.now.wall - int(snapshots.retention_days * 24 * _HOUR) if before is None else before
            found = _with_cards(log, snapshots)
            # A combined card is made from its steps again when it is refreshed.
            waiting = (card for _, card in found if card and card.status in REPLACEABLE)
            steps = {step for card in waiting for step in card.proposal.combines}
            for stored, card in found:
                if card and (card.status in OPEN or card.id in steps or _may_be_merged(card, before)):
                    continue
                if stored.is_only_staged:
                    # Staged contents with no card may belong to a card that is being proposed right now.
                    if card or stored.written_at < log.now.wall - _HOUR:
                        unused.append(stored.card)
                elif (card.changed_at if card else stored.written_at) < before:
                    old.append(stored.card)
                    # The event comes before the deletion, so that no card offers an undo that is gone.
                    if card and card.status in ACTED and not card.pruned:
                        log.record(events.SnapshotPruned(card=card.id), actor=actor)
        return Pruned(pruned=old, freed_bytes=snapshots.drop([*old, *unused]))


def _may_be_merged(card: Card, before: int) -> bool:
    """A change set that was refused, because a person changed a file, can still be combined until it is old."""
    return card.status == "refused" and card.changed_at >= before


def prune_if_due(journal: Journal, snapshots: Snapshots) -> None:
    # This follows a run, whose result a failure here must not spoil.
    with suppress(OSError, SaysoError):
        if snapshots.begin_daily_prune(journal.clock().wall):
            prune(journal, snapshots, actor=SYSTEM)


def _with_cards(log: LogView, snapshots: Snapshots) -> list[tuple[StoredSnapshot, Card | None]]:
    """A snapshot has no card if it belongs to another log, or to a part of this log that a restore cut off."""
    return [(each, log.card(each.card) if log.has_card(each.card) else None) for each in snapshots.stored()]
