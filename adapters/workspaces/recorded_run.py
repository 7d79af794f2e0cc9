"""Setting a recorder up for one run, and closing it."""

import os
from collections.abc import Callable, Generator
from contextlib import closing, contextmanager

from ...engine.api.workspaces import Run
from ...engine.core.errors import Refusal
from ..sandbox.showing.tool_settings import read_small
from .copy.workspace import Workspace
from .environment.arrangement import Arrangement
from .recorder.budget import Budget, load_prices_meanwhile
from .recorder.masking import Masks
from .recorder.prompts import Habits
from .recorder.recorder import Recorder
from .steps.checkpoints import Checkpoints


@contextmanager
def recorder_for(
    workspace: Workspace, arrangement: Arrangement, run: Run, stop: Callable[[], None]
) -> Generator[Recorder]:
    """`stop` ends the agent, once the person has refused to let it spend more."""

    def ask(spent: float, more: float) -> float:
        try:
            return run.budget.ask(spent, more)
        except Refusal:
            if run.budget.is_rejected:
                stop()
            raise

    load_prices_meanwhile()
    files = (read_small(path) for root in workspace.roots for path in run.context.policy.exposed_in(root))
    exposed = [os.fsdecode(data) for data in files if data]
    profile, dollars = arrangement.profile, arrangement.options.budget or workspace.settings.budget
    with closing(Checkpoints(workspace)) as checkpoints:
        masks = Masks(*checkpoints.store.secrets(), arrangement.secrets, exposed)
        habits = Habits(profile.own_prompts, profile.housekeeping, profile.has_tools)
        recorder = Recorder(run.recording(), checkpoints, masks, Budget(dollars, ask), habits)
        try:
            yield recorder
        finally:
            recorder.close(run.exit_code)
