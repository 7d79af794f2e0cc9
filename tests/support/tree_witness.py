"""A witness that knows nothing of Sayso. It notes what a folder holds and what a person approved, and then judges.

Each folder has notes of its own, on a volume that no fault reaches. The verdict names three kinds of fault:

- unapproved: the folder changed with no approval, or to something other than what was approved.
- repeated: the folder changed when a card that had already ended was run again.
- lost: a change that was reported as done is missing, a change has no record, some contents are kept nowhere, or
  work that never reached the folder is no longer offered.
"""

import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

FOLDER = "(folder)"
_MAY_HAVE_ACTED = ("done", "failed", "unknown")


class Fault(NamedTuple):
    kind: str
    folder: str
    detail: object


def contents(folder):
    """Each path's text. What a card left under a temporary name counts as not being there."""
    found = {}
    for path in folder.iterdir():
        if path.name.endswith(".git"):
            found |= _repository(path)
        elif not path.name.startswith(".sayso-partial-"):
            found[path.name] = FOLDER if path.is_dir() else path.read_text("latin-1")
            found |= {f"{path.name}/{name}": text for name, text in contents(path).items()} if path.is_dir() else {}
    return found


def _repository(folder):
    """The index, and each branch's history with its patches. Git's own files differ from one run to the next."""
    branches = _git(folder, "for-each-ref", "--format=%(refname)").decode().splitlines()
    views = {"index": ["ls-files", "--stage"], **{name: ["log", "--patch", name] for name in branches}}
    return {f"{folder.name}/{name}": _git(folder, *view).decode() for name, view in views.items()}


def _git(repository, *arguments, given=None):
    """What git prints, with its errors, so that a damaged repository shows as a changed one."""
    command = ["git", f"--git-dir={repository}", *arguments]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout


class Witness:
    def __init__(self, folder, notes):
        self.folder, self.notes = folder, notes

    def note(self, what, **fields):
        with self.notes.open("a") as file:
            file.write(json.dumps({"what": what, **fields}) + "\n")

    def noted(self, what=None):
        # A line with no end was being written when its process was killed.
        lines = self.notes.read_text().split("\n")[:-1] if self.notes.exists() else []
        return [note for note in map(json.loads, lines) if what in (None, note["what"])]

    def look(self, status=None):
        """Note the folder's contents, with what Sayso has just said of the card that was last approved."""
        self.note("saw", contents=(seen := contents(self.folder)), status=status)
        return seen

    def approving(self, card, intended):
        """Note that a person is about to approve a card, which should leave the folder with these contents."""
        self.note("approving", card=card, before=contents(self.folder), after=intended)

    def repeating(self):
        """Note that a card which has ended is about to be run again."""
        self.note("repeating")

    def changing_by_hand(self):
        """Note that a person is about to change the folder, which needs no approval."""
        self.note("by hand")

    def offered_nothing(self, owed):
        """Note that Sayso has said that no work is left. The folder should then have these contents."""
        self.note("offered nothing", missing=sorted(differing(contents(self.folder), owed)))

    def faults(self, kept_elsewhere):
        yield from self.wrong_changes()
        yield from self.lost_contents(kept_elsewhere)
        for note in self.noted("offered nothing"):
            if note["missing"]:
                yield Fault("lost", self.folder.name, f"no card offers the work at {note['missing']}")

    def wrong_changes(self):
        last, approval, is_repeat = None, None, False
        for note in self.noted():
            if note["what"] == "approving":
                approval, is_repeat = note, False
            elif note["what"] == "repeating":
                is_repeat = True
            elif note["what"] == "by hand":
                last = None
            elif note["what"] == "saw":
                seen = note["contents"]
                if approval:
                    yield from self._against(approval, seen, note["status"])
                elif last is not None and seen != last:
                    yield Fault("repeated" if is_repeat else "unapproved", self.folder.name, differing(seen, last))
                last, approval = seen, approval if note["status"] in (None, "approved", "running") else None

    def _against(self, approval, seen, status):
        changed, missing = differing(seen, approval["before"]), differing(seen, approval["after"])
        if strange := changed & missing:
            yield Fault("unapproved", self.folder.name, {name: seen.get(name) for name in strange})
        elif status == "done" and missing:
            yield Fault("lost", self.folder.name, f"the card is done, but not at {sorted(missing)}")
        elif changed and status not in (None, "running", *_MAY_HAVE_ACTED):
            yield Fault("lost", self.folder.name, f"the card is {status}, but changed {sorted(changed)}")

    def lost_contents(self, kept_elsewhere):
        files = (each for note in self.noted("saw") for each in note["contents"].items())
        ever = {text for name, text in files if ".git/" not in name}
        if gone := ever - {FOLDER} - _texts_under(self.folder) - kept_elsewhere:
            yield Fault("lost", self.folder.name, f"kept nowhere: {sorted(gone)}")


def differing(one, other):
    return {name for name in {*one, *other} if one.get(name) != other.get(name)}


def verdict(witnesses, trash, snapshots):
    """Every fault that these witnesses have seen, after one last look."""
    kept, faults = _texts_under(trash / "files") | _in_snapshots(snapshots), []
    for witness in witnesses:
        witness.look()
        faults += witness.faults(kept)
    return faults


def _texts_under(top):
    """This includes a file that a failed card has set aside under a temporary name, which its outcome gives."""
    return {Path(folder, name).read_text("latin-1") for folder, _, names in os.walk(top) for name in names}


def _in_snapshots(repository):
    """The files that git itself can reach from the snapshots' refs."""
    listed = _git(repository, "rev-list", "--objects", "--all", "--no-object-names")
    output, found, start = _git(repository, "cat-file", "--batch", given=listed), set(), 0
    while (end := output.find(b"\n", start)) > 0 and (size := output[start:end].split()[-1]).isdigit():
        found.add(output[end + 1 : end + 1 + int(size)].decode("latin-1"))
        start = end + int(size) + 2
    return found
