"""A trial takes one real card, and perhaps its undo, through its life in a fresh folder while a witness watches.

A trial can be cut off anywhere. `resume` then does what a person would do next, from the witness's notes alone.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sayso.engine.core.errors import Failure, Refusal
from support.crashes import kill_at_call
from support.processes import until
from support.repositories import AT_ONE_TIME, shell
from support.tree_witness import contents, verdict
from support.workspaces import wrap

AS_TESTER = "git -c user.name=Tester -c user.email=tester@example.org"
IN_GIT = f"git init -q --template= -b main; git add -A; {AS_TESTER} commit -qm First"
TASK = "echo more >> a-{0}; rm -r old-{0}; mkdir -p new-{0}/deep; mv b-{0} new-{0}/deep; echo {0} > new-{0}/c"
_COMMIT = f"echo more >> a-{{0}}; git rm -q b-{{0}}; {AS_TESTER} commit -qam Second; git branch topic/{{0}}"
_BY_THE_PERSON = f"echo mine {{0}} > mine-{{0}}; git add -A; {AS_TESTER} commit -qm Mine"
_TO_REPLAY = f"echo more >> a-{{0}}; {AS_TESTER} commit -qam Second; git rm -q b-{{0}}; {AS_TESTER} commit -qm Third"
_MANIFEST = """echo '{{"name": "{0}"}}' > package.json"""
_INSTALL = """
    mkdir -p node_modules/p{{1..20}}/lib/deep
    for file in node_modules/p{{1..20}}/{{.,lib,lib/deep}}/f{{1..5}}.js; do echo {0} $file > $file; done
