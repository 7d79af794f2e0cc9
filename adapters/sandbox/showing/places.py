"""Where the person's files are, under each of their names."""

import os
from collections.abc import Mapping
from string import Template

from ....engine.core.path_policy import is_within
from ...system.places import home

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
# These folders under /usr are hidden, because people keep their own files in them.
NOT_SYSTEM = ("/usr/src", "/usr/local/src", "/usr/local/var", "/usr/local/etc")
# Each of these places in the home folder is elsewhere if its variable is set.
MOVED = {
    ".cache": "$XDG_CACHE_HOME",
    ".cache/ms-playwright": "$PLAYWRIGHT_BROWSERS_PATH",
    ".cache/pip": "$PIP_CACHE_DIR",
    ".cache/pre-commit": "$PRE_COMMIT_HOME",
    ".cache/uv": "$UV_CACHE_DIR",
    ".cargo": "$CARGO_HOME",
    ".condarc": "$CONDARC",
    ".config": "$XDG_CONFIG_HOME",
    ".config/pip/pip.conf": "$PIP_CONFIG_FILE",
    ".gradle": "$GRADLE_USER_HOME",
    ".local/share": "$XDG_DATA_HOME",
    ".local/share/pnpm": "$PNPM_HOME",
    ".local/state": "$XDG_STATE_HOME",
    ".npm": "$npm_config_cache",
    ".npmrc": "$NPM_CONFIG_USERCONFIG",
    "go": "$GOPATH",
    "go/pkg/mod": "$GOMODCACHE",
}
_MOST_LINKS = 40
_INSIDE_SYSTEM, _INSIDE_OTHERS = (tuple(f"{each}/" for each in part) for part in ((*SYSTEM, "/etc"), NOT_SYSTEM))


def in_home(name: str, moved: Mapping[str, str] = MOVED) -> str:
    """Where a path in the home folder is, given the variables that move such paths."""
    for usual in sorted((each for each in moved if is_within(name, each)), reverse=True):
        if os.path.isabs(place := Template(moved[usual]).safe_substitute(os.environ).partition(os.pathsep)[0]):
            return os.path.normpath(place + name.removeprefix(usual))
    return f"{home()}/{name}"


def is_system(path: str) -> bool:
    """Whether every sandbox shows this path as it is."""
    return f"{path}/".startswith(_INSIDE_SYSTEM) and not f"{path}/".startswith(_INSIDE_OTHERS)


class Links(dict[str, str]):
    """The links on the way to all that is shown, each with its target as it is written."""

    def __init__(self) -> None:
        self._real: dict[str, str] = {"/": "/", "": "/"}

    def follow(self, path: str, depth: int = 0) -> str:
        """The real path of an absolute one. Each link that is met is remembered."""
        if (known := self._real.get(path)) is None:
            parent, _, name = path.rpartition("/")
            known = os.path.normpath(os.path.join(folder := self.follow(parent, depth), name))
            if depth < _MOST_LINKS and os.path.islink(known):
                self[known] = target = os.readlink(known)
                known = self.follow(os.path.join(folder, target), depth + 1)
            self._real[path] = known
        return known

    def inside(self, path: str) -> str:
        """Where a path leads in the sandbox, which has only these links."""
        for _ in range(_MOST_LINKS):
            if not (link := min((each for each in self if is_within(path, each)), key=len, default=None)):
                break
            path = os.path.realpath(link) + path.removeprefix(link)
        return path
