"""A card, as a person meets it."""

import math
from collections.abc import Sequence

from ...engine.core.card import LIVE, Card
from ...engine.core.token import Moment
from ...engine.core.wording import before_and_after
from ...engine.executor import RunReport
from .output import Part, say

BODY = " " * 4
QUOTED = f"{BODY}│ "
_STYLES = {
    "pending": "yellow",
    "awaiting_review": "yellow",
    "approved": "cyan",
    "ready": "cyan",
    "running": "cyan",
    "done": "green",
    "failed": "bold red",
    "refused": "red",
    "unknown": "bold red",
    "expired": "magenta",
    "ok": "green",
    "error": "red",
    "high": "bold red",
    "medium": "yellow",
}


def styled(status: str) -> Part:
    return status, _STYLES.get(status, "")


def time_left(card: Card, now: Moment) -> str:
    minutes, seconds = divmod(math.ceil(card.proposal.token.seconds_left(now)), 60)
    return f"{minutes}:{seconds:02}"


def _heading(card: Card, now: Moment) -> None:
    expiry = f" · expires in {time_left(card, now)}" if card.status in LIVE else ""
    successor = f" by {card.successor}" if card.successor else ""
    say((f"{card.id}  {card.preview.title}", "bold"), " · ", styled(card.status), successor, expiry)


def show_card(card: Card, now: Moment) -> None:
    proposal, preview = card.proposal, card.preview
    _heading(card, now)
    for step in preview.steps or (preview.target,):
        say(step, margin=BODY)
    say(f"{preview.impact} · {preview.undo}", margin=BODY)
    for warning in preview.warnings:
        say((f"! {warning}", "yellow"), margin=BODY)
    # After the steps, which can be long enough to scroll anything above them away.
    for difference in proposal.differences:
        loud = (f"!! NOT THE SAME TARGET: {difference.message}", "bold reverse red")
        say(loud if difference.replaced else (f"! {difference.message}", "yellow"), margin=BODY)
    if preview.confirm and card.status == "pending":
        say((f"! To approve it you must type: {preview.confirm}", "yellow"), margin=BODY)
    if card.redacted:
        say(("! A secret on this card is shown redacted.", "yellow"), margin=BODY)
    replaces = f" · replaces {proposal.supersedes}" if proposal.supersedes else ""
    decided = f" · decided by {card.decided_by}" if card.decided_by else ""
    say((f"plan {card.plan} · proposed by {proposal.proposed_by}{replaces}{decided}", "dim"), margin=BODY)
    for speaker, words in ((proposal.reason_by, proposal.reason), (card.decided_by, card.note)):
        if words:
            say((f"{speaker} says: ", "dim"), (f'"{words}"', "italic"), margin=QUOTED)
    _show_outcome(card, every_item=True)


def _show_outcome(card: Card, *, every_item: bool) -> None:
    if not (outcome := card.outcome):
        return
    say(("Outcome: ", "bold"), outcome.message, margin=BODY)
    for item in outcome.items:
        if every_item or card.status != "done":
            say(styled(item.status), f" {item.path}: {item.message}", margin=BODY + "  ")
    if figures := before_and_after(outcome.before, outcome.after):
        say((figures, "dim"), margin=BODY)


def show_cards(cards: Sequence[Card], now: Moment) -> None:
    for number, card in enumerate(cards):
        if number:
            say()
        show_card(card, now)


def show_run(report: RunReport, now: Moment, *, offer_undo: bool = True) -> None:
    for card in report.cards:
        if card.id in report.ran or card.status in (*LIVE, "expired"):
            _heading(card, now)
            say(card.preview.target, margin=BODY)
            _show_outcome(card, every_item=False)
            moved = card.outcome and any(item.status == "done" for item in card.outcome.items)
            if offer_undo and moved and card.preview.undoable:
                say((f"To take it back: sayso undo {card.id}", "dim"), margin=BODY)


def show_next_step(cards: Sequence[Card]) -> None:
    if waiting := [card for card in cards if card.status == "pending"]:
        plans = {card.plan for card in waiting}
        command = f"sayso review {plans.pop()}" if len(plans) == 1 else "sayso review"
        say()
        say(f"Nothing changes until you approve and run it. Next: {command}")
