"""`review`: one card at a time, by single keys."""

from typing import Annotated

import typer

from ....engine.core.card import LIVE, Card
from ....engine.core.errors import BadInput, Failure, SaysoError
from ....engine.core.wording import counted
from ...app.wiring import Operator
from ..card_view import show_card, show_run, time_left
from ..common import complete_any, connected
from ..editing import edit_in_editor
from ..keys import ask, at_terminal, choose
from ..output import exit_status, print_error, say

_FRESH = ("[a]pprove  [g]o: approve and run now  [r]eject  [e]dit  [s]kip  [q]uit", "agresq")
_STALE = ("[f] refresh  [r]eject  [e]dit  [s]kip  [q]uit", "fresq")
_FOR_OTHERS = ("It waits for another reviewer.  [r]eject  [e]dit  [s]kip  [q]uit", "resq")
_CHOICES = {"pending": _FRESH, "expired": _STALE, "refused": _STALE}


class Sitting:
    """One pass over some cards."""

    def __init__(self, operator: Operator) -> None:
        self._operator = operator
        self._clock = operator.bench.journal.now
        self._endorsed: set[str] = set()
        self._requested: set[str] = set()
        self.problem: SaysoError | None = None  # of a run that the person asked for

    def go_through(self, cards: list[Card]) -> None:
        undecided = [card for card in cards if card.status in _CHOICES]
        for number, card in enumerate(undecided, start=1):
            say((f"Card {number} of {len(undecided)}", "dim"))
            if not self._decide(card.id):
                say("Stopped. Your decisions are saved. To go on: sayso review")
                return
            say()
        for plan in dict.fromkeys(card.plan for card in cards):
            self._offer_run(plan)

    def _decide(self, card_id: str) -> bool:
        """Stay with a card, and with its successors, until it is settled. False if the person quit."""
        while (card := self._operator.queries.card(card_id)).status in _CHOICES or card.successor:
            if card.successor:
                card_id = card.successor
                continue
            if card.id in self._endorsed:
                say(f"Your approval is on record. Card {card.id} needs {card.proposal.requires}, so it waits.")
                return True
            show_card(card, self._clock())
            is_ours = not card.waits_for_others_than(self._operator.bench.journal.actor)
            key = choose(
                *_CHOICES[card.status] if is_ours else _FOR_OTHERS, status=lambda card=card: self._countdown(card)
            )
            if key in ("s", "q"):
                return key == "s"
            try:
                card_id = self._act(key, card)
            except SaysoError as error:
                if isinstance(error, Failure) or error.code == "log_tampered":
                    raise
                print_error(error)
        say(f"Card {card.id} is {card.status}. {card.dropped}".rstrip())
        return True

    def _countdown(self, card: Card) -> str | None:
        now = self._clock()
        name = f"{card.id} {card.proposal.action}"
        if card.status not in LIVE:
            return f"{name} · {card.status} "
        return None if card.at(now).status == "expired" else f"{name} · {time_left(card, now)} left "

    def _act(self, key: str | None, card: Card) -> str:
        review = self._operator.review
        match key:
            case "a" | "g":
                typed = None if card.preview.confirm is None else ask("Type the target to confirm")
                if review.approve(card.id, confirm=typed).status == "pending":
                    self._endorsed.add(card.id)
                elif key == "g":
                    self._run(card.id)
            case "r":
                review.reject(card.id, reason=ask("Reason (Enter for none)"))
            case "e":
                return edit_in_editor(self._operator, card).id
            case "f":
                return review.refresh(card.id).id
            case _:
                say("Time ran out.")
        return card.id

    def _offer_run(self, plan: str) -> None:
        cards = self._operator.queries.cards(plan)
        if lapsed := [card for card in cards if card.status == "expired" and card.decided_by]:
            say(f"{counted(len(lapsed), 'approved card')} expired before being run. To go again: sayso review {plan}")
        if approved := [card for card in cards if card.status == "approved" and card.id not in self._requested]:
            say(f"Plan {plan} has {counted(len(approved), 'approved card')}:")
            for card in approved:
                say(f"{card.id}  {card.preview.title}: {card.preview.target}", margin="    ")
            if choose("Run now? [y]es  [n]o", "ynq") != "y":
                say(f"Not run. Before it expires: sayso run {plan}")
                return
            # Exactly those listed, whatever has been approved elsewhere since.
            for card in approved:
                self._run(card.id)

    def _run(self, card_id: str) -> None:
        report = self._operator.executor.run(card_id)
        self._requested.update(report.requested)
        show_run(report, self._clock())
        if report.error:
            print_error(report.error)
            self.problem = self.problem if isinstance(self.problem, Failure) else report.error


def review(
    plan: Annotated[
        str | None, typer.Argument(metavar="PLAN", help="Only this plan.", autocompletion=complete_any)
    ] = None,
) -> None:
    """Go through the waiting cards with single keys."""
    if not at_terminal():
        raise BadInput(
            "no_terminal",
            "review needs a terminal: piped keys would decide cards that nobody has seen.",
            "Use: sayso queue, then sayso approve CARD or sayso reject CARD",
        )
    with connected() as operator:
        cards = operator.queries.queue() if plan is None else operator.queries.cards(plan)
        if not any(card.status in (*_CHOICES, "approved") for card in cards):
            say("Nothing to review.")
            return
        sitting = Sitting(operator)
        sitting.go_through(cards)
    if sitting.problem:
        raise typer.Exit(exit_status(sitting.problem))
