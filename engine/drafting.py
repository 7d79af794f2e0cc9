"""From a request to a card. Proposing, editing and refreshing all come through here."""

from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .core import events
from .core.arguments import Arguments, check_text
from .core.card import LIVE, Card
from .core.comparison import Footprint
from .core.errors import Refusal
from .core.limits import MAX_CARDS_PER_PLAN
from .core.token import Token
from .journal import Entry
from .ports import Context, Prepared
from .projections.rows import CardRow, PlanRow
from .workbench import Workbench, new_id


@dataclass(frozen=True)
class Request:
    action: str
    args: Mapping[str, Any]  # may hold `reason`
    key: str | None = None


@dataclass(frozen=True)
class Draft:
    action: str
    prepared: Prepared
    reason: str
    token: Token


@contextmanager
def refusing_os_errors() -> Generator[None]:
    """What the system will not let Sayso look at is a refusal, not a crash."""
    try:
        yield
    except OSError as error:
        code = "permission_denied" if isinstance(error, PermissionError) else "unreadable"
        if isinstance(error, FileNotFoundError | NotADirectoryError):
            code = "file_not_found"
        place = f" {error.filename}" if isinstance(error.filename, str) else ""
        raise Refusal(
            code, f"Cannot inspect{place} ({error.strerror or error}).", "Check the path and its permissions."
        ) from error


def draft(bench: Workbench, request: Request, context: Context, vet: Callable[[Arguments], None] | None) -> Draft:
    action = bench.catalogue.action(request.action)
    given = dict(request.args)
    reason = check_text("reason", given.pop("reason", None) or "")
    with refusing_os_errors():
        args = action.arguments.parse(action.name, given)
        if vet:
            vet(args)
        prepared = action.prepare(args, context)
    return Draft(action.name, prepared, reason, Token.issue(bench.journal.clock(), bench.token_seconds))


class PlanUnderWay:
    """Adds cards to a new or existing plan, within one write."""

    def __init__(self, bench: Workbench, entry: Entry, plan: str | None, title: str = "") -> None:
        self._bench = bench
        self._entry = entry
        self.id = plan or new_id("p", lambda candidate: entry.projections.get(PlanRow, candidate))
        existing = entry.projections.get(PlanRow, self.id)
        self._title = existing.title if existing else title
        rows = entry.projections.cards(plan=self.id)
        self._size = max((row.place for row in rows), default=0)
        self._footprint = Footprint()
        for row in rows:
            if row.status in (*LIVE, "running"):
                changes = entry.card(row.id, originals=True).preview.changes
                self._footprint.add(f"card {row.id}", (change.path for change in changes))

    def add(self, new: Draft, label: str = "", **fields: Any) -> Card:
        """`fields` go on the event as they are. `label` is how a later overlap will name this card."""
        preview, actor = new.prepared.preview, self._bench.journal.actor
        if "order" not in fields:
            self._size += 1
            check_plan_size(self._size)
        paths = [change.path for change in preview.changes]
        for path in paths:
            if owner := self._footprint.owner_of(path):
                raise Refusal(
                    "overlap",
                    f"{path} overlaps what {owner} of this plan changes.",
                    "Run or reject that card first, or leave this path out.",
                )
        defaults: dict[str, Any] = {
            "card": unused_card_id(self._entry),
            "order": self._size,
            "proposed_by": actor,
            "reason_by": actor if new.reason else "",
        }
        self._title = self._title or preview.title
        event = events.CardProposed(
            plan=self.id,
            plan_title=self._title,
            action=new.action,
            args=new.prepared.args.as_json(),
            preview=preview,
            work=new.prepared.work,
            token=new.token,
            origin=self._bench.origin,
            reason=new.reason,
            **defaults | fields,
        )
        self._entry.record(event)
        self._footprint.add(label or f"card {event.card}", paths)
        return self._entry.current(event.card)


def unused_card_id(entry: Entry) -> str:
    return new_id("c", lambda candidate: entry.projections.get(CardRow, candidate))


def check_plan_size(cards: int) -> None:
    if cards > MAX_CARDS_PER_PLAN:
        raise Refusal(
            "too_large",
            f"That makes {cards:,} cards in one plan; the limit is {MAX_CARDS_PER_PLAN}.",
            "Split it into several plans.",
        )
