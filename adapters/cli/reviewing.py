"""Reviewing: one card at a time, by single keys."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from ...engine.api.operator import Operator
from ...engine.core.arguments import Request
from ...engine.core.card import LIVE
from ...engine.core.card_contents import Comment
from ...engine.core.card_lines import Note
from ...engine.core.errors import BadInput, Failure, Refusal, SaysoError
from ...engine.core.wording import counted, visible
from ...engine.views.cards import CardView
from ...engine.views.files import ChangedPaths
from .card_view import show_comments, show_round, show_run, time_left
from .editing import edit_in_editor
from .hunk_walk import walk_hunks
from .keys import ask, choose, own_screen_again
from .output import lines_of, page_through, print_error, say
from .screenful import page_card, show_screenful

T = TypeVar("T")
_APPROVING = ("[a]pprove  [g]o: approve and run now  [n]ote, and approve", "agn")
CHOICES = {
    "pending": _APPROVING,
    "expired": ("[a]pprove if unchanged  [g]o: and run now  [n]ote  [f] refresh", "agnf"),
    "refused": ("[f] refresh", "f"),
}
_FOR_OTHERS = ("It waits for another reviewer.", "")


class ReviewPass:
    """One pass over some cards."""

    def __init__(self, operator: Operator, *, on_own_screen: bool = False) -> None:
        self._operator, self._is_on_own_screen = operator, on_own_screen
        self._comments: dict[str, list[Comment]] = {}  # These wait to be sent, by plan.
        self._compared: set[str] = set()
        self._clock = operator.now
        self._endorsed: set[str | Note] = set()
        self._shown: set[str | Note] = set()
        self._said: set[str | Note] = set()
        self._requested: set[str | Note] = set()
        self.problem: SaysoError | None = None  # This is the worst problem so far with a run that the person asked for.

    def go_through(self, cards: list[CardView]) -> None:
        plans = list(dict.fromkeys(card.plan for card in cards))
        if not all(map(self._offer_combining, plans)):
            return self._stop()
        number, waiting = 0, self._undecided(cards)
        while waiting:
            number += 1
            say((f"Card {number} of {number + len(waiting) - 1}", "dim"))
            if not self._decide(waiting[0]):
                return self._stop()
            say()
            waiting = waiting[1:] if self._is_as_expected(waiting) else self._undecided(cards)
        for plan in plans:
            self._offer_run(plan)
        return None

    def _stop(self) -> None:
        say("Stopped. Your decisions are saved." + " To go on: sayso review" * (not self._is_on_own_screen))

    def _is_as_expected(self, waiting: list[str]) -> bool:
        """Whether the list still holds once its first card has been dealt with, so that the rest need no look-up.

        Rejecting or replacing a card reaches those that build on it, approved ones included. Someone else may also
        have decided the next card. At the end of the list, all are looked up once more.
        """
        if len(waiting) < 2:
            return False
        last, following = map(self._operator.card, waiting[:2])
        return last.status not in ("rejected", "superseded") and following.status in CHOICES

    def _undecided(self, cards: list[CardView]) -> list[str]:
        """The cards, or what has replaced them, that wait for a decision and have not been shown yet."""
        found: dict[str, None] = {}
        for card in cards:
            card = self._operator.card(card.id)
            while card.superseded_by:
                card = self._operator.card(card.superseded_by)
            if card.status in CHOICES and card.id not in self._shown:
                found[card.id] = None
        return [*found]

    def _offer_combining(self, plan: str) -> bool:
        """Offer to review an agent's stack, or one that has stalled, as one card. Return False if the person quit."""
        steps = [card for card in self._operator.cards(plan) if card.can_combine]
        if len(steps) < 2 or not any(card.during or card.status == "refused" for card in steps):
            return True
        say(f"Plan {plan} has {len(steps)} steps from {steps[0].proposed_by} that change files.")
        if (key := choose("[c]ombine them, and review their net change  [o]ne by one  [q]uit", "coq")) == "c":
            self._trying(lambda: self._operator.combine(plan))
        return key != "q"

    def _trying(self, attempt: Callable[[], T]) -> T | None:
        """A refusal is shown, and the review goes on. A failure ends it."""
        try:
            return attempt()
        except SaysoError as error:
            if isinstance(error, Failure) or error.code == "log_tampered":
                raise
            print_error(error)
        return None

    def _decide(self, card_id: str) -> bool:
        """Ask about a card, and about any card that replaces it, until it is decided or skipped.

        Return False if the person quit.
        """
        while (card := self._operator.card(card_id)).status in CHOICES or card.superseded_by:
            if card.superseded_by:
                card_id = card.superseded_by
                continue
            self._shown.add(card.id)
            if card.id in self._endorsed:
                say(f"Your approval is on record. Card {card.id} needs {card.requires}, so it waits.")
                return True
            changed = self._changed_paths(card)
            self._show(card, changed)
            while (key := choose(*self._legend(card, changed), status=partial(self._countdown, card))) == "d":
                self._trying(partial(self._page, card, changed))
            if key in ("s", "q"):
                return key == "s"
            card_id = self._trying(partial(self._act, key, card, changed)) or card_id
        say(f"Card {card.id} is {card.status}. {card.dropped or ''}".rstrip())
        return True

    def _show(self, card: CardView, changed: ChangedPaths | None) -> None:
        earlier = self._operator.workspaces.reviews.last_before(card)
        if earlier and earlier.id not in self._compared:
            self._compared.add(earlier.id)
            with suppress(Refusal, BadInput):
                page_through(
                    lines_of(
                        lambda: show_round(
                            earlier, self._operator.changed_paths(card.id, since=earlier.id), card.folder
                        )
                    )
                )
                choose("[w] the whole card", "w ")
        show_screenful(card, self._clock(), changed, self._new_warnings(card), self._legend(card, changed)[0])
        show_comments(self._comments.get(card.plan, []), card.folder)

    def _page(self, card: CardView, changed: ChangedPaths | None) -> None:
        page_card(
            self._operator.card_with_evidence(card.id),
            self._clock(),
            changed,
            self._operator.commits(card.id) if changed else [],
        )

    def _legend(self, card: CardView, changed: ChangedPaths | None) -> tuple[str, str]:
        words, keys = _FOR_OTHERS if card.awaits_other_reviewers else CHOICES[card.status]
        if self._comments.get(card.plan):
            words, keys = "Your comments have not been sent.  [z] drop them", "z"
        more = {
            "d": "[d]iff and details",
            "x": "[x] leave out" * card.can_combine,
            "h": "[h]unks" * bool(card.can_combine and changed),
            "c": "[c]omment" * bool(card.workspace and changed),
            "o": "[o]n a branch" * bool(card.can_combine and card.changes),
            "b": "[b]ack to the agent" * bool(card.workspace),
            "r": "[r]eject",
            "e": "[e]dit",
            "s": "[s]kip",
            "q": "[q]uit",
        }
        offered = {key: text for key, text in more.items() if text}
        return f"{words}\n{'  '.join(offered.values())}", keys + "".join(offered)

    def _changed_paths(self, card: CardView) -> ChangedPaths | None:
        with suppress(Refusal, BadInput):
            return self._operator.changed_paths(card.id) if card.stacks and card.is_local else None
        return None

    def _new_warnings(self, card: CardView) -> list[Note]:
        """Every rehearsal in a folder names the same hidden files, so that is said once."""
        warnings = [each for each in card.cautions if each not in self._said]
        self._said.update(each for each in warnings if each.is_routine)
        return warnings

    def _countdown(self, card: CardView) -> str | None:
        now = self._clock()
        name = f"{card.id} {card.action}"
        # Someone may decide the card in a browser meanwhile.
        if self._operator.workspaces.reviews.status_of(card.id) not in CHOICES:
            return None
        if card.status not in LIVE:
            return f"{name} · {card.status} "
        return None if card.token.is_dead(now) else f"{name} · {time_left(card, now)} left "

    def _act(self, key: str | None, card: CardView, changed: ChangedPaths | None) -> str:
        operator = self._operator
        match key:
            case "a" | "g" | "n":
                return self._approve(card, ask("Note") if key == "n" else "", runs=key == "g")
            case "r":
                operator.reject(
                    card.id, reason=ask("Reason (Enter for none)"), comments=self._comments.get(card.plan, [])
                )
            case "b":
                self._send_back(card)
            case "h" | "c" if changed:
                walked = walk_hunks(changed, card.folder, takes_comments=bool(card.workspace))
                self._comments.setdefault(card.plan, []).extend(walked.comments)
                return operator.combine(card.plan, exclude_hunk=walked.left_out)[0].id if walked.left_out else card.id
            case "o":
                return self._onto_a_branch(card)
            case "z":
                del self._comments[card.plan]
            case "e":
                try:
                    return edit_in_editor(operator, card)[0].id
                finally:
                    if self._is_on_own_screen:
                        own_screen_again()
            case "x":
                if path := ask(f"Path to leave out, in {visible(card.folder)} (Enter for none)"):
                    return operator.combine(card.plan, [os.path.join(card.folder, os.path.expanduser(path))])[0].id
            case "f":
                return operator.refresh(card.id)[0].id
            case _:
                if operator.workspaces.reviews.status_of(card.id) in CHOICES:
                    say("Time ran out.")
        return card.id

    def _onto_a_branch(self, card: CardView) -> str:
        if not (branch := ask("The new branch's name (Enter for none)")):
            return card.id
        made = self._operator.combine(card.plan, branch=branch)[0]
        if made.figures.get("commits_the_rest"):
            usual = next(ref for ref in made.git if ref.ref == f"refs/heads/{branch}").commits[0].subject
            if message := ask(f'A message for what was not committed (Enter for "{visible(usual)}")'):
                made = self._operator.combine(card.plan, message=message)[0]
        return made.id

    def offer_push(self, workspace: str, applied: CardView | None = None) -> None:
        """Review the push that a wrapped agent asked for, if there is anything to push."""
        if wish := self._operator.workspaces.wished_push(workspace, applied):
            try:
                made = self._operator.propose([Request("push", wish)])
            except (Refusal, BadInput) as error:
                if error.code != "no_change":
                    print_error(error.within("The push that the agent asked for"))
                return
            say()
            self.go_through([each for each in made if isinstance(each, CardView)])

    def _send_back(self, card: CardView) -> None:
        comments = self._comments.get(card.plan, [])
        needs_words = not (comments or (card.check and not card.check.has_passed))
        if (reason := ask("What should it do? (Enter to stay here)") if needs_words else "") or not needs_words:
            self._operator.reject(card.id, reason=reason, comments=comments, sends_back=True)

    def _approve(self, card: CardView, note: str, *, runs: bool) -> str:
        typed = None if card.confirm is None else ask("Type the target to confirm")
        if card.status != "expired" and not card.approve_again:
            card = self._operator.approve(card.id, note=note, confirm=typed)
        else:
            attempted = self._operator.approve_refreshed(card.id, note=note, confirm=typed)
            if attempted.error:
                raise attempted.error
            card = attempted.cards[0]
        if card.status == "pending":
            self._endorsed.add(card.id)
        elif runs:
            self._run(card.id)
        return card.id

    def _offer_run(self, plan: str) -> None:
        cards = self._operator.cards(plan)
        if lapsed := [card for card in cards if card.status == "expired" and card.decided_by]:
            say(f"{counted(len(lapsed), 'approved card')} expired before being run. To go again: sayso review {plan}")
        if approved := [card for card in cards if card.status == "approved" and card.id not in self._requested]:
            say(f"Plan {plan} has {counted(len(approved), 'approved card')}:")
            for card in approved:
                say(f"{card.id}  {card.title}: {card.target}", margin="    ")
            if choose("Run now? [y]es  [n]o", "ynq") != "y":
                say(f"Not run. Before it expires: sayso run {plan}")
                return
            # Only the cards just listed are run, even if others in the plan have been approved elsewhere since.
            for card in approved:
                if not self._run(card.id, in_plan=True):
                    break

    def _run(self, card_id: str, *, in_plan: bool = False) -> bool:
        report = self._operator.run(card_id, in_plan=in_plan)
        self._requested.update(report.requested)
        show_run(report, self._clock())
        if report.error:
            print_error(report.error)
            self.problem = self.problem if isinstance(self.problem, Failure) else report.error
        for card in (each for each in report.cards if each.id in report.ran and each.status == "done"):
            if card.workspace:
                self.offer_push(card.workspace, card)
        return report.error is None
