"""Sayso's state folder, and the real places on this machine that are denied."""

import os
import re
import stat

from ..engine.core.denylist import HOME_LOCATIONS, SYSTEM_LOCATIONS
from ..engine.core.errors import Failure
from ..engine.core.policy import ADDED_BY_SETTINGS, Denylist
from .inspect.files.trash_can import home_trash
from .sandbox.scratch import scratch_places
from .settings import Settings

_OUR_FILES = re.compile(
    r"sayso\.db.*|(?:head.*|tokens|links|webhooks|notified)\.json|config\.toml|signing-key|spent|locks|snapshots\.git|rehearsals"
)
_MOVED_BY_VARIABLES = {
    "GNUPGHOME": "GPG keys",
    "PASSWORD_STORE_DIR": "a keychain",
    "AWS_SHARED_CREDENTIALS_FILE": "cloud credentials",
    "AZURE_CONFIG_DIR": "cloud credentials",
    "CLOUDSDK_CONFIG": "cloud credentials",
    "GOOGLE_APPLICATION_CREDENTIALS": "cloud credentials",
    "KUBECONFIG": "cloud credentials",
}
_XDG_FOLDERS = {".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME"}


def make_home(home: str) -> None:
    try:
        os.makedirs(home, mode=0o700, exist_ok=True)
        status = os.stat(home)
        if hasattr(os, "geteuid") and status.st_uid != os.geteuid():
            raise Failure(
                "store_unwritable",
                f"Sayso's state folder {home} belongs to another user.",
                "Run Sayso as that user, or set SAYSO_HOME to a folder of your own.",
            )
        # A folder that holds other things is not ours to close; our files in it are private anyway.
        if stat.S_IMODE(status.st_mode) & 0o077 and all(map(_OUR_FILES.fullmatch, os.listdir(home))):
            os.chmod(home, 0o700)
        os.makedirs(os.path.join(home, "locks"), mode=0o700, exist_ok=True)
    except OSError as error:
        raise Failure(
            "store_unwritable",
            f"Cannot use {home} as Sayso's state folder ({error.strerror}).",
            "Set SAYSO_HOME to a folder that you can write to, on a disk with free space.",
        ) from error


def build_denylist(settings: Settings) -> Denylist:
    locations = {path: what for what, paths in SYSTEM_LOCATIONS.items() for path in paths}
    for what, paths in HOME_LOCATIONS.items():
        locations |= {place: what for path in paths for place in _places_of(path)}
    for variable, what in _MOVED_BY_VARIABLES.items():
        locations |= {path: what for path in os.environ.get(variable, "").split(os.pathsep) if os.path.isabs(path)}
    locations |= dict.fromkeys(settings.deny_paths, ADDED_BY_SETTINGS)
    locations |= dict.fromkeys(filter(os.path.isabs, settings.modules), "a module that Sayso runs")
    locations[settings.trash or home_trash()] = "the Trash"
    state = [settings.home, *(settings.database + ending for ending in ("", "-wal", "-shm", "-journal", ".lock"))]
    locations |= dict.fromkeys([*state, *scratch_places(settings)], "Sayso's own state")
    # Both where it is named and where it really is: `~/.ssh` is often a link into a dotfiles folder.
    return Denylist(
        {place: what for path, what in locations.items() for place in _spellings(path)}, settings.deny_names
    )


def _places_of(relative: str) -> list[str]:
    places = [os.path.join(os.path.expanduser("~"), relative)]
    for prefix, variable in _XDG_FOLDERS.items():
        if relative.startswith(prefix) and os.path.isabs(folder := os.environ.get(variable, "")):
            places.append(os.path.join(folder, relative.removeprefix(prefix)))
    return places


def _spellings(path: str) -> set[str]:
    parent, name = os.path.split(os.path.normpath(path))
    named = os.path.join(os.path.realpath(parent), name)
    return {named, os.path.realpath(named)} if os.path.islink(named) else {named}
