"""How a workspace's program was last started, so that it can go on and its work can be checked."""

from contextlib import suppress

from ....engine.core import lossless
from ....engine.core.values import Frozen
from ....engine.core.wrap_options import WrapOptions
from ...system.syncing import write_privately
from .workspace import Workspace


class LastRun(Frozen):
    command: tuple[str, ...] = ()  # This is as the person gave it, however often it has been resumed since.
    cwd: str = ""
    options: WrapOptions = WrapOptions()
    model_hosts: tuple[str, ...] = ()

    def save(self, workspace: Workspace) -> None:
        write_privately(f"{workspace.path}/run.json", lossless.dumps(self.model_dump()).encode())


def last_run_in(workspace: Workspace) -> LastRun:
    with suppress(FileNotFoundError), open(f"{workspace.path}/run.json", encoding="utf-8") as file:
        return LastRun.model_validate(lossless.loads(file.read()))
    return LastRun()
