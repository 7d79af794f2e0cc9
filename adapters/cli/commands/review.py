"""`review`: one card at a time, by single keys."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, TypeVar

import typer

from ....engine.api.operator import Operator
from ....engine.core.card import LIVE
from ....engine.core.card_lines import Note
from ....engine.core.errors import BadInput, Failure, Refusal, SaysoError
from ....engine.core.wording import counted, visible
from ....engine.views.cards import CardView
from ....engine.views.files import ChangedPaths
from ..card_view import show_run, time_left
from ..common import complete_any, operating
from ..editing import edit_in_editor
from ..keys import ask, at_terminal, choose
from ..output import print_error, say
from ..screenful import page_card, show_screenful

T = TypeVar("T")
_APPROVING = ("[a]pprove  [g]o: approve and run now  [n]ote, and approve", "agn")
_CHOICES = {
    "pending": _APPROVING,
    "expired": ("[a]pprove if unchanged  [g]o: and run now  [n]ote  [f] refresh", "agnf"),
    "refused": ("[f] refresh", "f"),
}
_FOR_OTHERS = ("It waits for another reviewer.", "")


class ReviewPass:
    """One pass over some cards."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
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
        say("Stopped. Your decisions are saved. To go on: sayso review")

    def _is_as_expected(self, waiting: list[str]) -> bool:
        """Whether the list still holds once its first card has been dealt with, so that the rest need no look-up.

        Rejecting or replacing a card reaches those that build on it, approved ones included. Someone else may also
        have decided the next card. At the end of the list, all are looked up once more.
        """
        if len(waiting) < 2:
            return False
        last, following = map(self._operator.card, waiting[:2])
        return last.status not in ("rejected", "superseded") and following.status in _CHOICES

    def _undecided(self, cards: list[CardView]) -> list[str]:
        """The cards, or what has replaced them, that wait for a decision and have not been shown yet."""
        found: dict[str, None] = {}
        for card in cards:
            card = self._operator.card(card.id)
            while card.superseded_by:
                card = self._operator.card(card.superseded_by)
            if card.status in _CHOICES and card.id not in self._shown:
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
        while (card := self._operator.card(card_id)).status in _CHOICES or card.superseded_by:
            if card.superseded_by:
                card_id = card.superseded_by
                continue
            self._shown.add(card.id)
            if card.id in self._endorsed:
                say(f"Your approval is on record. Card {card.id} needs {card.requires}, so it waits.")
                return True
            changed = self._changed_paths(card)
            show_screenful(card, self._clock(), changed, self._new_warnings(card))
            words, keys = _FOR_OTHERS if card.awaits_other_reviewers else _CHOICES[card.status]
            leave_out, keys = ("[x] leave out  ", f"{keys}xdresq") if card.can_combine else ("", f"{keys}dresq")
            words += f"\n[d]iff and details  {leave_out}[r]eject  [e]dit  [s]kip  [q]uit"
            while (key := choose(words, keys, status=partial(self._countdown, card))) == "d":
                self._trying(partial(page_card, card, self._clock(), changed))
            if key in ("s", "q"):
                return key == "s"
            card_id = self._trying(partial(self._act, key, card)) or card_id
        say(f"Card {card.id} is {card.status}. {card.dropped or ''}".rstrip())
        return True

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
        if card.status not in LIVE:
            return f"{name} · {card.status} "
        return None if card.token.is_dead(now) else f"{name} · {time_left(card, now)} left "

    def _act(self, key: str | None, card: CardView) -> str:
        operator = self._operator
        match key:
            case "a" | "g" | "n":
                return self._approve(card, ask("Note") if key == "n" else "", runs=key == "g")
            case "r":
                operator.reject(card.id, reason=ask("Reason (Enter for none)"))
            case "e":
                return edit_in_editor(operator, card)[0].id
            case "x":
                if path := ask(f"Path to leave out, in {visible(card.folder)} (Enter for none)"):
                    return operator.combine(card.plan, [os.path.join(card.folder, os.path.expanduser(path))])[0].id
            case "f":
                return operator.refresh(card.id)[0].id
            case _:
                say("Time ran out.")
        return card.id

    def _approve(self, card: CardView, note: str, *, runs: bool) -> str:
        typed = None if card.confirm is None else ask("Type the target to confirm")
        if card.status != "expired":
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
        return report.error is None


def review(
    plan: Annotated[
        str | None, typer.Argument(metavar="PLAN", help="Only this plan.", autocompletion=complete_any)
    ] = None,
) -> None:
    if not at_terminal():
        message = "review needs a terminal: piped keys would decide cards that nobody has seen."
        raise BadInput("no_terminal", message, "Use: sayso queue, then sayso approve CARD or sayso reject CARD")
    with operating() as operator:
        cards = operator.queue() if plan is None else operator.cards(plan)
        if not any(card.status in (*_CHOICES, "approved") for card in cards):
            say("Nothing to review.")
            return
        review_pass = ReviewPass(operator)
        review_pass.go_through(cards)
    if review_pass.problem:
        raise typer.Exit(review_pass.problem.exit_status)