"""
_PRUNE = "rm -r node_modules/p1* node_modules/p2/lib node_modules/p3/f1.js"


def _trash(world, folder, script):
    return world.propose("trash", paths=[folder / f"a-{folder.name}", folder / f"old-{folder.name}"])


def _move(world, folder, script):
    paths = [folder / f"a-{folder.name}", folder / f"old-{folder.name}"]
    return world.propose("move", paths=paths, to=f"{folder}/new/deep/")


def _edit(world, folder, script):
    return world.propose("edit_file", path=folder / f"a-{folder.name}", old="first", new="edited")


def _command(world, folder, script):
    return world.propose("command", command=AT_ONE_TIME + script, cwd=folder)


def _workspace(world, folder, script, meanwhile=lambda: None):
    ran = wrap(world, f"set -e; cd {folder}; {script}", meanwhile, folders=[str(folder)])
    if ran.error:
        raise ran.error
    # A script that was stopped by a full disk has done only a part of what its twin did.
    return None if ran.exit_code else ran.card


class Kind(NamedTuple):
    propose: Callable | None
    script: str  # Run directly on a twin of the folder, this shows what the card should do. `{0}` is the folder's name.
    setup: str = ""
    meanwhile: str = ""  # The person runs this in the folder, once the workspace has been copied from it.
    writes: int = 24  # An aimed kill lands among this many of the effect's first writes.


CARDS = {
    "trash": Kind(_trash, "rm -r a-{0} old-{0}"),
    "move": Kind(_move, "mkdir -p new/deep; mv a-{0} old-{0} new/deep"),
    "edit": Kind(_edit, "sed -i s/first/edited/ a-{0}"),
    "command": Kind(_command, TASK),
    "git": Kind(_command, _COMMIT, IN_GIT),
    "workspace": Kind(_workspace, TASK),
    "replay": Kind(_workspace, _TO_REPLAY, IN_GIT, meanwhile=_BY_THE_PERSON),
    "install": Kind(_workspace, _INSTALL, _MANIFEST, writes=1_000),
    "prune": Kind(_workspace, _PRUNE, _MANIFEST + _INSTALL, writes=300),
}


def _lay_out(folder, name, kind):
    """Every file gets a name and a text that no other trial has, so that none can stand in for a lost one."""
    (folder / f"old-{name}").mkdir(parents=True)
    for path in (f"a-{name}", f"b-{name}", f"old-{name}/inner"):
        (folder / path).write_text(f"The first text of {path}\n")
    if kind.setup:
        shell(f"set -e; {kind.setup.format(name)}", folder)


def _is_in_use(folder):
    for process in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            if Path(os.readlink(f"/proc/{process}/cwd")).is_relative_to(folder):
                return True
    return False


class Trial:
    def __init__(self, world, witness, name, kind):
        self.world, self.witness, self.name, self.kind = world, witness, name, kind

    def prepare(self):
        """Lay out the folder for this kind of card, and work out without Sayso what the card should leave there."""
        self.lay_out()
        self.witness.look()
        self.witness.note("prepared", kind=self.name, intended=self.on_a_twin(self.kind.meanwhile, self.kind.script))

    def lay_out(self):
        _lay_out(self.witness.folder, self.witness.folder.name, self.kind)

    def on_a_twin(self, *scripts):
        """The contents that these scripts would leave in the folder."""
        with tempfile.TemporaryDirectory() as twin:
            shutil.copytree(self.witness.folder, twin, dirs_exist_ok=True)
            shell("\n".join(["set -e", *scripts]).format(self.witness.folder.name), twin)
            return contents(Path(twin))

    def by_hand(self, script):
        self.witness.changing_by_hand()
        command = ["bash", "-ec", AT_ONE_TIME + script.format(self.witness.folder.name)]
        ran = subprocess.run(command, cwd=self.witness.folder, capture_output=True, text=True)
        if ran.returncode:
            raise Failure("failed", f"The person's own command failed, as on a full disk: {ran.stderr}", "")
        self.witness.look()

    def play(self, dice, cycle):
        """Go through the trial as the dice say. `cycle` is given each part that counts as one, and carries it out."""
        card, intended = self.propose()
        if (choice := dice.random()) < 0.1:
            self.run_unapproved(card, is_rejected=choice < 0.05)
        if choice >= 0.05:
            self.approve(card, intended)
            if cycle(self.run):
                self.go_on(dice, cycle)
                self.repeat()

    def go_on(self, dice, cycle):
        """Do what follows a card that has changed the folder."""
        if dice.random() < 0.5:
            self.approve(*self.propose_undo()), cycle(self.run)

    def aim(self, dice):
        """Have this process killed at some step of the next cycle."""
        places = self.witness.folder, self.world.trash
        if dice.random() < 0.2:
            # These are mostly the reads that check the target.
            kill_at_call(dice.randint(1, 20), *places)
        else:
            # Low numbers are likelier, so that most kills still land in an effect that needs only a few writes.
            kill_at_call(round(self.kind.writes ** dice.random()), *places, only_writes=True)

    def propose(self):
        [prepared] = self.witness.noted("prepared")
        return self._proposed(self.make_card()), prepared["intended"]

    def make_card(self):
        folder, kind = self.witness.folder, self.kind
        # Git does not sync a commit, and what a power cut does to the person's own is not Sayso's doing.
        meanwhile = [lambda: self.by_hand(f"{kind.meanwhile}; sync -f .")] if kind.meanwhile else []
        return kind.propose(self.world, folder, kind.script.format(folder.name), *meanwhile)

    def propose_undo(self):
        approval = self.witness.noted("approving")[-1]
        return self._proposed(self.world.propose("undo", card=approval["card"])), approval["before"]

    def _proposed(self, card):
        if not hasattr(card, "id"):
            raise Refusal("no_change", "The script could write nothing.", "Free some space.")
        self._acknowledged("card.proposed", card.id)
        self.witness.look()
        return card

    def run_unapproved(self, card, *, is_rejected):
        if is_rejected:
            self.world.review.reject(card.id), self._acknowledged("card.rejected", card.id)
        self._run(card.id)
        self.witness.look()

    def approve(self, card, intended):
        self.witness.approving(card.id, intended)
        self.world.review.approve(card.id, confirm=card.confirm), self._acknowledged("card.approved", card.id)

    def run(self):
        """Run the card that was last approved, and return whether the folder has changed since that approval."""
        approval = self.witness.noted("approving")[-1]
        self._run(approval["card"])
        return self._look_at(approval["card"]) != approval["before"]

    def repeat(self):
        """Run each card again. After an undo the first card's target is as it was, so only its spent token stops it."""
        self.witness.repeating()
        for approval in self.witness.noted("approving"):
            self._run(approval["card"])
            self.witness.look()

    def resume(self):
        """Settle the card that was cut off, run it again, and undo whatever it did."""
        self.catch_up()
        for approval in self.witness.noted("approving")[-1:]:
            # Another worker may have got to the card first, and still be clearing up after it.
            until(partial(self._is_settled, approval["card"]))
            self._look_at(approval["card"])
            if self.run():
                self.take_back()
            self.repeat()

    def _is_settled(self, card):
        if self.world.operator.card(card).status == "running":
            self.world.operator.catch_up()
            return False
        return True

    def catch_up(self):
        # What a killed process had started, such as a git, runs on for a moment, and a person is slower than that.
        until(lambda: not _is_in_use(self.witness.folder))
        self.world.operator.catch_up()
        # Sayso takes git's locks. As after any crash of git, its message asks the person to remove those that are left.
        for lock in self.witness.folder.glob(".git/**/*.lock"):
            lock.unlink(missing_ok=True)

    def take_back(self):
        self.approve(*self.propose_undo()), self.run()

    def once_resumed(self):
        """What the folder should hold if the trial were resumed now, and met no further fault."""
        approvals = self.witness.noted("approving")
        return approvals[-1]["before"] if approvals else None

    def workspace(self):
        """The id of the folder's workspace, if it has one."""
        # A listing would measure the other trials' workspaces too, and wait for their locks.
        for name in os.listdir(top) if os.path.isdir(top := self.world.settings.workspaces) else ():
            if os.path.isdir(f"{top}/{name}/tree{self.witness.folder}"):
                return name
        return None

    def finish(self):
        for approval in self.witness.noted("approving")[-1:]:
            self._look_at(approval["card"])
        self.witness.note("finished")

    def _run(self, card):
        with suppress(Refusal):
            report = self.world.run(card)
            if report.error:
                self.witness.note("error", code=report.error.code)
            if report.ran:
                self._acknowledged("card.finished", card)

    def _look_at(self, card):
        return self.witness.look(self.world.operator.card(card).status)

    def _acknowledged(self, event, card):
        self.witness.note("acknowledged", event=event, card=card)


def faults_seen(world, witnesses):
    return verdict(witnesses, world.trash, world.settings.snapshots)


def unlogged(records, witnesses):
    """The events that Sayso acknowledged to a trial, and that are not among these records."""
    told = {(note["event"], note["card"]) for witness in witnesses for note in witness.noted("acknowledged")}
    return told - {(record.type, record.stream) for record in records}
