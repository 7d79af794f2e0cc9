"""Proposing: the one path that a person and an agent share."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from ..audit.retention import discard_staged, note_staged
from ..core import events
from ..core.arguments import Arguments, Request, check_keys_differ, check_plan_size, check_text, tool_name
from ..core.card import LIVE
from ..core.errors import BadInput, Refusal, SaysoError, refusing_os_errors
from ..core.needs import in_running_order
from ..core.redaction import redact
from ..log.card_views import view_card
from ..log.new_ids import random_id
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.rows import CardRow, PlanRow
from ..ports.tools import Action, Catalogue, Context
from ..run.expiry import caught_up
from ..views.cards import CardView
from ..views.tools import Reading
from .drafting import Draft, PlanBuilder, draft, new_card_id, parse
from .grounding import AgentReply
from .keys import Keys
from .needs import card_named, check_needs, pinned
from .rates import check_rate
from .reads import logged_message, logged_name, record_read, stream_of
from .stacking import OpenCard, PlanReader


class Proposal:
    """One request to propose cards."""

    def __init__(self, unit: UnitOfWork, plans: PlanReader | None = None) -> None:
        self._unit, self._keys, self._plans = unit, Keys(unit), plans or PlanReader(unit.catalogue)

    def propose(
        self,
        requests: Sequence[Request],
        *,
        plan: str | None = None,
        title: str = "",
        reply: AgentReply | None = None,
        key: str | None = None,
    ) -> list[CardView | Reading]:
        """Make a card for every request, or no card at all. A command that changed nothing gives a reading instead.

        `key` is an idempotency key for the whole proposal: giving it again returns the same cards.
        """
        unit, during = self._unit, reply.during if reply else None
        actions = {logged_name(request.action) for request in requests}

        def refused(error: SaysoError) -> tuple[str, events.Refused]:
            action = next(iter(actions)) if len(actions) == 1 else "plan"
            return stream_of(during), events.ProposalRefused(
                action=action, during=during, code=error.code, message=logged_message(error)
            )

        with unit.recording_refusals(refused):
            check_plan_size(len(requests))
            check_text("title", title)
            if key is not None and any(request.key is not None for request in requests):
                raise BadInput("bad_argument", "There is a key for the plan and for a card.", "Use one or the other.")
            check_keys_differ(requests)
            for request in requests:
                check_needs(request)
            order = in_running_order(requests)
            unit.expect(plan)
            with caught_up(unit, unit.read) as log:
                plan = None if plan is None else log.plan_id(plan)
                # The key is looked up before anything is prepared, because the card may have run and its target may be
                # gone.
                if earlier := self._keys.earlier(log, key, requests):
                    return [*earlier]
                known = [self._keys.card_for(log, request) for request in requests]
                needed = self._needed_elsewhere(log, requests)
                sees_plan = any(_sees_plan(unit.catalogue, request) for request in requests)
                stacked = self._plans.stack(log, plan) if sees_plan else []
                context, ids = unit.context(log, [step.layer for step in stacked]), [new_card_id(log) for _ in requests]
            try:
                drafts = self._draft_all(
                    {index: ids[index] for index in order}, requests, known, context, stacked, reply
                )
                made = self._record(requests, drafts, needed, plan, title, during, key)
            except (Refusal, BadInput):
                # After any other error the cards may have been recorded, so what they staged is left for a prune.
                discard_staged(unit.runtime, ids)
                raise
        new = [each for each in made if isinstance(each, CardView) and each.id in ids]
        discard_staged(unit.runtime, {*ids} - {card.id for card in new})
        note_staged(unit.runtime, new)
        return made

    def _draft_all(
        self,
        ids: Mapping[int, str],
        requests: Sequence[Request],
        known: Sequence[CardView | None],
        context: Context,
        stacked: Sequence[OpenCard],
        reply: AgentReply | None,
    ) -> dict[int, Draft | CardView | Reading]:
        """`ids` has the id of each request's card, by the request's index and in running order."""
        drafts: dict[int, Draft | CardView | Reading] = {}
        for index, card in ids.items():
            with naming_card(index + 1, len(requests)):
                new = known[index] or self._draft(requests[index], context._replace(card=card), stacked, reply)
            drafts[index] = new
            if isinstance(new, Draft) and new.layers:
                context = context._replace(earlier=[*context.earlier, *new.layers])
        return drafts

    def _needed_elsewhere(self, log: LogView, requests: Sequence[Request]) -> dict[str, CardView | Reading]:
        """The earlier cards that these requests need, by the names that they give them."""
        keys, found = {request.key for request in requests}, dict[str, CardView | Reading]()
        for number, request in enumerate(requests, start=1):
            for name in (name for name in request.needs if name not in keys and name not in found):
                with naming_card(number, len(requests)):
                    if len(cards := self._keys.cards(log, name)) > 1:
                        raise BadInput("ambiguous_id", f"{name[:100]!r} is the key of a whole plan.", "Name one card.")
                    by_a_person = self._unit.journal.is_a_persons
                    found[name] = cards[0] if cards else view_card(log, card_named(log, name, by_a_person=by_a_person))
        return found

    def _draft(
        self, request: Request, context: Context, stacked: Sequence[OpenCard], reply: AgentReply | None
    ) -> Draft | CardView | Reading:
        unit = self._unit
        action = unit.catalogue.action(request.action, for_a_person=unit.journal.is_a_persons)
        asked, reason = parse(action, request.args)
        with refusing_os_errors():
            parts = asked.made_exact(context.policy)
        if len(parts) == 1:
            return self._draft_one(request, action, parts[0], reason, context, stacked, reply, not asked.is_exact)
        with unit.read() as log:
            contexts = [context, *(context._replace(card=new_card_id(log)) for _ in parts[1:])]
        drafts: list[Draft] = []
        for number, (args, its_context) in enumerate(zip(parts, contexts, strict=True), start=1):
            new = self._draft_one(request, action, args, reason, its_context, stacked, reply, True)
            assert isinstance(new, Draft)
            preview = new.prepared.preview
            titled = preview.model_copy(update={"title": f"{preview.title}, part {number} of {len(parts)}"})
            drafts.append(replace(new, prepared=replace(new.prepared, preview=titled)))
        return replace(drafts[0], rest=tuple(drafts[1:]))

    def _draft_one(
        self,
        request: Request,
        action: Action[Any, Any],
        args: Arguments,
        reason: str,
        context: Context,
        stacked: Sequence[OpenCard],
        reply: AgentReply | None,
        is_matched: bool,
    ) -> Draft | CardView | Reading:
        unit = self._unit
        if (names := args.only_for_a_person()) and (reply or not unit.journal.is_a_persons):
            raise Refusal("not_allowed", f"Only a person can give {names[0]}.", "Propose it without, and tell them.")
        evidence = (
            reply.check_grounded(unit, action.name, args, is_matched=is_matched)
            if reply and not action.may_read
            else ()
        )
        if action.may_read or stacked:
            with unit.read() as log:
                check_rate(unit.runtime, log, action.name)
                # If an agent repeats its last proposal, return that card. Preparing it again would stack the change on
                # itself.
                for top in (step.card for step in stacked[-1:] if reply and not request.needs):
                    if (top.proposal.action, top.proposal.args) == (action.name, args.as_json()):
                        return view_card(log, top.id)
        new = draft(unit.runtime, action, args, reason, context)
        if isinstance(new, Reading):
            return record_read(unit, action.name, request.args, args, new, reply.during if reply else None)
        if reply and action.may_read:
            evidence = reply.check_grounded(unit, action.name, args)
        return replace(new, evidence=evidence) if evidence else new

    def _record(
        self,
        requests: Sequence[Request],
        drafts: Mapping[int, Draft | CardView | Reading],
        needed: dict[str, CardView | Reading],
        plan: str | None,
        title: str,
        during: events.TurnRef | None,
        key: str | None,
    ) -> list[CardView | Reading]:
        """`drafts` are in running order, by their requests' indexes. The answer is in the requests' order,
        followed by the further cards of any job that is too large for one.
        """
        cards: dict[int, CardView | Reading] = {}
        further: list[CardView] = []
        # A new plan's id is drawn before the write, so that the store can look it up as the write begins.
        into = plan or random_id("p")
        self._unit.expect(into, *(new.card for new in drafts.values() if isinstance(new, Draft)))
        with self._unit.write() as log:
            if earlier := self._keys.earlier(log, key, requests):
                return [*earlier]
            is_taken = not plan and log.projections.get(PlanRow, into)
            builder = PlanBuilder(self._unit.runtime, log, None if is_taken else into, title, self._plans)
            for index, new in drafts.items():
                request = requests[index]
                made, its_key = self._keys.card_for(log, request) or new, request.key if key is None else key
                if isinstance(made, Draft) and during and not request.needs:
                    made = self._identical(log, made, plan) or made
                if isinstance(made, Draft):
                    with naming_card(index + 1, len(requests)):
                        digest, needs = self._keys.digest(its_key), pinned(log, request, needed)
                        add = partial(builder.add, label=f"card {index + 1}", key=digest, during=during, needs=needs)
                        made, *others = map(add, (made, *made.rest))
                        further += others
                elif isinstance(made, CardView):
                    self._keys.remember(log, made, its_key)
                if its_key is not None and isinstance(made, CardView) and (key is None or not _any_card(cards)):
                    self._keys.remember_request(log, made, its_key, [request] if key is None else requests)
                cards[index] = made
                needed |= {} if request.key is None else {request.key: made}
        return [*(cards[index] for index in sorted(cards)), *further]

    def _identical(self, log: LogView, new: Draft, plan: str | None) -> CardView | None:
        preview, args = new.prepared.preview, new.prepared.args.as_json()
        # The subjects must match too, because an earlier card whose target has since changed would only be refused.
        origin = self._unit.runtime.origin_for(new.prepared.owner)
        wanted = (args, new.prepared.owner, origin, preview.builds_on, preview.subjects, False)
        # A change set must be in this same plan, or this plan's later cards would not see its changes.
        rows = log.projections.cards(statuses=LIVE, actions=[new.action], plan=plan if preview.stacks else None)
        # An identical card has the same target, and came after the cards that it builds on. Rows show both.
        bases = filter(None, (log.projections.get(CardRow, base) for base in preview.builds_on))
        target, after = redact(preview.target), max((base.position for base in bases), default=0)
        for row in (row for row in rows if row.target == target and row.position > after):
            card = log.card(row.id, originals=True).at(log.now)
            old = card.proposal
            found = (old.args, old.owner, old.origin, old.preview.builds_on, old.preview.subjects, bool(old.needs))
            if card.status in LIVE and log.is_own(card) and old.folder == self._unit.runtime.folder and found == wanted:
                return view_card(log, row.id)
        return None


def _any_card(made: Mapping[int, CardView | Reading]) -> bool:
    return any(isinstance(each, CardView) for each in made.values())


def _sees_plan(catalogue: Catalogue, request: Request) -> bool:
    action = catalogue.actions.get(tool_name(request.action))
    return action is not None and action.sees_plan


@contextmanager
def naming_card(number: int, total: int) -> Generator[None]:
    try:
        yield
    except SaysoError as error:
        if total == 1:
            raise
        raise error.within(f"Card {number} of {total}") from error
