"""A trial takes one real card, and perhaps its undo, through its life in a fresh folder while a witness watches.

A trial can be cut off anywhere. `resume` then does what a person would do next, from the witness's notes alone.
"""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from sayso.engine.core.errors import Refusal
from support.repositories import AT_ONE_TIME, shell
from support.tree_witness import contents, verdict
from support.workspaces import wrap

_AS_TESTER = "git -c user.name=Tester -c user.email=tester@example.org"
_TASK = "echo more >> a-{0}; rm -r old-{0}; mkdir -p new-{0}/deep; mv b-{0} new-{0}/deep; echo {0} > new-{0}/c"
_COMMIT = f"echo more >> a-{{0}}; git rm -q b-{{0}}; {_AS_TESTER} commit -qam Second; git branch topic/{{0}}"


def _trash(world, folder, script):
    return world.propose("trash", paths=[folder / f"a-{folder.name}", folder / f"old-{folder.name}"])


def _move(world, folder, script):
    paths = [folder / f"a-{folder.name}", folder / f"old-{folder.name}"]
    return world.propose("move", paths=paths, to=f"{folder}/new/deep/")


def _edit(world, folder, script):
    return world.propose("edit_file", path=folder / f"a-{folder.name}", old="first", new="edited")


def _command(world, folder, script):
    return world.propose("command", command=AT_ONE_TIME + script, cwd=folder)


def _workspace(world, folder, script):
    ran = wrap(world, f"cd {folder}; {script}", folders=[str(folder)])
    if ran.error:
        raise ran.error
    return ran.card


class Kind(NamedTuple):
    propose: Callable
    script: str  # Run directly on a twin of the folder, this shows what the card should do. `{0}` is the folder's name.
    setup: str = ""


KINDS = {
    "trash": Kind(_trash, "rm -r a-{0} old-{0}"),
    "move": Kind(_move, "mkdir -p new/deep; mv a-{0} old-{0} new/deep"),
    "edit": Kind(_edit, "sed -i s/first/edited/ a-{0}"),
    "command": Kind(_command, _TASK),
    "git": Kind(_command, _COMMIT, f"git init -q --template= -b main; git add -A; {_AS_TESTER} commit -qm First"),
    "workspace": Kind(_workspace, _TASK),
}


def _lay_out(folder, name, kind):
    """Every file gets a name and a text that no other trial has, so that none can stand in for a lost one."""
    (folder / f"old-{name}").mkdir(parents=True)
    for path in (f"a-{name}", f"b-{name}", f"old-{name}/inner"):
        (folder / path).write_text(f"The first text of {path}\n")
    if kind.setup:
        shell(f"set -e; {kind.setup}", folder)


class Trial:
    def __init__(self, world, witness):
        self.world, self.witness = world, witness

    def prepare(self, name):
        """Lay out the folder for this kind of card, and work out without Sayso what the card should leave there."""
        folder, kind = self.witness.folder, KINDS[name]
        _lay_out(folder, folder.name, kind)
        with tempfile.TemporaryDirectory() as twin:
            shutil.copytree(folder, twin, dirs_exist_ok=True)
            shell(f"set -e; {kind.script.format(folder.name)}", twin)
            self.witness.look()
            self.witness.note("prepared", kind=name, intended=contents(Path(twin)))

    def propose(self):
        [prepared], folder = self.witness.noted("prepared"), self.witness.folder
        kind = KINDS[prepared["kind"]]
        return self._proposed(kind.propose(self.world, folder, kind.script.format(folder.name))), prepared["intended"]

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
        self.world.operator.catch_up()
        # Sayso takes git's locks. As after any crash of git, its message asks the person to remove those that are left.
        for lock in self.witness.folder.glob(".git/**/*.lock"):
            lock.unlink(missing_ok=True)
        for approval in self.witness.noted("approving")[-1:]:
            self._look_at(approval["card"])
            if self.run():
                self.approve(*self.propose_undo()), self.run()
            self.repeat()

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
