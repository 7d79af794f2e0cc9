"""What an agent's and a service's facades share: the tools, and the cards of their own plans with secrets redacted."""

from ..core.errors import BadInput
from ..core.ids import could_be_id
from ..log.card_views import view_attention, view_page, view_plan
from ..log.runtime import Runtime
from ..ports.rows import PlanRow
from ..propose.relay import offered_tools
from ..propose.turns import AgentHandle, for_an_agent
from ..views.cards import CardPage, CardView, PlanCards
from ..views.history import CardFilter
from ..views.tools import OfferedTool


class OwnCards:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = for_an_agent(runtime)
        self._actor = runtime.journal.actor
        handle = AgentHandle(runtime, self._actor)
        self.tools, self._card = handle.tools, handle.card
        # The caller may see these cards of other proposers, because each was returned to it as identical to its own
        # proposal.
        self._given: set[str] = set()

    def card(self, card_id: str) -> CardView:
        card = self._card(card_id)
        self._given.update([card.id] if card.supersedes in self._given else ())
        if card.id not in self._given and not self._is_own(card.plan):
            raise BadInput("unknown_id", f"There is no card {card_id!r}.", "Give its whole id.")
        return card

    def offered_tools(self) -> list[OfferedTool]:
        return offered_tools(self._runtime)

    def page(self, wanted: CardFilter) -> CardPage:
        """A page of cards, from the caller's own plans only."""
        self._own_plan(wanted.plan)
        with self._runtime.journal.read() as log:
            return view_page(log, wanted._replace(plans_by=self._actor))

    def attention(self) -> list[CardView]:
        with self._runtime.journal.read() as log:
            cards = view_attention(log)
        return [card for card in cards if self._is_own(card.plan)]

    def plan(self, plan: str) -> PlanCards:
        self._own_plan(plan)
        with self._runtime.journal.read() as log:
            return view_plan(log, plan)

    def _is_own(self, plan: str) -> bool:
        with self._runtime.journal.read() as log:
            row = log.projections.get(PlanRow, plan) if could_be_id(plan) else None
        return row is not None and row.proposed_by == self._actor

    def _own_plan(self, plan: str | None) -> str | None:
        if plan is not None and not self._is_own(plan):
            raise BadInput("unknown_id", f"You have no plan {plan[:100]!r}.", "Give its whole id, or leave it out.")
        return plan
