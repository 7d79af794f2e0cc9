"""Answering a question about Activity from the indexes, at a cost that does not grow with the log."""

from collections.abc import Collection, Iterable, Iterator
from heapq import merge
from itertools import islice

from ..core import events
from ..core.actors import names_of
from ..core.errors import BadInput, stale_projections, unknown_name
from ..core.record import Record
from ..core.redaction import redact
from ..core.wording import some
from ..log.projections.activity import OTHER_ACTIONS, facet_of, is_notable
from ..log.times import overlap, spans_between
from ..log.view import LogView
from ..ports.rows import CardRow, FacetRow
from ..views.history import Activity, ActivityFilter
from .entries import Entries, indexed_record
from .path_history import PathHistory
from .path_reads import MOST_READS_SEARCHED, is_read_of

_MOST_LISTED = 100


def find_activity(log: LogView, wanted: ActivityFilter, actions: Collection[str]) -> Activity:
    """`actions` are those that are valid even if the log has none of them yet."""
    search, entries = _Search(log, wanted), Entries(log)
    _check_action(wanted.action, search.facets, actions)
    found = [*islice(search.records(), wanted.newest + 1)]
    page = found[: wanted.newest][:: search.step]
    more = wanted.earliest or len(found) > wanted.newest
    return Activity(
        activity=[entries.of(record, record.event()) for record in page],
        more=more,
        next_before=page[0].position if more and page else None,
        warnings=(*search.warnings, *_cannot_match(wanted, search.facets)),
    )


class _Search:
    def __init__(self, log: LogView, wanted: ActivityFilter) -> None:
        self._log, self._wanted = log, wanted
        self.step = 1 if wanted.earliest else -1
        self._is_narrowed = {wanted.action, wanted.actor, wanted.outcome, wanted.proposed_by} != {None}
        self.facets = [*log.projections.rows(FacetRow)] if self._is_narrowed else []
        self._fitting = {facet.id: facet.position for facet in self.facets if _fits(facet, wanted)}
        self._times = spans_between(log.reader, wanted.since, wanted.until)
        self._paging = range((wanted.after or 0) + 1, wanted.before or log.reader.head().position + 1)
        # The log holds a path redacted, so one that contains a secret is looked for that way too.
        paths = {spelling for path in wanted.paths for spelling in (path, redact(path))}
        self._paths, self._wants_reads = paths, wanted.outcome == "read"
        if wanted.name and not self._wants_reads:
            paths |= {*log.projections.paths_named(wanted.name, _MOST_LISTED)}
        self._history = PathHistory(log, paths) if paths and not self._wants_reads else None
        self.warnings = self._history.warnings if self._history else []

    def records(self) -> Iterator[Record]:
        """The matching events, in the direction of the paging."""
        log, wanted = self._log, self._wanted
        if wanted.reads_for is not None:
            if wanted.paths or {wanted.card, wanted.plan, wanted.proposed_by} != {None}:
                message = "A read belongs to no card, so it cannot be filtered by a path, a card, a plan or a proposer."
                raise BadInput("bad_usage", message, "Ask for a card's reads without those filters.")
            return self._in_order(self._reads_for(log.card_id(wanted.reads_for)))
        if wanted.card is not None or wanted.plan is not None:
            return self._in_order(record for card in self._named_cards() for record in self._stream(card.id))
        if not self._times or (self._is_narrowed and not self._fitting):
            return iter(())
        if self._history:
            return self._card_by_card(self._history)
        records = (indexed_record(log, position) for position in self._by_facet())
        return self._reads_of_the_path(records) if self._paths else filter(self._ended_as_wanted, records)

    def _reads_of_the_path(self, reads: Iterator[Record]) -> Iterator[Record]:
        yield from (
            each for each in islice(reads, MOST_READS_SEARCHED) if is_read_of(each, self._paths, self._wanted.name)
        )
        if next(reads, None):
            self.warnings.append(f"Only {MOST_READS_SEARCHED:,} reads were searched. For the rest, narrow the time.")

    def _ended_as_wanted(self, record: Record) -> bool:
        """All resolutions share their facets, so only the event says how one ended."""
        if record.type != events.CardResolved.type or self._wanted.outcome in (None, "resolved"):
            return True
        return record.fields()["status"] == self._wanted.outcome

    def _by_facet(self) -> Iterator[int]:
        facets = self._fitting.values() if self._is_narrowed else [None]
        for span in self._times[:: self.step]:
            within = overlap(span, self._paging)[:: self.step]
            yield from merge(*(self._log.projections.entries(each, within) for each in facets), reverse=self.step < 0)

    def _named_cards(self) -> list[CardRow]:
        log, wanted = self._log, self._wanted
        plan = None if wanted.plan is None else log.plan_id(wanted.plan)
        cards = log.projections.cards(plan=plan) if wanted.card is None else [self._row(log.card_id(wanted.card))]
        cards = [card for card in cards if plan in (None, card.plan)]
        if not (self._history and cards):
            return cards
        touching = set(self._history.cards(range(cards[0].position, cards[-1].position + 1), 1))
        return [card for card in cards if card.position in touching]

    def _reads_for(self, card_id: str) -> Iterator[Record]:
        """What the proposer had read by then, in the same conversation. An edit or a refresh adds no reads."""
        card = self._log.card_as_stored(card_id)
        if not (proposed := card.proposal.during):
            self.warnings.append(
                f"Card {card_id} was not proposed in an agent's conversation, so no read is tied to it."
            )
            return
        for record, event in self._log.stream(proposed.conversation):
            then = event.during if isinstance(event, events.ReadDone) else None
            if then and (then.turn, then.reply) < (proposed.turn, proposed.reply):
                yield record

    def _card_by_card(self, history: PathHistory) -> Iterator[Record]:
        """Each card's entries stay together. In the log's own order, any old card could hold the newest entry."""
        wanted, indexes = self._wanted, self._log.projections
        oldest = 1 if wanted.since is None else indexes.oldest_card_active_since(self._times[0].start)
        after, before = self._place_of(wanted.after or 0), self._place_of(self._paging.stop)
        cards = overlap(range(oldest, self._times[-1].stop), range(after[0], before[0] + 1)) if oldest else range(0)
        for position in history.cards(cards, self.step):
            for record in self._stream(indexed_record(self._log, position).stream)[:: self.step]:
                if after < (position, record.position) < before and self._matches(record):
                    yield record

    def _place_of(self, position: int) -> tuple[int, int]:
        record = next(self._log.reader.records(position - 1, 1), None) if position else None
        card = record and self._log.projections.get(CardRow, record.stream)
        return card.position if card else position, position

    def _in_order(self, records: Iterable[Record]) -> Iterator[Record]:
        ordered = sorted(record for record in records if record.position in self._paging)
        return filter(self._matches, ordered[:: self.step])

    def _matches(self, record: Record) -> bool:
        if not (any(record.position in span for span in self._times) and is_notable(event := record.event())):
            return False
        card = self._row(event.card) if isinstance(event, events.CardEvent) else None
        is_fitting = not self._is_narrowed or facet_of(record, event, card).id in self._fitting
        return is_fitting and self._ended_as_wanted(record)

    def _stream(self, name: str) -> list[Record]:
        return [record for record, _ in self._log.reader.stream(name)]

    def _row(self, card: str) -> CardRow:
        if (row := self._log.projections.get(CardRow, card)) is None:
            raise stale_projections(f"card {card} has no row")
        return row


