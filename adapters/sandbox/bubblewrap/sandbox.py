"""Running a command under bubblewrap: on an overlay or a copy to rehearse it, or on the real folder."""

import os
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.ports.tools import Context
from ...changes.file_view import FileView
from ...changes.git.layers import with_hidden_marked
from ...changes.walking import ANOTHER_VOLUME
from ...config.settings import Settings
from ...system.files import open_plain
from ...system.shell import bash_arguments
from ..environment import environment, private_caches
from ..folder_scan import FolderScan, scan_folder
from ..interface import PRIVATE, WITHOUT_REHEARSAL, CommandResult, Job, Rehearsal, Support
from ..limits import MOST_PROCESSES, Limits
from ..running import follow
from ..scratch import scratch_folder_in
from ..showing.shown import Shown
from ..showing.tool_variables import tool_variables
from . import mounts
from .collecting import FolderChanges, JoinedChanges
from .invocation import Invocation
from .launching import launch
from .overlay import is_the_obstacle, limits_met, make_layers, remove_work_folders
from .private_copy import PrivateCopy
from .support import USE_ANOTHER_VOLUME, Place, best_place, bubblewrap_support, working_build

# This runs the command, and then names the sandbox's other processes, which will all be ended when it exits. Its own
# standard error is closed, so that bash does not add "Killed" to the command's output.
_WATCH_FOR_LEFTOVERS = f"""exec 3>&2 2>&-; "$0" "$@" 2>&3 3>&-; status=$?
for each in /proc/[0-9]*; do
    [[ $each = /proc/1 || $each = /proc/$$ || ! -e $each/exe ]] || echo "$(< "$each/comm")"
done > {PRIVATE}/left; exit $status"""


class _DidNotStart(Refusal):
    """Bubblewrap failed before it started the command."""


