"""Listing snapshots, and deciding which of them to drop."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ..core import decisions, events
from ..core.card import ACTED, OPEN, REPLACEABLE, Card
from ..core.errors import Refusal, SaysoError
from ..core.limits import MAX_STAGED_BYTES
from ..core.token import SECOND
from ..core.workspace import APPLY
from ..log.journal import SYSTEM, Journal, LogWriter
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.files import Snapshots, StoredSnapshot
from ..views.cards import CardView
from ..views.files import Pruned, SnapshotList, SnapshotView

_HOUR = 3_600 * SECOND
_PRUNES_PER_QUOTA = 8  # A prune reads every snapshot, so it waits until this part of the quota has been staged anew.
_ABANDONED = "It had expired, and its files were pruned. Propose it again."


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


def prune(
    runtime: Runtime, before: int | None = None, actor: str | None = None, *, only_staged: bool = False
) -> Pruned:
    """Drop the snapshots older than `before`, or than the retention, and what was staged for cards that never ran."""
    old, unused, snapshots = dict[str, Card | None](), list[str](), runtime.snapshots
    with snapshots.locked():
        with runtime.journal.write() as log:
            before = log.now.wall - int(snapshots.retention_days * 24 * _HOUR) if before is None else before
            _drop_abandoned_plans(log, snapshots, before, actor)
            found = _with_cards(log, snapshots)
            # A combined card is made from its steps again when it is refreshed.
            waiting = (card for _, card in found if card and card.status in REPLACEABLE)
            steps = {step for card in waiting for step in card.proposal.combines}
            for stored, card in found:
                if card and (card.status in OPEN or card.id in steps or _is_still_of_use(card, before)):
                    continue
                if stored.is_only_staged:
                    # Staged contents with no card may belong to a card that is being proposed right now.
                    if card or stored.written_at < log.now.wall - _HOUR:
                        unused.append(stored.card)
                elif not only_staged and (card.changed_at if card else stored.written_at) < before:
                    old[stored.card] = card and log.card(card.id, originals=True)
        pruned = [name for name, card in old.items() if card is None or _has_nothing_to_lose(runtime, card)]
        # The event comes before the deletion, so that no card offers an undo that is gone.
        if acted := [card for name in pruned if (card := old[name]) and card.status in ACTED and not card.pruned]:
            with runtime.journal.write() as log:
                for card in acted:
                    log.record(events.SnapshotPruned(card=card.id), actor=actor)
        return Pruned(pruned=pruned, freed_bytes=snapshots.drop([*pruned, *unused]))


def _has_nothing_to_lose(runtime: Runtime, card: Card) -> bool:
    """Send to the Trash what only a card's snapshot holds. If the Trash will not take it, the snapshot stays."""
    handler = runtime.catalogue.handler_for(card)
    if not (handler and handler.load_salvage and card.status in ACTED) or card.pruned or card.redacted:
        return True
    try:
        handler.load_salvage()(card, handler.work.from_json(card.proposal.work), UnitOfWork(runtime).current_context())
    except Refusal as refusal:
        return refusal.code == "snapshot_damaged"
    except OSError:
        return False
    return True


def _drop_abandoned_plans(log: LogWriter, snapshots: Snapshots, before: int, actor: str | None) -> None:
    """Drop the change sets of each plan whose open cards have all expired, if it is old or the quota is exceeded."""
    sizes = Counter[str]()
    for stored, card in _with_cards(log, snapshots):
        # A workspace has one card at a time, and is pruned by rules of its own.
        if card and stored.is_only_staged and card.status in OPEN and card.proposal.action != APPLY:
            sizes[card.plan] += snapshots.staged_bytes(card.id)
    plans = {plan: [card for card in log.plan(plan) if card.status in OPEN] for plan in sizes}
    newest = {plan: max(card.proposal.token.issued_at for card in cards) for plan, cards in plans.items()}
    total, latest = sizes.total(), max(newest.values(), default=0)
    for plan in sorted(plans, key=newest.__getitem__):
        is_abandoned = all(card.status == "expired" for card in plans[plan])
        # The quota spares the latest plan, or one that is larger than the quota could never be reviewed late.
        if is_abandoned and (newest[plan] < before or (total > MAX_STAGED_BYTES and newest[plan] < latest)):
            total -= sizes[plan]
            for card in plans[plan]:
                if log.is_own(card) and (card.preview.stacks or card.preview.builds_on):
                    log.record(decisions.supersede(card, None, "pruned", _ABANDONED), actor=actor)


def _is_still_of_use(card: Card, before: int) -> bool:
    """A change set that was refused, because a person changed a file, can still be combined until it is old.

    Likewise, a workspace's next card can be compared with the one that was rejected.
    """
    is_wanted = card.status == "refused" or (card.status == "rejected" and card.proposal.action == APPLY)
    return is_wanted and card.changed_at >= before


def prune_if_due(runtime: Runtime) -> None:
    # This follows a run, whose result a failure here must not spoil.
    with suppress(OSError, SaysoError):
        if runtime.snapshots.begin_daily_prune(runtime.journal.clock().wall):
            prune(runtime, actor=SYSTEM)


def note_staged(runtime: Runtime, cards: Iterable[CardView]) -> None:
    """Count what was staged for these new cards, and prune if much has been. An agent may never cause a run."""
    if not (staged := [card.id for card in cards if card.stacks]):
        return
    snapshots = runtime.snapshots
    # The cards have been recorded, so a failure here must not be taken for theirs.
    with suppress(OSError, SaysoError):
        with snapshots.locked():
            count = snapshots.count_staged(sum(map(snapshots.staged_bytes, staged)))
        if count > MAX_STAGED_BYTES // _PRUNES_PER_QUOTA:
            journal = replace(runtime.journal, originals=True, permitted=(events.CardSuperseded,))
            # Pruning an old snapshot can put files in the Trash, and proposing must change nothing.
            prune(replace(runtime, journal=journal), actor=SYSTEM, only_staged=True)


def discard_staged(runtime: Runtime, ids: Iterable[str]) -> None:
    """Delete what was staged under ids that never became cards. What cannot be deleted now is left for a prune."""
    with suppress(OSError, SaysoError):
        runtime.snapshots.unstage(ids)


def _with_cards(log: LogView, snapshots: Snapshots) -> list[tuple[StoredSnapshot, Card | None]]:
    """A snapshot has no card if it belongs to another log, or to a part of this log that a restore cut off."""
    return [(each, log.card(each.card) if log.has_card(each.card) else None) for each in snapshots.stored()]
