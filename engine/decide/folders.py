"""Allowing folders. The allowed folders are events, so no setting can widen them."""

from ..core import events
from ..core.errors import BadInput, SaysoError
from ..core.next_step import suggest
from ..log.unit_of_work import UnitOfWork
from ..ports.files import Files
from ..run.expiry import caught_up


def allow(unit: UnitOfWork, files: Files, written: str) -> None:
    folder, denylist = files.spellings(written)[1], unit.runtime.denylist()
    if not files.is_folder(folder) and not denylist.why(folder):
        raise BadInput("bad_argument", f"{folder} is not a folder.", "Give a folder that exists.")

    def refused(error: SaysoError) -> tuple[str, events.Refused]:
        return events.DIRECT_STREAM, events.ProposalRefused(action="allow", code=error.code, message=error.message)

    with unit.recording_refusals(refused):
        denylist.check(folder)
    with caught_up(unit, unit.write) as log:
        if folder not in log.allowed_folders():
            log.append(events.POLICY_STREAM, events.FolderAllowed(path=folder, host=unit.runtime.host.name))


def disallow(unit: UnitOfWork, files: Files, written: str) -> None:
    as_written, resolved = files.spellings(written)
    with caught_up(unit, unit.write) as log:
        # The path as written comes first, because the folder that was allowed may since have become a link.
        folder = as_written if as_written in (allowed := log.allowed_folders()) else resolved
        if folder not in allowed:
            raise BadInput("bad_argument", f"{folder} is not one of the allowed folders.", suggest("See them", "allow"))
        log.append(events.POLICY_STREAM, events.FolderRemoved(path=folder, host=unit.runtime.host.name))
