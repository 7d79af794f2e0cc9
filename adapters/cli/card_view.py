"""Showing a card in the terminal."""

import math
from collections.abc import Sequence

from ...engine.core.card import LIVE, REPLACEABLE
from ...engine.core.card_contents import Comment, Passage, Requirement
from ...engine.core.card_lines import ChangeKind, FileStep, Note
from ...engine.core.next_step import ASK_ANOTHER
from ...engine.core.token import Moment
from ...engine.core.wording import before_and_after, counted, relative
from ...engine.views.cards import CardView, RunReport
from ...engine.views.files import ChangedPaths, CommitChanges, PathDiff
from ...engine.views.hunks import Hunk
from .output import Part, say

BODY = " " * 4
QUOTED = f"{BODY}│ "
_MOST_DIFF_LINES = 120
_MOST_OUTPUT_LINES = 40
_MOST_ITEMS = 20
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "(": "dim"}
CHANGE_STYLES: dict[ChangeKind, str] = {"added": "green", "modified": "yellow", "deleted": "red"}
_STYLES = {
    "pending": "yellow",
    "awaiting_review": "yellow",
    "approved": "cyan",
    "unapplied": "yellow",
    "ready": "cyan",
    "running": "cyan",
    "undoing": "cyan",
    "done": "green",
    "failed": "bold red",
    "refused": "red",
    "unknown": "bold red",
    "expired": "magenta",
    "ok": "green",
    "error": "red",
    "failing": "red",
    "gone": "red",
    "paused": "yellow",
    "silent": "red",
    "high": "bold red",
    "medium": "yellow",
}


def styled(status: str) -> Part:
    return status, _STYLES.get(status, "")


def time_left(card: CardView, now: Moment) -> str:
    minutes, seconds = divmod(math.ceil(card.token.seconds_left(now)), 60)
    return f"{minutes}:{seconds:02}"


def show_heading(card: CardView, now: Moment) -> None:
    expiry = f" · expires in {time_left(card, now)}" if card.status in LIVE else ""
    successor = f" by {card.superseded_by}" if card.superseded_by else ""
    if card.superseded_by and card.status == "failed":
        successor = f", and proposed again as {card.superseded_by}"
    host = f" on {card.host}" if card.on_shared_store else ""
    say((f"{card.id}  {card.title}{host}", "bold"), " · ", styled(card.status), successor, expiry)


def diff_style(line: str) -> str:
    return _DIFF_STYLES.get(line[:1], "")


def show_diff(lines: Sequence[str], margin: str = QUOTED, hunks: Sequence[Hunk] = ()) -> None:
    steps = {each.heading: f" {each.id} {each.in_words}".rstrip() for each in hunks}
    for line in lines:
        say((line, diff_style(line)), (steps.get(line, ""), "dim"), margin=margin)


def show_changed_paths(changed: ChangedPaths, *, names_only: bool = False) -> None:
    steps: list[int] = []
    for each in changed.diffs(names_only=names_only):
        show_path_diff(each, margin="")
        steps += (step for hunk in each.hunks for step in hunk.steps)
    for folder, count in changed.unlisted.items():
        say((f"{folder}/ is rebuildable, and has {counted(count, 'changed path')}. To see them, name it.", "dim"))
    if steps:
        say((f"For a step's command and prompt: sayso workspace log {changed.card} --step {steps[0]}", "dim"))


def show_path_diff(change: PathDiff, margin: str = QUOTED) -> None:
    say((change.line, CHANGE_STYLES[change.kind]), (f" · no diff: {change.no_diff}" if change.no_diff else "", "dim"))
    show_diff(change.diff.split("\n") if change.diff else [], margin, change.hunks)


def show_commits(commits: Sequence[CommitChanges]) -> None:
    for commit in commits:
        say((f"Commit {commit.id[:12]}", "bold"))
        for line in commit.message.split("\n"):
            say(line.expandtabs(4), margin=QUOTED)
        for each in commit.changed.diffs():
            show_path_diff(each, margin="")


