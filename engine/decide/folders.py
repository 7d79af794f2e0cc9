"""Allowing folders and exposing files. Both are events, so no setting can widen them."""

from functools import partial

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
    with unit.recording_refusals(partial(_refused, "allow")):
        denylist.check(folder)
    with caught_up(unit, unit.write) as log:
        if folder not in log.allowed_folders():
            log.append(events.POLICY_STREAM, events.FolderAllowed(path=folder, host=unit.runtime.name))


def disallow(unit: UnitOfWork, files: Files, written: str) -> None:
    as_written, resolved = files.spellings(written)
    with caught_up(unit, unit.write) as log:
        # The path as written comes first, because the folder that was allowed may since have become a link.
        folder = as_written if as_written in (allowed := log.allowed_folders()) else resolved
        if folder not in allowed:
            raise BadInput("bad_argument", f"{folder} is not one of the allowed folders.", suggest("See them", "allow"))
        log.append(events.POLICY_STREAM, events.FolderRemoved(path=folder, host=unit.runtime.name))


def expose(unit: UnitOfWork, files: Files, written: str) -> None:
    """Lift the built-in name rules from one file. If that is a link, they are lifted from the link and its target."""
    policy, paths = unit.current_context().policy, files.link_and_target(written)
    with unit.recording_refusals(partial(_refused, "expose")):
        for path in paths:
            policy.exposing(paths).check_read(path)
    if files.is_folder(paths[-1]):
        raise BadInput("bad_argument", f"{paths[-1]} is a folder.", "Give one file.")
    if not files.exists(paths[-1]):
        raise BadInput("bad_argument", f"There is no {paths[-1]}.", "Give a file that exists.")
    if not (named := [path for path in paths if policy.denylist.name_rule(path)]):
        raise BadInput("bad_argument", f"{paths[0]} is not denied for its name.", "It can be used as it is.")
    with caught_up(unit, unit.write) as log:
        for path in named:
            if path not in log.policy().exposed:
                log.append(events.POLICY_STREAM, events.FileExposed(path=path, host=unit.runtime.name))


def hide(unit: UnitOfWork, files: Files, written: str) -> None:
    paths = dict.fromkeys([*files.spellings(written), *files.link_and_target(written)])
    with caught_up(unit, unit.write) as log:
        if not (exposed := [path for path in paths if path in log.policy().exposed]):
            raise BadInput("bad_argument", f"{written} is not an exposed file.", suggest("See them", "expose"))
        for path in exposed:
            log.append(events.POLICY_STREAM, events.FileHidden(path=path, host=unit.runtime.name))


def _refused(action: str, error: SaysoError) -> tuple[str, events.Refused]:
    return events.DIRECT_STREAM, events.ProposalRefused(action=action, code=error.code, message=error.message)
