"""Taking checkpoints while an agent runs.

Whatever changes between two of them belongs to the step that the first began.
"""

import os
import threading
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace

from ....engine.core.errors import BadInput
from ....engine.core.next_step import suggest
from ..copy.workspace import Workspace
from .store import StepStore
from .survey import Survey


class Checkpoints:
    def __init__(self, workspace: Workspace) -> None:
        # This is imported here, so that the rest works on a system that has no inotify.
        from .watcher import Watcher

        self._workspace, self.store, self._watcher = workspace, StepStore(workspace), Watcher()
        self._meanwhile = ThreadPoolExecutor(1)
        self._is_resting = threading.Event()  # The last step's results are in, and its changes have been measured.
        self._meanwhile.submit(self._measure_apart, ends_step=True)

    def measure_meanwhile(self) -> None:
        """Measure while the model is thinking, so that little is left for when it calls a tool."""
        self._meanwhile.submit(self._measure_apart)

    def begin_step(self, *, overlaps: bool) -> int:
        """Take the checkpoint before a step, and return the step's number. It is on the disk when this returns."""
        return self._meanwhile.submit(self._begin_step, overlaps).result()

    def end_step(self) -> None:
        self._meanwhile.submit(self._measure_apart, ends_step=True).result()

    def share_step(self) -> None:
        with self.store.changing():
            if step := self.store.open_step():
                self.store.mark_overlapping(step)

    def close(self) -> None:
        self._meanwhile.shutdown()
        self._watcher.close()
        self.store.close()

    @contextmanager
    def _measuring(self) -> Generator[int]:
        """Yield how many paths have changed."""
        try:
            with self.store.changing():
                with Survey(self._workspace, self.store, self.store.open_step(), self._watcher.watch) as survey:
                    survey.walk_all() if (touched := self._watcher.take()) is None else survey.look_at(touched.items())
                yield survey.changed
        except BaseException:
            self._watcher.doubt()
            raise

    def _measure_apart(self, *, ends_step: bool = False) -> None:
        with self._measuring():
            if ends_step and self.store.open_step() is not None:
                close_step(self._workspace, self.store)
        self._is_resting.set()

    def _begin_step(self, overlaps: bool) -> int:
        with self._measuring() as changed:
            # What changes while no tool is running is the doing of a process that some step left behind.
            if (last := self.store.open_step()) and (overlaps or (changed and self._is_resting.is_set())):
                self.store.mark_overlapping(last)
            self.store.set_open_step(step := self.store.add_step(overlaps=overlaps))
        self._is_resting.clear()
        return step


@contextmanager
def steps_of(workspace: Workspace) -> Generator[StepStore | None]:
    """A workspace's record of its steps, if it has one. What a killed run left unmeasured is measured first."""
    if not os.path.exists(workspace.steps_file):
        yield None
        return
    with closing(StepStore(workspace)) as store:
        if store.open_step() is not None and not workspace.is_running():
            with store.changing():
                catch_up(workspace, store)
                close_step(workspace, store)
        yield store


@contextmanager
def steps_with(workspace: Workspace, step: int) -> Generator[StepStore]:
    with steps_of(workspace) as store:
        if not (store and step in store.steps()):
            advice = suggest("For its steps", "workspace log", workspace.id)
            raise BadInput("bad_argument", f"Workspace {workspace.id} has no step {step}.", advice)
        yield store


@contextmanager
def by_the_person(workspace: Workspace) -> Generator[None]:
    """Whatever changes in the copy during the block is no step's doing. No checkpoint is taken meanwhile."""
    with steps_of(workspace) as store:
        if not (store and store.steps()):
            yield
            return
        with store.changing():
            catch_up(workspace, store)
        with store.changing():
            yield
            with Survey(workspace, store, None) as survey:
                survey.walk_all()


def close_step(workspace: Workspace, store: StepStore) -> None:
    """Leave no step open, once all that the task has written is on the disk.

    Otherwise what a power cut did to those files would count as the person's change, which no rewind takes back.
    """
    # This has its own set of places, as another thread may be using the workspace's.
    own = replace(workspace)
    own.written.update(workspace.tree + path for path in store.known_paths())
    own.sync_written()
    store.set_open_step(None)


def catch_up(workspace: Workspace, store: StepStore) -> None:
    """Measure the whole copy, within a transaction."""
    with Survey(workspace, store, store.open_step()) as survey:
        survey.walk_all()