def show_comments(comments: Sequence[Comment], folder: str) -> None:
    for each in comments:
        say((f"{relative(each.path, folder)}:{each.line} ", "dim"), (each.text, "italic"), margin=QUOTED)


def show_round(earlier: CardView, changed: ChangedPaths, folder: str) -> None:
    """What has changed since a card was rejected, with each comment above the changes to its file."""
    say(("Since your last review", "bold"), "" if changed.paths else ": no file has changed")
    if earlier.note:
        say(("You said: ", "dim"), (earlier.note, "italic"), margin=QUOTED)
    for each in changed.diffs():
        say((relative(each.path, folder), "bold"), (f" · {each.no_diff or each.kind}", "dim"))
        show_comments([comment for comment in earlier.comments if comment.path == each.path], folder)
        show_diff(each.diff.split("\n") if each.diff else [])
    paths = {each.path for each in changed.paths}
    if unanswered := [each for each in earlier.comments if each.path not in paths]:
        say(("These files have not changed since:", "yellow"))
        show_comments(unanswered, folder)


def show_check(card: CardView) -> None:
    if card.check and not card.check.has_passed:
        show_passages([Passage(kind="output", title=card.check.command, text=card.check.output)], card.id)


def show_passages(passages: Sequence[Passage], card_id: str) -> None:
    room, left_out = _MOST_DIFF_LINES, 0
    for passage in passages:
        lines = passage.text.removesuffix("\n").split("\n")
        if passage.kind == "diff":
            if room > 0:
                say((passage.title, "bold"), margin=BODY)
                show_diff(lines[:room])
            left_out, room = left_out + len(lines[max(0, room) :]), room - len(lines)
            continue
        headings = {"command": f"In {passage.title}:", "claim": f"{passage.title} says, and Sayso has not checked:"}
        say((headings.get(passage.kind, f"{passage.kind.capitalize()}:"), "dim"), margin=BODY)
        if passage.kind == "output" and passage.title:
            say((passage.title, "dim"), margin=BODY)
        if passage.kind == "output" and len(lines) > _MOST_OUTPUT_LINES:
            cut = f"{len(lines) - _MOST_OUTPUT_LINES:,} earlier lines are in: sayso show {card_id} --json"
            say((cut, "dim"), margin=BODY)
            lines = lines[-_MOST_OUTPUT_LINES:]
        for line in lines:
            say((line.expandtabs(4), "bold" if passage.kind == "command" else ""), margin=QUOTED)
    if left_out:
        say((f"{left_out:,} more lines of diff: sayso diff {card_id}", "yellow"), margin=BODY)


def show_card(card: CardView, now: Moment, *, with_diffs: bool = True) -> None:
    show_heading(card, now)
    # Diffs are printed first, so that a long one cannot scroll the summary and the warnings out of sight.
    later = ("claim",) if with_diffs else ("claim", "diff")
    show_passages([each for each in card.passages if each.kind not in later], card.id)
    for line in card.lines_to_show():
        say((line.with_command(), CHANGE_STYLES[line.kind] if isinstance(line, FileStep) else ""), margin=BODY)
    show_impact(card)
    show_passages([each for each in card.passages if each.kind == "claim"], card.id)
    show_check(card)
    show_cautions(card, card.cautions)
    show_people(card)
    show_ending(card)


def show_impact(card: CardView) -> None:
    say(f"{card.impact} · ", (f"undone by {card.undone_by}", "yellow") if card.undone_by else card.undo, margin=BODY)
    if card.risks:
        say(("Risks: ", "dim"), (", ".join(card.risks).replace("_", " "), "bold yellow"), margin=BODY)


