"""Finding the person's programs, from `PATH` and from what those programs lead to. No manager is known by its name."""

import os
import re
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from string import Template

from ....engine.core.path_policy import is_within
from ...system.places import home
from .installations import (
    COMMAND_FOLDERS,
    installation_of,
    is_a_program,
    is_a_project,
    names_in,
    parts_of_manager,
    program_folders,
)
from .places import Links, in_home, is_system

# Any other folder on PATH has its programs shown one by one. Windows' own folders, under WSL, hold far more than this.
_MOST_LOOSE_ENTRIES = 300
_SCRIPT_BYTES = 4_096
_NAMES_A_PREFIX = re.compile(r"(?!XDG_)\w+(?:_HOME|ROOT|_DIR|_PREFIX)|VIRTUAL_ENV")
_STARTS_ANOTHER = re.compile(r"(?m)\A#!.*|^.*\bexec\b.*")
_A_PATH = re.compile(r"""(?:~|\$\{?\w+\}?"?)?/[^\s"';|&()]+""")
_OWN_FOLDER = re.compile(r"""\$\(dirname (?:-- )?"?\$0"?\)|\$\{0%/\*\}""")
_OF_LIBRARIES = ("PYTHONPATH", "CLASSPATH", "NODE_PATH", "PKG_CONFIG_PATH", "CPATH", "LIBRARY_PATH")
# Poetry, Pipenv, Hatch, PDM and virtualenvwrapper keep a project's environment away from it, and nothing links there.
_ENVIRONMENTS = (
    *(".cache/pypoetry/virtualenvs", ".local/share/virtualenvs", ".local/share/hatch/env", ".local/share/pdm/venvs"),
    ".virtualenvs",
)
_ALTERNATIVES = "/etc/alternatives"


class Tools:
    def __init__(self, links: Links, is_wanted: Callable[[str], bool]) -> None:
        self.paths: set[str] = set()  # These are the real paths to show.
        self.command_folders: set[str] = set()  # People drop any file into these, so they are searched for secrets.
        self.managers: set[str] = set()  # These are the folders of version managers.
        self.choices: set[str] = set()  # These files say which version a manager runs.
        self.libraries: list[str] = []  # The person has put these on the search path of some language.
        self.names: set[str] = set()  # These are the names of all the commands on PATH.
        self._links, self._is_wanted = links, is_wanted
        self._seen: set[str] = set()

    def add_from(self, variables: Mapping[str, str]) -> None:
        for folder in dict.fromkeys([*_absolute_in(variables.get("PATH", "")), _ALTERNATIVES]):
            self._add_commands(folder)
        self._add(each for each in _absolute_in(variables.get("LD_LIBRARY_PATH", "")) if re.search(r"/lib\d*$", each))
        libraries = (each for name in _OF_LIBRARIES for each in _absolute_in(variables.get(name, "")))
        self.libraries = [each for each in libraries if not (is_within(home(), each) or is_a_project(each))]
        self._add(filter(os.path.isdir, map(in_home, _ENVIRONMENTS)))
        for name, value in variables.items():
            if _NAMES_A_PREFIX.fullmatch(name) and os.path.isabs(value) and os.path.isdir(value):
                self._add_manager(value)
                self._add(program_folders(self._links.follow(value)) if os.path.isdir(f"{value}/bin") else ())
        # A manager's shims may be compiled, and so lead nowhere. It then keeps its versions under its own name.
        for folder, lead in ((home(), "."), (in_home(".local/share"), "")):
            for name in names_in(folder):
                if name.startswith(lead) and name.removeprefix(lead) in self.names:
                    self._add_manager(f"{folder}/{name}")

    def add_program(self, path: str, *, only_installed: bool = False) -> bool:
        """Show a program with its installation, and what it starts. Return whether it is part of an installation."""
        real = os.path.realpath(path)
        if not (os.path.isfile(real) and self._is_wanted(real)):
            return False
        beside = [] if is_system(real) else installation_of(real)
        if only_installed and not (beside or is_system(real)):
            return False
        self._add([path, *beside])
        if self._is_new(real) and not is_system(real):
            self._add_started_by(real)
        return True

    def _add(self, paths: Iterable[str]) -> None:
        self.paths.update(real for real in map(self._links.follow, paths) if os.path.exists(real))

    def _is_new(self, key: str) -> bool:
        return not (key in self._seen or self._seen.add(key))

    def _add_commands(self, written: str) -> None:
        if not (os.path.isdir(written) and self._is_new(folder := self._links.follow(written))):
            return
        with suppress(OSError), os.scandir(folder) as listing:
            entries = [*listing]
            self.names.update(each.name for each in entries)
            if is_system(folder):
                self._add_leaving_the_system(each.path for each in entries if each.is_symlink())
            elif self._is_wanted(folder):
                self._add_own_commands(folder, entries)

    def _add_leaving_the_system(self, links: Iterable[str]) -> None:
        for link in links:
            if (target := os.readlink(link)).startswith(("/", "../../")) and not is_system(target):
                self.add_program(link)

    def _add_own_commands(self, folder: str, entries: list[os.DirEntry[str]]) -> None:
        if is_whole := os.path.basename(folder) in COMMAND_FOLDERS:
            prefix = os.path.dirname(folder)
            self._add([folder, *program_folders(prefix)])
            self._add_manager(prefix)
            self.command_folders.add(folder)
        elif len(entries) > _MOST_LOOSE_ENTRIES:
            return
        for entry in filter(_is_a_program, entries):
            if is_whole and not entry.is_symlink():
                self._add_started_by(entry.path)
            elif not (is_whole and "/" not in os.readlink(entry.path)):
                self.add_program(entry.path)

    def _add_manager(self, root: str) -> None:
        if self._is_new(f"{root}//") and self._is_wanted(real := os.path.realpath(root)):
            folders, choices = parts_of_manager(real)
            self._add([*(each.replace(real, root, 1) for each in folders)])
            self.choices.update(choices)
            self.managers.update([real] if folders else [])

    def _add_started_by(self, script: str) -> None:
        """A script needs its interpreter, and a shim the program that it hands over to."""
        with suppress(OSError), open(script, "rb", buffering=0) as file:
            if not (start := file.read(_SCRIPT_BYTES)).startswith(b"#!"):
                return
            folder, lines = os.path.dirname(script), "\n".join(_STARTS_ANOTHER.findall(os.fsdecode(start)))
            for written in _A_PATH.findall(_OWN_FOLDER.sub("$basedir", lines)):
                if self._is_new(f"{folder}\0{written}"):
                    values = {**os.environ, "basedir": folder}
                    path = os.path.expanduser(Template(written.replace('"', "")).safe_substitute(values))
                    if is_a_program(path):
                        self.add_program(path, only_installed=is_a_project(os.path.dirname(os.path.realpath(path))))


def _absolute_in(search_path: str) -> list[str]:
    return [os.path.normpath(each) for each in search_path.split(os.pathsep) if os.path.isabs(each)]


def _is_a_program(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):
        return stat.S_ISREG(mode := entry.stat().st_mode) and bool(mode & 0o111)
    return False
