"""`demo`: the whole product in a scratch folder, with its own store and its own Trash."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from ....engine.api.agent import AgentHandle
from ....engine.api.operator import Operator
from ....engine.core.errors import Failure, Refusal
from ....engine.core.wording import counted
from ....engine.views.cards import Cards, CardView
from ...app.scratch_world import scratch_world
from ...app.wiring import open_agent, open_operator
from ..card_view import BODY, show_card, show_run
from ..common import JsonFlag
from ..keys import at_terminal, choose
from ..output import print_json, say


class _Walkthrough:
    def __init__(self, operator: Operator, agent: AgentHandle, folder: Path, asks: bool) -> None:
        self._operator = operator
        self._agent = agent
        self._folder = folder
        self._asks = asks
        self._clock = operator.now
        self._step = 0

    def walk(self, pid: int) -> dict[str, Any]:
        installer, thesis, notes, idler = self._propose(pid)
        self._heading("Each card is decided by itself")
        self._decide(installer, "a")
        self._decide(thesis, "r")
        self._decide(notes, "a")
        self._decide(idler, "a")
        self._heading("Meanwhile, someone writes to notes.txt. Then the plan runs")
        (self._folder / "notes.txt").write_text("A new idea, written after the card was made.\n")
        self._run(installer.plan)
        cards = self._operator.cards(installer.plan)
        self._heading("An undo is a card too")
        if trashed := next((card for card in cards if card.status == "done" and card.undoable), None):
            undo = self._operator.undo(trashed.id)
            self._decide(undo, "a")
            self._run(undo.plan)
            cards += self._operator.cards(undo.plan)
        else:
            say("Nothing went to the Trash, so there is nothing to undo.")
        self._heading("Every step is in the log")
        return Cards.of(cards).as_json() | {"events": self._audit()}

    def _heading(self, text: str) -> None:
        self._step += 1
        say()
        say((f"{self._step}. {text}", "bold underline"))

    def _list_folder(self) -> None:
        say(f"The folder now holds: {', '.join(sorted(os.listdir(self._folder)))}")

    def _propose(self, pid: int) -> list[CardView]:
        folder = self._folder
        (folder / "old-installer.iso").write_bytes(os.urandom(2_400_000))
        (folder / "thesis.txt").write_text("Four years of work.\n")
        (folder / "notes.txt").write_text("Nothing much.\n")
        self._operator.allow(str(folder))
        self._heading("An agent reads, then proposes (here it is a script, not a model)")
        with self._agent.turn("Tidy up my downloads, and stop that idle process.") as turn:
            try:
                turn.propose("trash", {"paths": [str(folder / "thesis.txt")]})
            except Refusal as refusal:
                say(f"It tries to propose before it has looked. Refused ({refusal.code}): {refusal.message}")
            turn.read("list_folder", {"path": str(folder)})
            turn.read("process_details", {"pid": pid})
            turn.next_reply()
            cards = [
                turn.propose("trash", {"paths": [str(folder / "old-installer.iso")], "reason": "an old installer"}),
                turn.propose("trash", {"paths": [str(folder / "thesis.txt")], "reason": "probably not needed"}),
                turn.propose("trash", {"paths": [str(folder / "notes.txt")], "reason": "it says nothing much"}),
                turn.propose("terminate", {"pid": pid, "reason": "it is doing nothing"}),
            ]
        say(f"It reads the folder and the process, and proposes {counted(len(cards), 'card')}. That changes nothing.")
        self._list_folder()
        return [card for card in cards if isinstance(card, CardView)]

    def _decide(self, card: CardView, suggested: str) -> None:
        say()
        show_card(self._operator.card(card.id), self._clock())
        verb = {"a": "approve", "r": "reject"}
        key = choose(f"[a]pprove  [r]eject  (the tour suggests: {verb[suggested]})", "ar") if self._asks else suggested
        operator = self._operator
        try:
            decided = operator.approve(card.id) if key == "a" else operator.reject(card.id)[0]
        except Refusal as refusal:
            say((refusal.message, "red"), margin=BODY)
        else:
            say((f"→ {decided.status}", "bold"), margin=BODY)

    def _run(self, plan: str) -> None:
        # The tour's cards do not depend on each other, and one of them is meant to be refused.
        report = self._operator.run(plan, keep_going=True)
        show_run(report, self._clock(), offer_undo=False)
        for card, problem in report.problems.items():
            if isinstance(problem, Failure):
                raise problem
            say((f"Refused {card} ({problem.code}). Nothing was done for that card.", "red"))
        self._list_folder()

    def _audit(self) -> int:
        replayed = self._operator.replay()
        if replayed.differences:
            raise Failure("projections_differ", f"Replay differs: {replayed.differences[0]}.", "Please report this.")
        say(("Verified", "green"), f" {counted(replayed.events, 'event')}. Replaying them gives the same state.")
        return replayed.events


def demo(as_json: JsonFlag = False) -> None:
    asks = at_terminal() and not as_json
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        with scratch_world("demo") as scratch:
            say(f"A tour in {scratch.folder.parent}, with its own log, its own Trash and a child process.")
            say(
                "You are the reviewer."
                if asks
                else "Nobody is at a terminal to ask, so the demo is playing the reviewer."
            )
            with open_operator(scratch.settings) as operator, open_agent(scratch.settings, "demo") as agent:
                result = _Walkthrough(operator, agent, scratch.folder, asks).walk(scratch.pid)
        say()
        say("The scratch folder is gone. To start for real: sayso allow FOLDER, then sayso plan --help")
    if as_json:
        print_json(result)