def show_cautions(card: CardView, cautions: Sequence[Note], folder: str = "") -> None:
    if card.builds_on:
        say(("Builds on: ", "dim"), ", ".join(card.builds_on), margin=BODY)
    for need in card.needed:
        say(("Needs card ", "dim"), f"{need.id} · ", styled(need.state), f" · {need.title}: {need.target}", margin=BODY)
    if card.lost_need:
        say(
            (f"!! It can never run, because card {card.lost_need.id} is {card.lost_need.state}.", "bold red"),
            margin=BODY,
        )
    if card.failed_need:
        say((f"! It waits for that step to be tried again: sayso refresh {card.failed_need.id}", "yellow"), margin=BODY)
    if card.approve_again:
        say((f"! The approval of {', '.join(card.approve_again)} is needed again.", "yellow"), margin=BODY)
    if card.conflict:
        say((f"! {card.conflict}", "yellow"), margin=BODY)
    if card.dropped:
        say(card.dropped, margin=BODY)
    for caution in cautions:
        say((f"! {caution.with_command(folder)}", "yellow"), margin=BODY)
    # Differences from the old card come after the steps, so that a long list of steps cannot scroll them out of sight.
    for difference in card.differences:
        loud = (f"!! NOT THE SAME TARGET: {difference.message}", "bold reverse red")
        say(loud if difference.replaced else (f"! {difference.message}", "yellow"), margin=BODY)
    if card.confirm and card.status in ("pending", "expired"):
        say((f"! To approve it you must type: {card.confirm}", "yellow"), margin=BODY)
    if card.redacted:
        say(("! Parts of this card are redacted or erased.", "yellow"), margin=BODY)
    if card.requires != Requirement() or len(card.approved_by) > 1:
        so_far = ", ".join(card.approved_by) or "nobody yet"
        say(
            ("Needs ", "dim"),
            f"{card.requires} · {len(card.approved_by)} of {card.requires.reviewers} · approved by {so_far}",
            margin=BODY,
        )
    if card.unverified:
        say(("!! Its host does not accept these approvals, and will not run it.", "bold reverse red"), margin=BODY)
    _warn_of_silence(card)


def show_people(card: CardView) -> None:
    if card.owner and card.status in LIVE:
        say(("Runs in ", "dim"), card.owner, " · asked to run" if card.awaits_run else "", margin=BODY)
    if card.cited and not card.evidence and card.status in REPLACEABLE:
        say((f"Proposed on {counted(len(card.cited), 'read')}: sayso show {card.id}", "dim"), margin=BODY)
    replaces = f" · replaces {card.supersedes}" if card.supersedes and card.supersedes not in card.combines else ""
    decided = f" · decided by {card.decided_by}" if card.decided_by else ""
    ran = f" · run by {card.run_by}" if card.run_by else ""
    say((f"plan {card.plan} · proposed by {card.proposed_by}{replaces}{decided}{ran}", "dim"), margin=BODY)
    for speaker, words in ((card.reason_by, card.reason), (card.decided_by, card.note)):
        if words:
            say((f"{speaker} says: ", "dim"), (f'"{words}"', "italic"), margin=QUOTED)
    show_comments(card.comments, card.folder)


def show_evidence(card: CardView, most_lines: int | None = _MOST_OUTPUT_LINES) -> None:
    for read in card.evidence:
        say(("The agent had read: ", "dim"), f"{read.tool} {read.asked}", margin=BODY)
        lines = read.text.split("\n")
        for line in lines[:most_lines]:
            say(line.expandtabs(4), margin=QUOTED)
        if rest := len(lines) - len(lines[:most_lines]):
            say((f"{rest:,} more lines are in: sayso show {card.id} --json", "dim"), margin=BODY)


