"""The OS user that Sayso runs as. Windows has no numeric user ids, owners or permission bits."""

import getpass
import os
import sys
from contextlib import suppress


def user_id() -> int | None:
    return None if sys.platform == "win32" else os.geteuid()


def group_id() -> int | None:
    """The main group, which new files get unless their folder is setgid."""
    return None if sys.platform == "win32" else os.getegid()


def can_give_group(group: int | None) -> bool:
    return sys.platform == "win32" or is_root() or group in (None, os.getegid(), *os.getgroups())


def group_name(group: int) -> str:
    if sys.platform != "win32":
        import grp

        with suppress(KeyError):
            return grp.getgrgid(group).gr_name
    return str(group)


def is_root() -> bool:
    return user_id() == 0


def user_name() -> str:
    if sys.platform == "win32":
        return getpass.getuser()
    import pwd

    # The name comes from the user database, because $USER can be set to anything.
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def is_ours(status: os.stat_result) -> bool:
    """Whether this user owns the file."""
    return user_id() in (None, status.st_uid)


def is_open_to_others(status: os.stat_result) -> bool:
    return sys.platform != "win32" and bool(status.st_mode & 0o077)


def owners_of(status: os.stat_result) -> tuple[int | None, int | None]:
    """A file's user and group."""
    return (None, None) if sys.platform == "win32" else (status.st_uid, status.st_gid)


def umask() -> int:
    if sys.platform == "win32":
        # This gives a new entry the mode that `status.lstat` reports for it.
        return 0o022
    # Read the umask from /proc if possible. The portable way sets it for a moment, which other threads would see.
    try:
        # The file is not read as text, because it starts with the program's name, which may hold any bytes.
        with open("/proc/self/status", "rb") as file:
            return next(int(line.split()[1], 8) for line in file if line.startswith(b"Umask:"))
    except (OSError, StopIteration):
        os.umask(mask := os.umask(0o077))
        return mask
