"""The allowed folders. They are events, so no setting can widen them."""

from ..core import events
from ..core.errors import BadInput
from ..log.runtime import Workbench
from ..run.expiry import catch_up


class Folders:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    def allowed(self) -> tuple[str, ...]:
        with self._bench.journal.read() as log:
            return log.allowed_folders()

    def allow(self, path: str) -> None:
        """`path` is absolute and resolved."""
        bench = self._bench
        catch_up(bench)
        with bench.recording_refusals(
            events.DIRECT_STREAM,
            lambda error: events.ProposalRefused(action="allow", code=error.code, message=error.message),
        ):
            bench.denylist().check(path)
        with bench.journal.write() as entry:
            if path not in entry.allowed_folders():
                entry.append(events.POLICY_STREAM, events.FolderAllowed(path=path, host=bench.host.name))

    def remove(self, path: str) -> None:
        catch_up(self._bench)
        with self._bench.journal.write() as entry:
            if path not in entry.allowed_folders():
                raise BadInput("bad_argument", f"{path} is not one of the allowed folders.", "See them: sayso allow")
            entry.append(events.POLICY_STREAM, events.FolderRemoved(path=path, host=self._bench.host.name))
