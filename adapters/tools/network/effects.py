"""Adding and removing rules in Sayso's own nftables table. Each change is one transaction."""

from ....engine.core.card_contents import Ending, Outcome
from ....engine.ports.tools import Context
from ...system import nftables
from .rules import RuleChange, entries_of


def change_rules(change: RuleChange, context: Context) -> Ending:
    if change.block:
        script = nftables.blocking_script(change.rule)
    else:
        script = nftables.unblocking_script([each for each in entries_of(change.rule) if each.handle in change.handles])
    applied = nftables.nft(script=script)
    if applied.returncode:
        refusal = nftables.refusal_for(applied.stderr)
        return "failed", Outcome(code="failed", message=f"{refusal.message} No rule was changed.", hint=refusal.hint)
    return "done", Outcome(code="done", message=f"{'Blocked' if change.block else 'Unblocked'} {change.rule}.")
