"""Proposing: the one path that a person and an agent share."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from ..core import events, lossless
from ..core.arguments import Arguments, check_text
from ..core.card import LIVE, Card
from ..core.errors import BadInput, SaysoError
from ..core.limits import MAX_CARDS_PER_PLAN
from ..core.record import digest_of
from ..log.journal import Entry
from ..log.runtime import Workbench
from ..log.view import LogView
from ..ports.rows import MatchRow
from ..ports.tools import Context, Reading, tool_name
from ..run.expiry import caught_up
from .drafting import Draft, PlanUnderWay, Request, check_plan_size, draft, new_card_id, parse
from .reads import Reads, logged_name
from .stacking import layers, stack


@dataclass(frozen=True)
class AgentReply:
    """The model reply in which a proposal is made."""

    during: events.TurnRef
    vet: Callable[[str, Arguments], None]  # refuses what the model had not seen by then


class Proposals:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    def propose(
        self,
        requests: Sequence[Request],
        *,
        plan: str | None = None,
        title: str = "",
        reply: AgentReply | None = None,
        key: str | None = None,
    ) -> list[Card | Reading]:
        """A card for every request, or no card at all. A command that changed nothing gives its reading instead.

        `key` is for the proposal as a whole: given again, it returns the first one's cards.
        """
        bench, during = self._bench, reply.during if reply else None
        actions = {logged_name(request.action) for request in requests}

        def refused(error: SaysoError) -> events.Refused:
            action = next(iter(actions)) if len(actions) == 1 else "plan"
            return events.ProposalRefused(action=action, during=during, code=error.code, message=error.message)

        with bench.recording_refusals(during.conversation if during else events.DIRECT_STREAM, refused):
            check_plan_size(len(requests))
            check_text("title", title)
            keys = [request.key for request in requests if request.key is not None]
            if keys and key is not None:
                raise BadInput("bad_argument", "There is a key for the plan and for a card.", "Use one or the other.")
            if len(set(keys)) < len(keys):
                raise BadInput("bad_argument", "Two of these cards have the same key.", "Give each a key of its own.")
            with caught_up(bench) as log:
                plan = None if plan is None else log.plan_id(plan)
                # Looked up first: once that card has run, its target may be gone.
                if earlier := self._with_key(log, key):
                    return [*earlier]
                known = [next(iter(self._with_key(log, request.key)), None) for request in requests]
                sees_plan = any(_sees_plan(bench, request) for request in requests)
                stacked = stack(log, plan) if sees_plan else []
                context, ids = bench.context_in(log, layers(stacked)), [new_card_id(log) for _ in requests]
            drafts: list[Draft | Card | Reading] = []
            for number, (request, card, its_id) in enumerate(zip(requests, known, ids, strict=True), start=1):
                with _naming_card(number, len(requests)):
                    drafts.append(new := card or self._draft(request, context._replace(card=its_id), stacked, reply))
                if isinstance(new, Draft) and new.layers:
                    context = context._replace(earlier=[*context.earlier, *new.layers])
            return self._record(requests, drafts, plan, title, during, key)

    def _draft(
        self, request: Request, context: Context, stacked: Sequence[Card], reply: AgentReply | None
    ) -> Draft | Card | Reading:
        bench = self._bench
        action, args, reason = parse(bench, request)
        if reply and not action.may_read:
            reply.vet(action.name, args)
        if action.may_read or stacked:
            with bench.journal.read() as log:
                Reads(bench).check_rate(log, action.name)
                # Prepared again, it would land on top of itself.
                for top in stacked[-1:] if reply else ():
                    if (top.proposal.action, top.proposal.args) == (action.name, args.as_json()):
                        return log.current(top.id)
        new = draft(bench, action, args, reason, context)
        if isinstance(new, Reading):
            return Reads(bench).record(action.name, request.args, args, new, reply.during if reply else None)
        if reply and action.may_read:
            reply.vet(action.name, args)
        return new

    def _record(
        self,
        requests: Sequence[Request],
        drafts: Sequence[Draft | Card | Reading],
        plan: str | None,
        title: str,
        during: events.TurnRef | None,
        key: str | None,
    ) -> list[Card | Reading]:
        cards: list[Card | Reading] = []
        with self._bench.journal.write() as entry:
            if earlier := self._with_key(entry, key):
                return [*earlier]
            under_way = PlanUnderWay(self._bench, entry, plan, title)
            for number, (request, new) in enumerate(zip(requests, drafts, strict=True), start=1):
                its_key = request.key if key is None else key
                known = next(iter(self._with_key(entry, request.key)), None)
                made = known or (during and isinstance(new, Draft) and self._identical(entry, new, plan)) or new
                if isinstance(made, Draft):
                    with _naming_card(number, len(requests)):
                        made = under_way.add(made, f"card {number}", key=self._digest(its_key), during=during)
                elif isinstance(made, Card):
                    self._remember_key(entry, made, its_key)
                cards.append(made)
        return cards

    def _remember_key(self, entry: Entry, card: Card, key: str | None) -> None:
        """Or a retry, once the identical card had run, would make a second one."""
        if (digest := self._digest(key)) and card.id not in {each.id for each in self._with_key(entry, key)}:
            entry.record(events.ProposalMatched(card=card.id, key=digest))

    def _digest(self, key: str | None) -> str | None:
        # Scoped to the actor, so that one proposer's key never fetches another's card.
        return None if key is None else digest_of(lossless.dumps([self._bench.journal.actor, key]))

    def _with_key(self, log: LogView, key: str | None) -> list[Card]:
        if (digest := self._digest(key)) is None:
            return []
        matched = (each.removeprefix(digest) for each in log.projections.ids(MatchRow, digest, MAX_CARDS_PER_PLAN))
        return [log.current(card) for card in (*matched, *(row.id for row in log.projections.cards(key=digest)))]

    def _identical(self, log: LogView, new: Draft, plan: str | None) -> Card | None:
        preview, args = new.prepared.preview, new.prepared.args.as_json()
        # Its subjects too: a card whose target has changed since would only be refused.
        wanted = (args, new.prepared.owner, self._bench.origin, preview.builds_on, preview.subjects)
        # A change set in another plan would be missing from what this plan's later cards see.
        for row in log.projections.cards(statuses=LIVE, actions=[new.action], plan=plan if preview.stacks else None):
            card = log.card(row.id, originals=True).at(log.now)
            old = card.proposal
            found = (old.args, old.owner, old.origin, old.preview.builds_on, old.preview.subjects)
            if card.status in LIVE and log.is_own(card) and found == wanted:
                return log.current(row.id)
        return None


def _sees_plan(bench: Workbench, request: Request) -> bool:
    action = bench.catalogue.actions.get(tool_name(request.action))
    return action is not None and action.sees_plan


@contextmanager
def _naming_card(number: int, total: int) -> Generator[None]:
    try:
        yield
    except SaysoError as error:
        if total == 1:
            raise
        raise error.within(f"Card {number} of {total}") from error