def _check_action(action: str | None, facets: list[FacetRow], tools: Collection[str]) -> None:
    known = {*tools, *OTHER_ACTIONS, *(facet.action for facet in facets if facet.outcome != "refused")}
    if action is not None and action not in (*known, *(facet.action for facet in facets)):
        raise unknown_name("action", action, known, "unknown_action")


def _cannot_match(wanted: ActivityFilter, facets: list[FacetRow]) -> Iterator[str]:
    proposers = {name for facet in facets for name in facet.proposers.splitlines()}
    for warning in _nobody_called(wanted.actor, {facet.actor for facet in facets}, "done"):
        # Sayso records a wrapped program's card as the person who wrapped it, so the program is never an actor.
        if any(wanted.actor in names_of(each) for each in proposers):
            yield f"No event has {wanted.actor!r} as its actor. To see its cards, use the proposed-by filter."
        else:
            yield warning
    yield from _nobody_called(wanted.proposed_by, proposers, "proposed")
    if wanted.since is not None and wanted.until is not None and wanted.since >= wanted.until:
        yield "Nothing can match, because `until` is not after `since`. A date alone means the start of that day."


def _nobody_called(name: str | None, actors: set[str], verb: str) -> Iterator[str]:
    if name is not None and not any(name in names_of(actor) for actor in actors):
        others = f" Use one of: {some(sorted(actors), _MOST_LISTED)}." if actors else ""
        yield f"Nobody called {name!r} has {verb} anything.{others}"


def _also_counts_as(facet: FacetRow) -> tuple[str, ...]:
    if facet.outcome == "ended":
        return ("failed",) if facet.code else ()
    return {"resolved": ("done", "failed"), "endorsed": ("approved",)}.get(facet.outcome, ())


def _fits(facet: FacetRow, wanted: ActivityFilter) -> bool:
    return (
        wanted.action in (None, facet.action)
        and wanted.outcome in (None, facet.outcome, *_also_counts_as(facet))
        and (wanted.actor is None or wanted.actor in names_of(facet.actor))
        and (
            wanted.proposed_by is None
            or any(wanted.proposed_by in names_of(each) for each in facet.proposers.splitlines())
        )
    )
