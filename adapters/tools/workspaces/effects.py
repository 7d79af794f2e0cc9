"""Carrying out `allow_host` and `extend_budget`."""

from ....engine.core.card_contents import Ending, Outcome
from ....engine.ports.tools import Context
from .budget import BudgetGrant
from .hosts import HostGrant


def allow_host(work: HostGrant, context: Context) -> Ending:
    """The card's being done is the whole effect, because the proxy asks the log which hosts are allowed."""
    return "done", Outcome(code="done", message=f"Workspace {work.workspace} may reach {work.host}.")


def extend_budget(work: BudgetGrant, context: Context) -> Ending:
    """The run that waits for the card goes on once that is done."""
    return "done", Outcome(code="done", message=f"Workspace {work.workspace} may spend ${work.dollars:,.2f} more.")
