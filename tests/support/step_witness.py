"""A witness of a workspace's copy too. Like the witness of the folder, it knows nothing of Sayso.

It notes the copy just before each step, and the step's own command notes that it was released. A step is lost if it
was released and is not on record, or if going back to it gives anything but what the copy then held.
"""

import json
from pathlib import Path

from support.tree_witness import Fault, Witness, contents, differing


def announcement(step):
    """A command that notes a step's release, if the agent that runs it has the notes as its standard output."""
    return f"echo '{json.dumps({'what': 'released', 'step': step})}' >> /proc/$PPID/fd/1"


class StepWitness(Witness):
    def found_copy(self, workspace, copy):
        self.note("copy", workspace=workspace, copy=copy)

    def before_step(self, step):
        self.note("before", step=step, contents=self._in_the_copy())

    def released(self):
        return [note["step"] for note in self.noted("released")]

    def told_of(self, steps):
        """Note which steps Sayso has on record, at a time when no agent runs."""
        self.note("told", missing=sorted({*self.released()} - {*steps}))

    def went_back(self, step):
        """Note the copy once Sayso has answered the wish to go back to a step, whatever that answer was."""
        self.note("went back", step=step, contents=self._in_the_copy())

    def faults(self, kept_elsewhere):
        yield from super().faults(kept_elsewhere)
        before = {}
        for note in self.noted():
            if note["what"] == "before":
                before.setdefault(note["step"], note["contents"])
            elif note["what"] == "told" and note["missing"]:
                yield Fault("lost", self.folder.name, f"steps {note['missing']} were released, and are not on record")
            elif note["what"] == "went back" and (wrong := differing(note["contents"], before[note["step"]])):
                yield Fault("lost", self.folder.name, f"step {note['step']} is not restored at {sorted(wrong)}")

    def _in_the_copy(self):
        return contents(Path(self.noted("copy")[0]["copy"]))
