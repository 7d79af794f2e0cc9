"""From a request to a card. Proposing, editing and refreshing all come through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..core import events
from ..core.arguments import Arguments, check_plan_size, check_text
from ..core.card import OPEN, Card
from ..core.card_contents import Author, Preview, Requirement
from ..core.card_lines import Note
from ..core.errors import Refusal, refusing_os_errors
from ..core.host_policy import strictest
from ..core.path_policy import Policy
from ..core.token import Token
from ..core.wording import some
from ..core.work import Work
from ..log.card_views import view_card
from ..log.code import record_code
from ..log.journal import LogWriter, recorded_name
from ..log.new_ids import new_id
from ..log.runtime import Runtime
from ..log.view import LogView
from ..ports.rows import CardRow, PlanRow
from ..ports.tools import Action, Context, Layer, Prepared
from ..views.cards import CardView
from ..views.tools import Reading
from .stacking import OpenCard, PlanReader, footprint_of

_ONE_REVIEWER = Requirement()


@dataclass(frozen=True)
class Draft:
    card: str
    action: str
    prepared: Prepared[Work]
    reason: str
    token: Token
    bound_by: tuple[str, ...]
    evidence: tuple[int, ...] = ()
    rest: tuple["Draft", ...] = ()  # A job that is too large for one card goes on in these.

    @property
    def layers(self) -> list[Layer]:
        preview = self.prepared.preview
        return [Layer(self.card, preview.builds_on, self.prepared.work)] if preview.stacks else []


def parse(action: Action[Any, Any], given: Mapping[str, Any], policy: Policy | None = None) -> tuple[Arguments, str]:
    """Validate what was given for an action, and return its arguments and its reason. A policy makes them exact."""
    given = dict(given)
    reason = check_text("reason", given.pop("reason", None) or "")
    with refusing_os_errors():
        args = action.arguments.parse(action.name, given)
        args, *rest = args.made_exact(policy) if policy else [args]
    if rest:
        raise Refusal("too_large", "That matches more than one card can hold.", "Propose it afresh, as several cards.")
    return args, reason


def new_card_id(log: LogView) -> str:
    return new_id("c", lambda candidate: log.projections.get(CardRow, candidate))


def draft(
    runtime: Runtime, action: Action[Any, Any], args: Arguments, reason: str, context: Context
) -> Draft | Reading:
    with refusing_os_errors():
        prepared = action.prepare(args, context)
    if isinstance(prepared, Reading):
        return prepared
    token = Token.issue(runtime.journal.now(), runtime.token_seconds)
    return Draft(context.card, action.name, prepared, reason, token, action.bound_by)


class PlanBuilder:
    """Adds cards to a new or existing plan, within one write."""

    def __init__(
        self, runtime: Runtime, log: LogWriter, plan: str | None, title: str = "", reader: PlanReader | None = None
    ) -> None:
        self._runtime = runtime
        self.log = log
        self._policy = log.policy()
        self.id = plan or new_id("p", lambda candidate: log.projections.get(PlanRow, candidate))
        existing = log.projections.get(PlanRow, self.id)
        self._title = existing.title if existing else title
        rows = log.projections.cards(plan=self.id) if existing else []
        self._size = max((row.place for row in rows), default=0)
        self._statuses = {row.id: row.status for row in rows}
        own = (row for row in rows if row.status in OPEN and row.host in (runtime.host.name, runtime.name))
        # These are this host's open cards, in the order in which they were proposed.
        self._open = (reader or PlanReader(runtime.catalogue)).steps(log, own) if rows else []
        self._labels: dict[str, str] = {}

    def _unexpired(self) -> list[OpenCard]:
        return [step for step in self._open if step.row.status != "expired"]

    def _check_fits(self, card: str, preview: Preview) -> None:
        bases = {*preview.builds_on}
        if lost := [base for base in bases if self._statuses.get(base) not in (*OPEN, "done")]:
            message = f"Card {min(lost)}, which this builds on, was decided while it was being prepared."
            raise Refusal("base_not_run", message, "Propose it again.")
        # A card may overlap the change sets that it builds on, at any remove, and no others.
        for step in reversed(self._open):
            bases.update(step.card.preview.builds_on if step.row.id in bases else ())
        others = [step for step in self._unexpired() if step.row.id not in bases]
        footprint = footprint_of(card, preview) if others else None
        if footprint and (step := next((each for each in others if each.footprint.meets(footprint)), None)):
            path = next(change.path for change in preview.changes if step.footprint.owner_of(change.path))
            owner = self._labels.get(step.row.id) or f"card {step.row.id}"
            message = f"{path} overlaps what {owner} of this plan changes."
            raise Refusal("overlap", message, "Run or reject that card first, or leave this path out.")

    def add(self, new: Draft, label: str = "", at_least: Requirement = _ONE_REVIEWER, **fields: Any) -> CardView:
        """Record a draft as a card.

        `fields` go on its event unchanged, and `label` names the card if a later one overlaps it.
        """
        preview, actor = new.prepared.preview, self._runtime.journal.actor
        if "order" not in fields:
            self._size += 1
            check_plan_size(self._size)
        self._check_fits(new.card, preview)
        earlier = (step for step in self._unexpired() if step.row.place < fields.get("order", self._size))
        preview = _after_unforeseen(preview, [step.card for step in earlier if step.card.preview.unforeseen])
        defaults: dict[str, Any] = {
            "order": self._size,
            "proposed_by": actor,
            "authors": authors_with((), self._runtime),
            "reason_by": actor if new.reason else "",
            "folder": self._runtime.folder,
            "step_actions": new.bound_by,
            "evidence": new.evidence,
        }
        fields = defaults | fields
        fields["authors"] = tuple(dict.fromkeys((*fields["authors"], *new.prepared.authors)))
        args, owner = new.prepared.args.as_json(), new.prepared.owner
        rules = self._policy.requirement((new.action, *fields["step_actions"]), preview.risks, args, owner)
        # Sayso cannot see what the undo of a user's action does, so it takes no less than the action did.
        undone = [self._policy.requirement_of(self.log.card(each)) for each in new.prepared.undoes if owner]
        if new.prepared.code:
            record_code(self.log, new.prepared.code, self._runtime.code_on_record)
        self._title = self._title or preview.title
        event = events.CardProposed(
            card=new.card,
            plan=self.id,
            plan_title=self._title,
            action=new.action,
            args=args,
            withheld=new.prepared.args.withheld(),
            preview=preview,
            work=new.prepared.work.as_json(),
            token=new.token,
            origin=self._runtime.origin_for(owner),
            undoes=next(iter(new.prepared.undoes), None),
            also_undoes=new.prepared.undoes[1:],
            owner=owner,
            requires=strictest([rules, at_least, *undone]),
            reason=new.reason,
            **fields,
        )
        self.log.record(event)
        row = self.log.projections.get(CardRow, event.card)
        assert row
        self._open.append(OpenCard(row, Card(event, row.position, self.log.now.wall), self._runtime.catalogue))
        self._statuses[row.id], self._labels[row.id] = row.status, label
        return view_card(self.log, event.card)


def authors_with(earlier: tuple[Author, ...], runtime: Runtime) -> tuple[Author, ...]:
    """Add the current actor to a card's authors.

    An agent is left out, so `--not-own` never stops anyone from approving an agent's card.
    """
    if runtime.on_behalf_of is not None:
        return (*earlier, *runtime.on_behalf_of)
    author = Author(actor=recorded_name(runtime.journal.actor), key=runtime.journal.reviewer_key)
    return earlier if author.actor.startswith("agent:") or author in earlier else (*earlier, author)


def _after_unforeseen(preview: Preview, earlier: Sequence[Card]) -> Preview:
    """An edit depends only on its file, which is checked again. A rehearsal may have read any file of the folder."""
    if not (preview.stacks and earlier):
        return preview
    is_rehearsal = any(passage.kind == "command" for passage in preview.passages)
    for card in earlier if is_rehearsal else ():
        folders = [subject.name for subject in card.preview.subjects] or [""]
        if any(change.path.startswith(tuple(f"{folder}/" for folder in folders)) for change in preview.changes):
            message = f"This was rehearsed without what card {card.id} will change, so its result could be wrong."
            raise Refusal("base_not_run", message, "Propose it once that card has run, or without a rehearsal.")
    warning = f"It has not seen what {some([card.id for card in earlier])} will change"
    return preview.showing(cautions=[Note(text=f"{warning}. If it needs that, refresh it after the run")])