@dataclass(frozen=True)
class Bubblewrap:
    settings: Settings

    def support(self) -> Support:
        return bubblewrap_support(self.settings)

    @contextmanager
    def rehearse(self, job: Job, view: FileView, context: Context) -> Generator[Rehearsal]:
        """Rehearse on an overlay, which costs nothing to set up, or on a copy if there is none or it is in the way."""
        if not (place := best_place(working_build(), self.settings, job.folders)).keeps_attributes:
            message = f"That cannot be rehearsed, because files in {place.path} cannot have user attributes."
            raise Refusal("no_sandbox", message, f"{USE_ANOTHER_VOLUME} {WITHOUT_REHEARSAL}")
        scans = [scan_folder(folder, context, find_shared=True) for folder in job.folders]
        for scan in scans:
            # What the plan's waiting cards move along with a folder is hidden in its new place too.
            scan.hidden |= {new: scan.hidden[old] for new, old in view.carried.items() if old in scan.hidden}
        view = with_hidden_marked(view, [path for scan in scans for path in scan.hidden])
        attempt = partial(self._rehearsal, job, place, scans, view, context)
        # An overlay cannot cover a folder that has a mount in it.
        if place.holds_overlays and not any(ANOTHER_VOLUME in scan.hidden.values() for scan in scans):
            # Nor can every volume be a lower layer, which only mounting it shows.
            with suppress(_DidNotStart), attempt(on_a_copy=False) as rehearsal:
                if not is_the_obstacle(rehearsal.ran.output):
                    yield rehearsal
                    return
        with attempt(on_a_copy=True) as rehearsal:
            yield rehearsal

    @contextmanager
    def _rehearsal(
        self, job: Job, place: Place, scans: Sequence[FolderScan], view: FileView, context: Context, *, on_a_copy: bool
    ) -> Generator[Rehearsal]:
        with scratch_folder_in(place.path) as scratch, Invocation(working_build()) as invocation:
            arguments, collectors = dict[str, list[str]](), dict[str, Callable[[], FolderChanges]]()
            for number, scan in enumerate(scans):
                os.mkdir(layers := f"{scratch}/{number}")
                copy = PrivateCopy(f"{layers}/upper", view, scan, context) if on_a_copy else None
                upper = f"{layers}/upper" if copy else make_layers(layers, view, scan)
                arguments[scan.root] = (
                    mounts.copied(scan.root, layers) if copy else mounts.overlaid(invocation, scan.root, layers)
                )
                collectors[scan.root] = partial(FolderChanges, upper, copy, scan, view, context, self.settings)
            ran = self._run(invocation, job, arguments, scans, place, scratch, context, for_real=False)
            hidden = sorted(path for scan in scans for path in scan.hidden)
            yield Rehearsal(
                ran,
                hidden,
                limits_met(ran.output),
                lambda: JoinedChanges({folder: collect() for folder, collect in collectors.items()}),
                min(scan.began for scan in scans),
            )

    def run(self, job: Job, context: Context, last_check: Callable[[], None]) -> CommandResult:
        place = best_place(build := working_build(), self.settings, [job.root])
        with scratch_folder_in(place.path) as scratch, Invocation(build) as invocation:
            folders = {job.root: mounts.direct(job.root, scan := scan_folder(job.root, context), scratch)}
            last_check()
            return self._run(invocation, job, folders, [scan], place, scratch, context, for_real=True)

    def _run(
        self,
        invocation: Invocation,
        job: Job,
        folders: Mapping[str, list[str]],
        scans: Sequence[FolderScan],
        place: Place,
        scratch: str,
        context: Context,
        *,
        for_real: bool,
    ) -> CommandResult:
        """`folders` has the arguments that mount each folder that the command works in."""
        shell, settings = bash_arguments(job.command), self.settings
        os.mkdir(private := f"{scratch}/private")
        shown = Shown([*folders], job.cwd, (link for scan in scans for link in scan.links), context, settings)
        shown.git.write(private, PRIVATE)
        limits = Limits(settings, scratch, job.root if for_real else scratch)
        # Bash reads this file as it starts. Prefixing the command instead would show in its error messages.
        with open(f"{private}/limits", "w") as file:
            file.write(f"unset BASH_ENV; ulimit -c 0 -u {4 * MOST_PROCESSES} 2>&-\n")
        forced = shown.git.forced if for_real else shown.git.forced_until_applied
        env = environment(PRIVATE, PRIVATE if job.root == "/tmp" else "/tmp", forced, network=job.network)
        env |= private_caches(PRIVATE) if shown.is_in_a_root(shown.home) else {}
        variables, files = tool_variables(shown, env)
        env |= variables | dict(job.credentials)
        env["BASH_ENV"] = f"{PRIVATE}/limits"
        shell = [shell[0], "-c", _WATCH_FOR_LEFTOVERS, *shell] if for_real else shell
        layout = mounts.lay_out(invocation, shown, job.cwd, scratch, settings)
        mounts.around_a_command(layout, shown, settings, has_overlays=place.holds_overlays)
        for name, data in files.items():
            layout.file(f"{PRIVATE}/{name}", data)
        for root, arguments in folders.items():
            layout.worked_in(root, arguments)
        around = [*["--share-net"] * job.network, *layout.arguments()]
        with ExitStack() as stack:
            process, status, end = launch(stack, invocation, [*around, "--chdir", job.cwd, "--", *shell], env)
            ran = follow(process, end, job, limits, context, "Running" if for_real else "Rehearsing")
            # Bubblewrap reports an exit code only if it got as far as starting the command.
            if not ran.stopped and b"exit-code" not in status.read():
                step = suggest("See what this system can do with", "doctor") if for_real else WITHOUT_REHEARSAL
                raise _DidNotStart("no_sandbox", f"The sandbox did not start ({ran.output.strip()}).", step)
        remove_work_folders(scratch)
        return replace(ran, left_running=_left_running(private))


def _left_running(private: str) -> tuple[str, ...]:
    with suppress(OSError), open_plain(f"{private}/left") as file:
        return tuple(os.fsdecode(file.read(4_096) or b"").splitlines())
    return ()
