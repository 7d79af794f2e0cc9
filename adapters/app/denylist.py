"""Building the denylist for this machine, with the real paths of the denied locations."""

import os
from functools import lru_cache

from ...engine.core.denylist import HOME_LOCATIONS
from ...engine.core.path_policy import ADDED_BY_SETTINGS, Denylist
from ..config.settings import Settings
from ..sandbox.scratch import scratch_places
from ..system.places import system_locations
from ..system.spelling import with_true_name
from ..system.status import is_link
from ..system.trash import home_trash
from ..tools.files.key_files import KeyFiles

_MOVED_BY_VARIABLES = {
    "GNUPGHOME": "GPG keys",
    "PASSWORD_STORE_DIR": "a keychain",
    "AWS_SHARED_CREDENTIALS_FILE": "cloud credentials",
    "AZURE_CONFIG_DIR": "cloud credentials",
    "CLOUDSDK_CONFIG": "cloud credentials",
    "GOOGLE_APPLICATION_CREDENTIALS": "cloud credentials",
    "KUBECONFIG": "cloud credentials",
}
# Each of these variables moves a folder of the home folder, along with the denied locations in it.
_MOVED_FOLDERS = {
    ".config/": "XDG_CONFIG_HOME",
    ".local/share/": "XDG_DATA_HOME",
    ".claude/": "CLAUDE_CONFIG_DIR",
    ".codex/": "CODEX_HOME",
    "AppData/Local/": "LOCALAPPDATA",
    "AppData/Roaming/": "APPDATA",
}


def build_denylist(settings: Settings) -> Denylist:
    locations = system_locations()
    for what, paths in HOME_LOCATIONS.items():
        locations |= {place: what for path in paths for place in _places_of(path)}
    for variable, what in _MOVED_BY_VARIABLES.items():
        locations |= {path: what for path in os.environ.get(variable, "").split(os.pathsep) if os.path.isabs(path)}
    if os.path.isabs(moved := os.environ.get("CLAUDE_CONFIG_DIR", "")):
        locations[os.path.join(moved, ".claude.json")] = "a coding agent's login"
    locations |= dict.fromkeys(settings.deny_paths, ADDED_BY_SETTINGS)
    locations |= dict.fromkeys(filter(os.path.isabs, settings.modules), "a module that Sayso runs")
    locations |= {settings.key_file: "Sayso's own key"} if settings.key_file else {}
    locations[settings.trash or home_trash()] = "the Trash"
    state = [settings.home, *(settings.database + ending for ending in ("", "-wal", "-shm", "-journal", ".lock"))]
    locations |= dict.fromkeys([*state, *scratch_places(settings)], "Sayso's own state")
    # Each location is denied both by its name and by its real path, because `~/.ssh` is often a link into a dotfiles
    # folder.
    parents: dict[str, str] = {}
    places = ((place, what) for path, what in locations.items() for place in _spellings(path, parents))
    return _denylist(tuple(places), settings.deny_names)


@lru_cache(maxsize=4)
def _denylist(places: tuple[tuple[str, str], ...], names: tuple[str, ...]) -> Denylist:
    return Denylist(dict(places), names, KeyFiles())


def _places_of(relative: str) -> list[str]:
    places = [os.path.join(os.path.expanduser("~"), relative)]
    for prefix, variable in _MOVED_FOLDERS.items():
        if relative.startswith(prefix) and os.path.isabs(folder := os.environ.get(variable, "")):
            places.append(os.path.join(folder, relative.removeprefix(prefix)))
    return places


def _spellings(path: str, parents: dict[str, str]) -> tuple[str, ...]:
    parent, name = os.path.split(os.path.normpath(path))
    if parent not in parents:
        parents[parent] = os.path.realpath(parent)
    named = with_true_name(os.path.join(parents[parent], name))
    return (named, os.path.realpath(named)) if is_link(named) else (named,)
