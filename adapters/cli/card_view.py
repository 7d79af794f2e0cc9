"""A card, as a person meets it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...engine.core.card import LIVE, Card
from ...engine.core.card_contents import Passage, Requirement
from ...engine.core.decisions import ASK_ANOTHER
from ...engine.core.token import Moment
from ...engine.core.wording import before_and_after
from .output import Part, say

if TYPE_CHECKING:
    from ...engine.run.executor import RunReport

BODY = " " * 4
QUOTED = f"{BODY}│ "
_MOST_DIFF_LINES = 120
_MOST_OUTPUT_LINES = 40
_MOST_ITEMS = 20
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "(": "dim"}
_CHANGE_STYLES = {"added": "green", "modified": "yellow", "deleted": "red"}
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
    "failing": "red",
    "silent": "red",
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
    host = f" on {card.proposal.origin.host}" if card.host_key else ""
    say((f"{card.id}  {card.preview.title}{host}", "bold"), " · ", styled(card.status), successor, expiry)


def change_line(line: str) -> Part:
    return line, _CHANGE_STYLES.get(line.partition(" ")[0], "")


def show_diff(lines: Sequence[str], margin: str = QUOTED) -> None:
    for line in lines:
        say((line.replace("\t", "⇥   "), _DIFF_STYLES.get(line[:1], "")), margin=margin)


def _show_passages(passages: Sequence[Passage], card_id: str) -> None:
    room, left_out = _MOST_DIFF_LINES, 0
    for passage in passages:
        lines = passage.text.removesuffix("\n").split("\n")
        if passage.kind == "diff":
            if room > 0:
                say((passage.title, "bold"), margin=BODY)
                show_diff(lines[:room])
            left_out, room = left_out + len(lines[max(0, room) :]), room - len(lines)
            continue
        say(
            (f"In {passage.title}:" if passage.kind == "command" else f"{passage.kind.capitalize()}:", "dim"),
            margin=BODY,
        )
        if passage.kind == "output" and len(lines) > _MOST_OUTPUT_LINES:
            cut = f"{len(lines) - _MOST_OUTPUT_LINES:,} earlier lines are in: sayso show {card_id} --json"
            say((cut, "dim"), margin=BODY)
            lines = lines[-_MOST_OUTPUT_LINES:]
        for line in lines:
            say((line.expandtabs(4), "bold" if passage.kind == "command" else ""), margin=QUOTED)
    if left_out:
        say((f"{left_out:,} more lines of diff: sayso diff {card_id}", "yellow"), margin=BODY)


def show_card(card: Card, now: Moment) -> None:
    proposal, preview = card.proposal, card.preview
    _heading(card, now)
    # Diffs come before the summary and the warnings, which they would otherwise scroll away.
    _show_passages(preview.passages, card.id)
    for step in preview.steps or (preview.target,):
        say(change_line(step) if preview.stacks else step, margin=BODY)
    say(
        f"{preview.impact} · ",
        (f"undone by {card.undone_by}", "yellow") if card.undone_by else preview.undo,
        margin=BODY,
    )
    if preview.risks:
        say(("Risks: ", "dim"), (", ".join(preview.risks).replace("_", " "), "bold yellow"), margin=BODY)
    if preview.builds_on:
        say(("Builds on: ", "dim"), ", ".join(preview.builds_on), margin=BODY)
    if card.dropped:
        say(card.dropped, margin=BODY)
    for warning in preview.warnings:
        say((f"! {warning}", "yellow"), margin=BODY)
    # After the steps, which can be long enough to scroll anything above them away.
    for difference in proposal.differences:
        loud = (f"!! NOT THE SAME TARGET: {difference.message}", "bold reverse red")
        say(loud if difference.replaced else (f"! {difference.message}", "yellow"), margin=BODY)
    if preview.confirm and card.status == "pending":
        say((f"! To approve it you must type: {preview.confirm}", "yellow"), margin=BODY)
    if card.redacted:
        say(("! Parts of this card are redacted or erased.", "yellow"), margin=BODY)
    if proposal.requires != Requirement() or len(card.approvals) > 1:
        so_far = ", ".join(each.by for each in card.approvals) or "nobody yet"
        say(("Needs ", "dim"), f"{proposal.requires} · approved by {so_far}", margin=BODY)
    if card.is_unverified:
        say(("!! Its host does not accept these approvals, and will not run it.", "bold reverse red"), margin=BODY)
    _warn_of_silence(card)
    if proposal.owner and card.status in LIVE:
        say(("Runs in ", "dim"), proposal.owner, " · asked to run" if card.awaits_run else "", margin=BODY)
    replaces = f" · replaces {proposal.supersedes}" if proposal.supersedes else ""
    decided = f" · decided by {card.decided_by}" if card.decided_by else ""
    say((f"plan {card.plan} · proposed by {proposal.proposed_by}{replaces}{decided}", "dim"), margin=BODY)
    for speaker, words in ((proposal.reason_by, proposal.reason), (card.decided_by, card.note)):
        if words:
            say((f"{speaker} says: ", "dim"), (f'"{words}"', "italic"), margin=QUOTED)
    _show_outcome(card, every_item=True)


def _warn_of_silence(card: Card) -> None:
    if card.host_is_silent:
        say((f"! No worker on {card.proposal.origin.host} is answering. See: sayso hosts", "yellow"), margin=BODY)


def _show_outcome(card: Card, *, every_item: bool) -> None:
    if not (outcome := card.outcome):
        return
    _show_passages(outcome.passages, card.id)
    say(("Outcome: ", "bold"), outcome.message, margin=BODY)
    for warning in outcome.warnings:
        say((f"! {warning}", "yellow"), margin=BODY)
    # A change set's paths are on the card already, so only those with news are listed again.
    is_listed = card.preview.stacks
    items = [each for each in outcome.items if each.status != "done" or (every_item and (each.detail or not is_listed))]
    if card.status != "done" and not is_listed:
        items = list(outcome.items)
    most = _MOST_ITEMS if card.preview.passages or is_listed else len(items)
    for item in sorted(items, key=lambda each: is_listed and each.status != "failed")[:most]:
        say(styled(item.status), f" {item.path}: {item.message}", margin=BODY + "  ")
    if len(items) > most:
        say((f"and {len(items) - most:,} more: sayso show {card.id} --json", "dim"), margin=BODY + "  ")
    if figures := before_and_after(outcome.before, outcome.after):
        say((figures, "dim"), margin=BODY)


def show_cards(cards: Sequence[Card], now: Moment) -> None:
    for number, card in enumerate(cards):
        if number:
            say()
        show_card(card, now)


def show_run(report: "RunReport", now: Moment, *, offer_undo: bool = True) -> None:
    for card in report.cards:
        if card.id in report.ran or card.status in (*LIVE, "expired"):
            _heading(card, now)
            say(card.preview.target, margin=BODY)
            _show_outcome(card, every_item=False)
            if card.id in report.requested and not card.outcome:
                say(f"Requested, and not run here: {report.requested[card.id]} must pick it up.", margin=BODY)
                _warn_of_silence(card)
            items = card.outcome.items if card.outcome else ()
            has_acted = any(item.status == "done" for item in items) if items else card.status == "done"
            if offer_undo and has_acted and card.preview.undoable:
                say((f"To take it back: sayso undo {card.id}", "dim"), margin=BODY)


def show_next_step(cards: Sequence[Card], actor: str = "") -> None:
    pending = [card for card in cards if card.status == "pending"]
    if waiting := [card for card in pending if not card.waits_for_others_than(actor)]:
        plans = {card.plan for card in waiting}
        command = f"sayso review {plans.pop()}" if len(plans) == 1 else "sayso review"
        say()
        say(f"Nothing changes until you approve and run it. Next: {command}")
    elif pending:
        say()
        say(f"It waits for someone else's approval. {ASK_ANOTHER}")
