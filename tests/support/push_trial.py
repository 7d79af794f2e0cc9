"""Trials of a push to a bare repository.

The remote stands for another machine, so it lies beside the witness's notes, where no fault reaches. The folder has a
link to it, through which the witness sees its branches as part of the folder.
"""

import sys

from support.crashes import kill_after
from support.repositories import shell
from support.trials import AS_TESTER, IN_GIT, Kind, Trial

_AT_THE_REMOTE = f"{AS_TESTER} --git-dir=remote.git"
_BY_A_COLLEAGUE = (
    f"{_AT_THE_REMOTE} update-ref refs/heads/main $({_AT_THE_REMOTE} commit-tree -p main -m Theirs main^{{{{tree}}}})"
)
# The remote gets no tracking branch here, as the person's git writes that without syncing it.
_AHEAD = f"git config remote.origin.url remote.git; echo more >> a-{{0}}; {AS_TESTER} commit -qam Second"
PUSH = Kind(lambda world, folder, script: world.propose("push", repository=folder), "git push -q origin main", IN_GIT)


class PushTrial(Trial):
    def lay_out(self):
        super().lay_out()
        folder, remote = self.witness.folder, self.witness.notes.with_suffix(".git")
        script = f"git clone -q --bare --template= --no-hardlinks . {remote}; ln -s {remote} remote.git"
        shell(f"set -e; {script}; {_AHEAD.format(folder.name)}", folder)

    def play(self, dice, cycle):
        if dice.random() < 0.25:
            self.approve(*self.propose_and_be_overtaken()), cycle(self.run), self.repeat()
        else:
            super().play(dice, cycle)

    def propose_and_be_overtaken(self):
        """A colleague pushes once the card is made. It must then change nothing, or their commit would be lost."""
        card, _ = self.propose()
        self.by_hand(_BY_A_COLLEAGUE)
        return card, self.witness.look()

    def aim(self, dice):
        def audit(event, arguments):
            if event == "subprocess.Popen" and "push" in arguments[1]:
                kill_after(dice.random() * 0.04)

        sys.addaudithook(audit)

    def go_on(self, dice, cycle):
        self.take_back()

    def take_back(self):
        """A push has no undo. Once the remote has been set back by hand, a second push would show."""
        self.by_hand(f"{_AT_THE_REMOTE} update-ref refs/heads/main main~")
