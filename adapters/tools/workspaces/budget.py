"""Preparing `extend_budget`, which only Sayso proposes."""

from pydantic import Field

from ....engine.core.card_contents import Preview
from ....engine.core.errors import Refusal
from ....engine.core.values import Figures
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Prepared, Probe
from .applying import WorkspaceArgs


class BudgetArgs(WorkspaceArgs):
    spent: float = Field(ge=0, allow_inf_nan=False, description="What this run has spent, in dollars.")
    dollars: float = Field(gt=0, allow_inf_nan=False, description="How much more it may spend.")


class BudgetGrant(Work):
    kind = "budget_grant"

    workspace: str
    dollars: float


def prepare_budget(args: BudgetArgs, context: Context) -> Prepared[BudgetGrant]:
    if not (history := context.history_of(args.workspace)).is_unfinished:
        raise Refusal("unsupported", f"Nothing is running in workspace {args.workspace}.", "Give wrap --budget.")
    preview = Preview(
        title=f"Let {history.program} spend ${args.dollars:,.2f} more",
        target=f"workspace {args.workspace}",
        impact=f"it has spent ${args.spent:,.2f} in this run. Rejecting this stops it, and keeps its work",
        undoable=False,
        undo="what is spent cannot be taken back",
        figures={"spent_dollars": args.spent, "more_dollars": args.dollars},
        risks=("spend",),
    )
    return Prepared(args, preview, BudgetGrant(workspace=args.workspace, dollars=args.dollars))


class BudgetProbe(Probe[BudgetGrant]):
    def revalidate(self, work: BudgetGrant, context: Context) -> Figures:
        return {}
