"""The facade for a person. It can do everything, approving and running included."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ..audit import recovery, retention
from ..audit.erase import erase
from ..audit.trashed import trashed
from ..audit.verify import Source
from ..core import decisions, events
from ..core.arguments import Request
from ..core.card import REPLACEABLE, Card, OpenRequest
from ..core.card_contents import Comment
from ..core.conditions import Condition
from ..core.errors import BadInput, Refusal
from ..core.host_policy import HostPolicy
from ..core.ids import is_plan, turn_lock
from ..core.next_step import suggest
from ..core.path_policy import is_within
from ..core.redaction import redact
from ..core.workspace import APPLY
from ..decide import combining, folders, late_approval, names, review, rules, undoing
from ..log.journal import recorded_name
from ..log.runtime import Runtime
from ..log.signing import Signer
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.copies import Copies
from ..ports.files import Files
from ..ports.host import Progress
from ..ports.store import ScratchProjections
from ..propose import relay
from ..propose.stacking import PlanReader
from ..run import executor, worker
from ..run.expiry import catch_up, caught_up
from ..run.heartbeats import record_heartbeat
from ..views.audit import Acceptance, Erasure, Verification
from ..views.cards import Attempted, CardView, Errand, Handled, RunReport
from ..views.files import ChangedPath, ChangedPaths, CommitChanges, Pruned, SnapshotList, Trash
from ..views.policy import PolicyView
from ..views.tools import OfferedTool, Reading, Tools, ToolView
from ..views.turns import TurnRecord
from .agent import AgentHandle, Session
from .observer import Observer
from .proofs import Notary, Proofs
from .schedules import Schedules
from .service import Service
from .workspaces import Workspaces


class Operator(Observer):
    def __init__(
        self,
        runtime: Runtime,
        scratch: ScratchProjections,
        files: Files,
        copies: Copies,
        notary: Notary,
    ) -> None:
        super().__init__(runtime.journal, scratch, runtime.progress)
        self.host_name = runtime.name
        self._runtime = runtime
        self._files = files
        self._copies = copies
        self._notary = notary
        self._plans = PlanReader(runtime.catalogue)
        self.workspaces = Workspaces(runtime, files, copies)
        self.schedules = Schedules(runtime)
        self.proofs = Proofs(runtime.journal, notary, runtime.progress)

    def acting_as(self, actor: str, signer: Signer | None = None, until: int | None = None) -> "Operator":
        """The same operator under another name, for a front end that has established who is calling.

        `until` is when that caller's token expires.
        """
        return self._with(replace(self._runtime.acting_as(actor, signer), token_until=until))

    def _with(self, runtime: Runtime) -> "Operator":
        return Operator(runtime, self._scratch, self._files, self._copies, self._notary)

    def session(self, actor: str, tools: Collection[str] | None = None) -> Session:
        """A facade for an agent whose loop runs elsewhere. It can be limited to some tools."""
        return Session(self._runtime.acting_as_program(actor).limited_to(tools))

    def service(self, actor: str, tools: Collection[str] | None = None) -> Service:
        """A facade for a program that proposes, and runs what has been approved."""
        return Service(self._runtime.acting_as_program(actor).limited_to(tools))

    def agent(self, name: str, progress: Progress | None = None) -> AgentHandle:
        """A handle for Sayso's own loop, to take turns that this person asks for."""
        runtime = replace(self._runtime, progress=progress or self._progress)
        return AgentHandle(runtime.acting_as_program(f"agent:{name}"), self.actor)

    def without_secrets(self) -> "Operator":
        """The same operator, for someone who may see cards and their diffs only redacted."""
        return self._with(replace(self._runtime, journal=replace(self._journal, originals=False)))

    def is_turn_running(self, turn: TurnRecord) -> bool:
        """Whether any process of this host is taking that turn."""
        if turn.outcome != "unfinished":
            return False
        with self._runtime.host.try_lock(turn_lock(turn.conversation, turn.number)) as is_free:
            return not is_free

    def _unit(self) -> UnitOfWork:
        return UnitOfWork(self._runtime)

    def tools(self) -> Tools:
        return Tools(tools=self._runtime.catalogue.views(for_a_person=True), allowed=self.allowed_folders())

    def action(self, name: str) -> ToolView:
        found = self._runtime.catalogue.action(name)
        return next(tool for tool in self.tools().tools if tool.name == found.name)

    def read(self, tool: str, args: Mapping[str, Any], plan: str | None = None) -> Reading:
        return relay.read_anywhere(self._unit(), tool, args, plan)

    def propose(
        self, requests: Sequence[Request], *, plan: str | None = None, title: str = "", key: str | None = None
    ) -> list[CardView | Reading]:
        """A card for every request, or no card at all. A command that changed nothing gives a reading instead."""
        return relay.propose_anywhere(self._unit(), requests, plan, title, key, plans=self._plans)

    def approve(self, card: str, *, note: str = "", confirm: str | None = None) -> CardView:
        return review.approve(self._unit(), card, note, confirm)

    def approve_refreshed(self, card: str, *, note: str = "", confirm: str | None = None) -> Attempted:
        """Prepare a card again, and approve the new one if nothing differs. Either way, it is the first card."""
        return late_approval.approve_refreshed(self._unit(), card, note, confirm)

    def resolve(self, card: str, status: str, note: str) -> CardView:
        return review.resolve(self._unit(), card, status, note)

    def reject(
        self, card: str, *, reason: str = "", comments: Sequence[Comment] = (), sends_back: bool = False
    ) -> list[CardView]:
        """Return the card, followed by the cards that built on it. So do `edit` and `refresh`, for the new card."""
        whole = [each.model_copy(update={"path": self._files.link_and_target(each.path)[0]}) for each in comments]
        return review.reject(self._unit(), card, reason, whole, sends_back=sends_back)

    def check_editable(self, card: str) -> None:
        """Refuse a card that could not be edited, so that a front end need not ask for changes in vain."""
        with self._journal.read() as log:
            decisions.require_replaceable(log.card(log.card_id(card)).at(log.now))

    def edit(self, card: str, changes: Mapping[str, Any]) -> list[CardView]:
        return review.prepare_again(self._unit(), card, "edit", changes)

    def refresh(self, card: str) -> list[CardView]:
        return review.prepare_again(self._unit(), card, "refresh", {})

    def refresh_plan(self, plan: str) -> Attempted:
        return review.refresh_plan(self._unit(), plan)

    def combine(
        self, plan: str, exclude: Sequence[str] = (), include: Sequence[str] = (), **choice: object
    ) -> list[CardView]:
        """Make one card of a plan's waiting change sets. It is followed by the other cards that built on them."""
        return combining.combine(self._unit(), plan, {"exclude": [*exclude], "include": [*include], **choice})

    def undo(
        self,
        card: str,
        reason: str = "",
        paths: Sequence[str] = (),
        exclude: Sequence[str] = (),
        *,
        reuses: bool = False,
    ) -> CardView:
        """Propose taking a card back: all of it, or what it did to some paths, or all but some.

        With `reuses`, a live card that would do the same is returned in place of a new one.
        """
        waiting = review.same_undo(self._unit(), card, paths, exclude) if reuses else None
        return waiting or review.undo(self._unit(), card, reason, paths, exclude)

    def undo_plan(self, plan: str, reason: str = "") -> Attempted:
        return undoing.undo_plan(self._unit(), plan, reason)

    def run(self, plan_or_card: str, *, keep_going: bool = False, in_plan: bool = False) -> RunReport:
        report = executor.run(self._unit(), plan_or_card, keep_going=keep_going, in_plan=in_plan)
        for card in report.cards:
            if card.id in report.ran and card.action == APPLY and card.status == "done":
                self.workspaces.refresh_cards_beside(card)
        self.prune_if_due()
        return report

    def changed_paths(self, plan_or_card: str, under: str | None = None, since: str | None = None) -> ChangedPaths:
        """The paths that a card changes, or a plan's net change: all of them, or those at or under one path.

        With `since`, they are those that it leaves otherwise than that card would have.
        """
        catalogue = self._runtime.catalogue
        with replace(self._journal, originals=True).read() as log:
            found = log.any_id(plan_or_card)
            cards = _counting_towards(log, found) if is_plan(found) else [log.card(found)]
            earlier = [] if since is None else [log.card(log.card_id(since))]
        for card in (*cards, *earlier):
            decisions.require_original(card)
        if earlier:
            if len(cards) != 1 or not all(each.preview.stacks for each in (*cards, *earlier)):
                raise BadInput(
                    "bad_argument", "Only two cards that change files can be compared.", "Give two of those."
                )
            paths = catalogue.combiner.between(earlier[0], cards[0])
        elif len(cards) != 1:
            paths = catalogue.combiner.changed_paths(cards)
        elif (handler := catalogue.handler_for(cards[0])) and handler.changed_paths:
            paths = handler.changed_paths(cards[0], handler.work.from_json(cards[0].proposal.work))
        else:
            paths = list[ChangedPath]()
        folder = self._files.spellings(under)[0] if under else None
        if not (paths := [each for each in paths if folder is None or is_within(each.path, folder)]) and not earlier:
            message = f"{'Plan' if is_plan(found) else 'Card'} {found} has no change set"
            raise BadInput(
                "bad_argument", f"{message}{f' for {under}' if under else ''}.", suggest("See", "show", found)
            )
        return ChangedPaths.of(found, paths, folder, shows_secrets=self._journal.originals)

    def commits(self, card: str) -> list[CommitChanges]:
        """Each commit that a card adds, oldest first, with its message and its own changes."""
        with replace(self._journal, originals=True).read() as log:
            decisions.require_original(found := log.card(log.card_id(card)))
        commits = self._runtime.catalogue.combiner.commits(found) if found.preview.stacks else ()
        clean = str if self._journal.originals else redact
        return [
            CommitChanges(name, clean(message), ChangedPaths(found.id, paths, self._journal.originals))
            for name, message, paths in commits
        ]

    def trash(self, newest: int, before: int | None = None, proposed_by: str | None = None) -> Trash:
        """What the newest cards that put anything in the Trash put there."""
        # What a card had trashed when it was killed is known only once that is on record.
        with self._journal.read() as log:
            may_have_died = bool(log.projections.cards(statuses=["running"]))
        if may_have_died:
            self.catch_up()
        return trashed(self._runtime, self._files, newest, before, proposed_by)

    def trash_bytes(self) -> int:
        """The size of the Trashes that the allowed folders use, whoever filled them."""
        return self._files.trash_bytes(self.allowed_folders())

    def _tool_names(self) -> Collection[str]:
        catalogue = self._runtime.catalogue
        return {*catalogue.reads, *catalogue.actions, *catalogue.for_people, catalogue.combiner.action.name}

    def allow(self, folder: str) -> None:
        folders.allow(self._unit(), self._files, folder)

    def disallow(self, folder: str) -> None:
        folders.disallow(self._unit(), self._files, folder)

    def expose(self, file: str) -> None:
        folders.expose(self._unit(), self._files, file)

    def hide(self, file: str) -> None:
        folders.hide(self._unit(), self._files, file)

    def allow_host(self, host: str, token_from: str | None = None) -> PolicyView:
        return self._change_policy(partial(rules.allow_host, host, token_from))

    def disallow_host(self, host: str) -> PolicyView:
        return self._change_policy(partial(rules.remove_host, host))

    def policy(self) -> PolicyView:
        with self._journal.read() as log:
            return rules.view_policy(log, self._runtime)

    def add_rule(
        self,
        action: str | None,
        risk: str | None,
        everything: bool,
        reviewers: int,
        not_own: bool,
        *,
        when: str | None = None,
        named: Sequence[str] = (),
        elsewhere: bool = False,
    ) -> PolicyView:
        """`elsewhere` says that the action or the risk is another program's, and so cannot be checked here."""
        subject, condition = rules.subject_of(action, risk, everything), _condition(when)
        wanted = rules.requirement_of(reviewers, not_own, named)
        if not elsewhere:
            with self._journal.read() as log:
                rules.check_binds(subject, condition, log, self._runtime.catalogue)
        return self._change_policy(partial(rules.require, subject, condition, wanted))

    def drop_rule(self, action: str | None, risk: str | None, everything: bool, when: str | None = None) -> PolicyView:
        return self._change_policy(partial(rules.drop, rules.subject_of(action, risk, everything), _condition(when)))

    def trust(self, name: str, key: str, *, for_people: bool = False) -> PolicyView:
        return self._change_policy(partial(rules.trust, name, key, for_people))

    def vouch_for_people(self) -> None:
        """Have this host's own cards accept the people who sign in at its server."""
        key = self._journal.reviewer_key
        if key and not any(each.key == key and each.for_people for each in self.policy().keys):
            self.trust(
                next((each.name for each in self.policy().keys if each.key == key), self.host_name),
                key,
                for_people=True,
            )

    def take_over_names(self) -> list[str]:
        if not self.is_shared:
            raise BadInput("bad_usage", "Only on a shared database does a name belong to a key.", "Set database_url.")
        return names.take_over_names(self._unit())

    def distrust(self, name_or_key: str) -> PolicyView:
        return self._change_policy(partial(rules.distrust, name_or_key))

    def _change_policy(self, decide: Callable[[HostPolicy, str], list[events.Event]]) -> PolicyView:
        with caught_up(unit := self._unit(), unit.write) as log:
            for event in decide(log.policy(), self.host_name):
                log.append(events.POLICY_STREAM, event)
        with unit.read() as log:
            return rules.view_policy(log, self._runtime)

    def record_token_created(self, name: str, role: str) -> None:
        with self._journal.write() as log:
            log.append(events.ACCESS_STREAM, events.TokenCreated(name=name, role=role))

    def record_token_revoked(self, name: str, actor: str | None) -> None:
        """Given the token's actor, this also withdraws their approvals of the cards that have not run."""
        with self._journal.write() as log:
            if reviewer := actor and recorded_name(actor):
                review.withdraw_approvals(log, reviewer)
            log.append(events.ACCESS_STREAM, events.TokenRevoked(name=name, withdraws=reviewer))

    def snapshots(self) -> SnapshotList:
        return retention.list_snapshots(self._journal, self._runtime.snapshots)

    def prune(self, before: int | None = None) -> Pruned:
        return retention.prune(self._runtime, before)

    def prune_if_due(self) -> None:
        retention.prune_if_due(self._runtime)

    def erase(self, card: str | None = None, before: int | None = None, *, dry_run: bool = False) -> Erasure:
        if not dry_run:
            self.catch_up()
        return erase(self._unit(), card, before, dry_run=dry_run)

    def repair(self) -> None:
        """Replace the stored projections with ones rebuilt from the events."""
        recovery.repair(self._journal, self._progress)

    def accept_restored_log(self) -> Acceptance:
        return recovery.accept(self._journal, self._progress)

    def import_log(self, source: Source) -> Verification:
        return recovery.import_log(self._journal, source, self._progress)

    def catch_up(self) -> None:
        """Record the expiries that are due, and the claims whose runner has died."""
        catch_up(self._unit())

    def record_heartbeat(self) -> None:
        record_heartbeat(self._journal, self.host_name)

    def offer_tools(self) -> None:
        relay.offer_tools(self._runtime)

    def offered_tools(self) -> list[OfferedTool]:
        return relay.offered_tools(self._runtime)

    def calls(self) -> relay.Calls:
        return relay.Calls(self._runtime)

    def errands(self, *, runs_on_approval: bool = False) -> list[Errand]:
        return worker.errands(self._runtime, runs_on_approval=runs_on_approval)

    def pick_up(self, card: str, *, runs: bool, runs_on_approval: bool = False) -> Handled | None:
        return worker.pick_up(self._runtime, card, self._answer, runs=runs, runs_on_approval=runs_on_approval)

    def answer_requests(self, plan: str | None = None, *, runs: bool = True) -> Iterator[Handled]:
        """Answer what other processes have asked of this one, a request at a time as the result is iterated."""
        for errand in self.errands():
            if plan in (None, errand.plan) and (runs or not errand.runs):
                yield from filter(None, (self.pick_up(card, runs=errand.runs) for card in errand.cards))

    def _answer(self, card: Card, request: OpenRequest) -> str | None:
        if request.kind != "run":
            return review.answer_change(self._runtime, card, request).id
        if error := self.run(card.id, in_plan=request.in_plan).error:
            raise error
        return None


def check_names(runtime: Runtime) -> None:
    # A damaged log must still open, to be examined and accepted. Nothing can be written to it until then.
    try:
        names.check_names(UnitOfWork(runtime))
    except Refusal as refusal:
        if refusal.code != "log_tampered":
            raise


def _condition(written: str | None) -> Condition | None:
    return None if written is None else Condition.parse(written)


def _counting_towards(log: LogView, plan: str) -> list[Card]:
    """The cards that make up a plan's net change: those that have changed files, and the change sets that may yet."""
    cards = [card for card in log.plan(plan) if card.preview.stacks or card.preview.unforeseen]
    done = sorted((card for card in cards if card.status == "done"), key=lambda card: card.changed_at)
    return [*done, *(card for card in cards if card.preview.stacks and card.status in (*REPLACEABLE, "running"))]
