"""Trials of a recorded agent's checkpoints, and of rewinds to them. Neither may change the real folder."""

import errno
import os
from functools import partial
from unittest.mock import patch

from sayso.adapters.workspaces import wrapped_run
from sayso.adapters.workspaces.environment.options import Wanted
from sayso.adapters.workspaces.recorder.budget import price_of
from sayso.engine.core.errors import BadInput, Failure, Refusal
from support.crashes import kill_after, kill_at_call
from support.shell_model import END, install_small_agent, shell_model
from support.step_witness import announcement
from support.trials import AS_TESTER, IN_GIT, TASK, Kind, Trial

# Each step replaces a version that only a checkpoint then holds.
_STEPS = (
    TASK,
    f"echo second > new-{{0}}/c; git add -A; {AS_TESTER} commit -qm Second",
    "rm -r new-{0}; echo third > new-{0}; echo third >> a-{0}",
)
_FIRST_REWIND = len(_STEPS) + 1  # A rewind is itself a step, and going back to that step takes it back.
STEPS = Kind(None, "", IN_GIT)


def admit_the_agent(world):
    """Give the small agent its profile. The prices are loaded here, or each forked worker would load them again."""
    install_small_agent(world)
    price_of(("claude-sonnet-4-5",), {})


class CheckpointTrial(Trial):
    _at_step = staticmethod(lambda step: None)

    def play(self, dice, cycle):
        cycle(self.run_agent)
        self.check_each_step()

    def aim(self, dice):
        doomed, folder = dice.randint(1, _FIRST_REWIND), self.witness.folder
        # The calls fall within the checkpoint. The delay also reaches its commit, the tool and the next request.
        kill = dice.choice([partial(kill_at_call, dice.randint(1, 8), folder), partial(kill_after, dice.random() / 10)])
        self._at_step = lambda step: step == doomed and kill()

    def run_agent(self):
        world, witness, folder = self.world, self.witness, str(self.witness.folder)

        def reply(step, request):
            witness.before_step(step) if step < _FIRST_REWIND else witness.note("all steps ran")
            self._at_step(step)
            return (
                f"{announcement(step)}; {_STEPS[step - 1].format(witness.folder.name)}" if _STEPS[step - 1 :] else END
            )

        def brief(briefing):
            witness.found_copy(briefing.workspace.id, briefing.workspace.tree + folder)

        script = str(world.home / "small_agent.py")
        wanted = Wanted(["/usr/bin/python3", script, "anthropic", "Do the work."], folders=[folder], read=[script])
        with (
            shell_model([partial(reply, step) for step in range(1, _FIRST_REWIND + 1)]) as model,
            patch.dict(os.environ, model.variables),
            witness.notes.open("a") as notes,
        ):
            wrapped_run.wrap(world.operator, world.settings, wanted, notes.fileno(), brief)

    def rewind(self, step):
        [copy] = self.witness.noted("copy")
        if self.witness.noted("all steps ran"):
            self.witness.before_step(_FIRST_REWIND)
        try:
            rewound = self.world.operator.workspaces.steps.rewind(copy["workspace"], step)
        except BadInput:
            # Sayso knows no such step. That is right only if the copy is as it was before it, which the witness judges.
            pass
        except Refusal as refusal:
            raise Failure(refusal.code, refusal.message, "Have the next process try again.") from refusal
        else:
            if any(os.strerror(errno.ENOSPC) in each.why for each in rewound.not_restored):
                raise Failure("disk_full", "The rewind says that it is not whole.", "Have the next process try again.")
        self.witness.went_back(step)

    def check_each_step(self):
        if released := self.witness.released():
            log = self.world.operator.workspaces.steps.log(self.witness.noted("copy")[0]["workspace"])
            self.witness.told_of([each.step for each in log.steps if each.calls])
            for step in reversed(released):
                self.rewind(step)

    def resume(self):
        self.catch_up()
        self.check_each_step()


class RewindTrial(CheckpointTrial):
    def play(self, dice, cycle):
        self.run_agent()
        if self.witness.noted("all steps ran"):
            for step in (*dice.sample(range(1, _FIRST_REWIND), 2), _FIRST_REWIND):
                cycle(partial(self.try_rewind, step, is_repeated=dice.random() < 0.5))

    def aim(self, dice):
        # A rewind goes by way of open folders, so its calls show only a file's own name, or a temporary one.
        kill_at_call(dice.randint(1, 16), self.witness.folder.name, ".sayso-", only_writes=True)

    def try_rewind(self, step, *, is_repeated):
        """`is_repeated` says whether the person would first repeat this rewind if it were cut off, or take it back."""
        self.witness.note("rewinding", step=step, is_repeated=is_repeated)
        self.rewind(step)

    def resume(self):
        self.catch_up()
        for note in self.witness.noted("rewinding")[-1:]:
            if note["is_repeated"]:
                self.rewind(note["step"])
            self.rewind(_FIRST_REWIND)
        self.check_each_step()
