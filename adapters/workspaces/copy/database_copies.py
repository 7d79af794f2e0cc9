"""Copying a person's SQLite database as one consistent file, even while a program writes to it."""

import errno
import os
import sqlite3
import stat
from contextlib import closing, suppress
from urllib.parse import quote

from ....engine.core.errors import Refusal
from ...changes.databases import SIDES_WITH_DATA, recover, side_files
from ...system.bulk_copy import copy_with_mode_and_time
from ...system.files import Stamp, file_stamp
from .stamps import stamp_at

_WAIT_SECONDS = 20


def copy_database(path: str, destination: str) -> Stamp:
    """Return the stamp that the database's own file had beforehand."""
    stamps = _stamps(path)
    _remove(destination)
    try:
        # Opening a database writes beside it. So it is opened only if it changes while its files are being copied.
        if not _copy_at_rest(path, destination, stamps):
            _remove(destination)
            _back_up(path, destination)
    finally:
        for side in filter(os.path.lexists, side_files(destination)):
            os.unlink(side)
    os.chmod(destination, stat.S_IMODE(stamps[""][0]) | stat.S_IRUSR)
    os.utime(destination, ns=(stamps[""][2], stamps[""][2]))
    return stamps[""]


def _stamps(path: str) -> dict[str, Stamp]:
    sides = {
        suffix: stamp for suffix in SIDES_WITH_DATA if (stamp := stamp_at(path + suffix)) and stat.S_ISREG(stamp[0])
    }
    return {"": file_stamp(os.lstat(path)), **sides}


def _copy_at_rest(path: str, destination: str, stamps: dict[str, Stamp]) -> bool:
    with suppress(FileNotFoundError):
        for suffix in stamps:
            copy_with_mode_and_time(path + suffix, destination + suffix)
            os.chmod(destination + suffix, 0o600)
        if _stamps(path) == stamps:
            if len(stamps) > 1:
                recover(destination, path)
            return True
    return False


def _back_up(path: str, destination: str) -> None:
    address = f"file:{quote(os.fsencode(path))}?mode=ro"
    try:
        with (
            closing(sqlite3.connect(address, timeout=_WAIT_SECONDS, uri=True, isolation_level=None)) as source,
            closing(sqlite3.connect(destination)) as copy,
        ):
            # Taking the read lock first makes this give up in time, where the backup itself would wait for ever.
            source.execute("BEGIN")
            source.execute("PRAGMA schema_version")
            source.backup(copy)
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_FULL":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), destination) from error
        message = f"The database {path} is being written to, and no consistent copy could be made ({error})."
        raise Refusal("file_in_use", message, "Close the program that writes to it, then try again.") from error


def _remove(destination: str) -> None:
    for path in filter(os.path.lexists, (destination, *side_files(destination))):
        os.unlink(path)
