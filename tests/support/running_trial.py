"""A trial of a card that is made and run while its workspace's program goes on working."""

import os
import signal
from contextlib import suppress

from sayso.adapters.workspaces import wrapped_run
from sayso.adapters.workspaces.environment.options import Wanted
from sayso.engine.core.errors import Failure, Refusal, SaysoError
from support.trials import TASK, Kind, Trial
from support.turmoil import full_disk_as_failure, in_child

# This changes two of the card's own files, and adds one. The edits of `a` are far enough apart to merge.
_LATER = "sed -i 1s/^/Later./ a-{0}; echo later >> new-{0}/deep/b-{0}; echo later {0} > later-{0}"
# A power cut may cost a program what it has not synced, so this one syncs.
_SYNC = "sync a-{0} later-{0} new-{0}/c new-{0}/deep/* new-{0}/deep new-{0} ."
_PROGRAM = f"set -e; {TASK}; echo; read; {_LATER}; {_SYNC}; echo; read"
RUNNING = Kind(None, TASK, "seq 5 >> a-{0}")


class RunningTrial(Trial):
    _wrap = None

    def prepare(self):
        self.lay_out()
        self.witness.note("in the end", contents=self.on_a_twin(TASK, _LATER))
        self.witness.look()
        self.witness.note("prepared", kind=self.name, intended=self.on_a_twin(TASK))

    def play(self, dice, cycle):
        try:
            super().play(dice, cycle)
        finally:
            self.end_program()

    def aim(self, dice):
        if self._wrap and dice.random() < 0.5:
            os.kill(self._wrap, signal.SIGKILL)
        super().aim(dice)

    def make_card(self):
        self._start_program()
        self._wait_for_program()
        card = self.world.operator.workspaces.propose(self.workspace())
        with suppress(BrokenPipeError):
            os.write(self._typed, b"\n")
        self._wait_for_program()
        self.witness.note("worked on")
        return card

    def go_on(self, dice, cycle):
        self.apply_the_rest(cycle)

    def apply_the_rest(self, cycle=lambda act: act()):
        self.end_program()
        owed = self.once_resumed()
        try:
            card = self.world.operator.workspaces.propose(self.workspace())
        except Refusal as refusal:
            if refusal.code != "no_change":
                raise
            self.witness.offered_nothing(owed)
        else:
            self.approve(self._proposed(card), owed), cycle(self.run)

    def resume(self):
        """Settle the card that was cut off, and then apply all the work that the folder still lacks."""
        self.catch_up()
        for approval in self.witness.noted("approving")[-1:]:
            self._look_at(approval["card"])
            # The workspace's base moves on only with a card that is done. What any other did would conflict.
            if self.run() and self.world.operator.card(approval["card"]).status != "done":
                self.take_back()
        if self.witness.noted("worked on"):
            self.apply_the_rest(), self.repeat()

    def once_resumed(self):
        return self.witness.noted("in the end")[0]["contents"] if self.witness.noted("worked on") else None

    def end_program(self):
        if self._wrap:
            os.close(self._typed), os.waitpid(self._wrap, 0), os.close(self._printed)
            self._wrap = None

    def _start_program(self):
        """`wrap` gets a process of its own. Its program ends once this process does, as its input is then closed."""
        (its_input, self._typed), (self._printed, its_output) = os.pipe(), os.pipe()
        world, folder = self.world, self.witness.folder

        def wrap():
            os.close(self._typed), os.dup2(its_input, 0), os.chdir(folder)
            wanted = Wanted(["bash", "-c", _PROGRAM.format(folder.name)], folders=[str(folder)])
            with suppress(SaysoError), full_disk_as_failure():
                world.open()
                wrapped_run.wrap(world.operator, world.settings, wanted, its_output, lambda briefing: None)

        # A connection to SQLite must not cross a fork.
        world.close()
        self._wrap = in_child(wrap)
        os.close(its_input), os.close(its_output)
        world.open()

    def _wait_for_program(self):
        if not os.read(self._printed, 1):
            raise Failure("failed", "The program ended early, as on a full disk.", "")
