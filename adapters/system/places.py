"""The system's own folders: those that are denied, and those that are seldom wise to allow."""

import os
import sys

from ...engine.core.denylist import SYSTEM_LOCATIONS, WINDOWS_LOCATIONS
from ...engine.core.path_policy import is_within

_SYSTEM = "/bin /boot /dev /etc /lib /lib64 /proc /sbin /sys /usr /var/lib /var/log /System /Library /private/etc"
_WINDOWS_SYSTEM = ("SYSTEMROOT", "PROGRAMFILES")


def system_locations() -> dict[str, str]:
    """Each denied location outside the home folder, with what it holds."""
    if sys.platform != "win32":
        return {path: what for what, paths in SYSTEM_LOCATIONS.items() for path in paths}
    places = ((*path.split("/"), what) for what, paths in WINDOWS_LOCATIONS.items() for path in paths)
    return {os.path.join(os.environ[root], *rest): what for root, *rest, what in places if root in os.environ}


def warning_about(folder: str) -> str | None:
    system = [*_SYSTEM.split(), *map(os.path.realpath, filter(None, map(os.environ.get, _WINDOWS_SYSTEM)))]
    if os.path.dirname(folder) == folder:
        holds = "every file on this machine"
    elif is_within(os.path.realpath(os.path.expanduser("~")), folder):
        holds = "your whole home folder"
    elif any(is_within(folder, each) or is_within(each, folder) for each in system):
        holds = "the system's own files"
    else:
        return None
    return f"{folder} holds {holds}. An agent can read all there that is not on the denylist, with no approval."


def xdg_folder(variable: str, usual: str) -> str:
    """The folder that a variable such as `XDG_CACHE_HOME` names, or the usual one if it is unset or relative."""
    written = os.environ.get(variable, "")
    return written if os.path.isabs(written) else os.path.expanduser(usual)


def home() -> str:
    """The home folder as the person's tools name it, which may be through a link."""
    return os.path.normpath(os.path.expanduser("~"))


def with_tilde(path: str) -> str:
    folder = next((each for each in (home(), os.path.realpath(home())) if is_within(path, each)), None)
    return f"~{path.removeprefix(folder)}" if folder else path