def show_ending(card: CardView) -> None:
    _show_outcome(card, every_item=True)
    if card.outcome and card.outcome.traceback:
        show_passages([Passage(kind="output", text=card.outcome.traceback)], card.id)
    if resolution := card.resolution:
        say(
            (f"{resolution.by} resolved it as {card.status}: ", "dim"),
            (f'"{resolution.note}"', "italic"),
            margin=QUOTED,
        )
        if resolution.reported:
            say((f"!! Its runner came back afterwards, and reported: {resolution.reported}", "bold red"), margin=BODY)


def _warn_of_silence(card: CardView) -> None:
    if card.host_is_silent:
        say((f"! No worker on {card.host} is answering. See: sayso hosts", "yellow"), margin=BODY)


def _show_outcome(card: CardView, *, every_item: bool) -> None:
    if not (outcome := card.outcome):
        return
    show_passages(outcome.passages, card.id)
    say(("Outcome: ", "bold"), outcome.message, margin=BODY)
    for warning in outcome.warnings:
        say((f"! {warning}", "yellow"), margin=BODY)
    # A change set's paths are on the card already, so the outcome lists only those that failed or moved.
    is_listed = card.stacks
    items = [
        each for each in outcome.items if each.status != "done" or (every_item and (each.location or not is_listed))
    ]
    if card.status != "done" and not is_listed:
        items = list(outcome.items)
    most = _MOST_ITEMS if card.passages or is_listed else len(items)
    for item in sorted(items, key=lambda each: is_listed and each.status != "failed")[:most]:
        say(styled(item.status), f" {item.path}: {item.message}", margin=BODY + "  ")
    if len(items) > most:
        say((f"and {len(items) - most:,} more: sayso show {card.id} --json", "dim"), margin=BODY + "  ")
    if outcome.changes or (card.unforeseen and card.status == "unknown"):
        say((f"To see what it changed: sayso diff {card.id}", "dim"), margin=BODY)
    if figures := before_and_after(outcome.before, outcome.after):
        say((figures, "dim"), margin=BODY)


def show_cards(cards: Sequence[CardView], now: Moment) -> None:
    for number, card in enumerate(cards):
        if number:
            say()
        show_card(card, now)


def show_run(report: RunReport, now: Moment, *, offer_undo: bool = True) -> None:
    for card in report.cards:
        if card.id in report.ran or card.status in (*LIVE, "expired"):
            show_heading(card, now)
            say(card.target, margin=BODY)
            _show_outcome(card, every_item=False)
            if card.id in report.requested and not card.outcome:
                say(f"Requested, and not run here: {report.requested[card.id]} must pick it up.", margin=BODY)
                _warn_of_silence(card)
            items = card.outcome.items if card.outcome else ()
            has_acted = any(item.status == "done" for item in items) if items else card.status == "done"
            if card.status == "failed" and card.id in report.ran:
                say((f"To propose it again: sayso refresh {card.id}", "dim"), margin=BODY)
            if offer_undo and has_acted and card.undoable:
                say((f"To take it back: sayso undo {card.id}", "dim"), margin=BODY)


def show_attention(cards: Sequence[CardView]) -> None:
    if cards:
        say()
        say(("Needs attention", "bold"))
    for card in cards:
        say(f"{card.id} · ", styled(card.status), f" · {card.title}: {card.target}", margin=BODY)
        settle = f"resolve {card.id} --as done|failed --note TEXT"
        step = f"Check its target, then: sayso {settle}" if card.status == "unknown" else "Refresh it, or reject it."
        say((f"{card.outcome.message if card.outcome else ''} {step}", "dim"), margin=BODY * 2)


def show_next_step(cards: Sequence[CardView]) -> None:
    pending = [card for card in cards if card.status == "pending"]
    if waiting := [card for card in pending if not card.awaits_other_reviewers]:
        plans = {card.plan for card in waiting}
        command = f"sayso review {plans.pop()}" if len(plans) == 1 else "sayso review"
        say()
        say(f"Nothing changes until you approve and run it. Next: {command}")
    elif pending:
        say()
        say(f"It waits for someone else's approval. {ASK_ANOTHER}")
