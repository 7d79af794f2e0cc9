"""How much of an installation is shown: its program folders, and never data, settings or another repository."""

import os
import re
from contextlib import suppress
from glob import glob

from ....engine.core.path_policy import is_within
from ...changes.git.layout import work_tree_of
from ...system.places import home
from .places import in_home

COMMAND_FOLDERS = ("bin", "sbin", "condabin", "shims", ".bin")
_PROGRAM_FOLDERS = re.compile(
    r"s?bin|shims|lib(?:32|64|exec)?|include|share|plugins|node_modules|_internal|pyvenv\.cfg"
)
# An installation that has the first name needs the others too. In any other folder, they would be settings or data.
_OF_ONE_KIND = {
    "conda-meta": r"conda-meta|condabin|etc|ssl|go|fonts|.+-conda.*-linux-.+",
    "release": r"release|conf|jre|jmods",
    "boot": r"boot|conf",
    "VERSION": r"VERSION|src|pkg|api|misc|go\.env",
}
_ENVIRONMENT_SIGNS = ("pyvenv.cfg", "conda-meta")
_VERSIONS = re.compile(r"(?:\w+-)?versions|installs|toolchains|candidates|envs|tools|python|venvs")
_OF_A_MANAGER = re.compile(r"\w+\.d|alias(?:es)?|current|default")
_CHOICE_OF_VERSION = ("version", "settings.toml")
_A_SCRIPT = re.compile(r".*\.(?:[cm]?[jt]s|py|sh|rb|pl|jar)")
_PACKAGES = re.compile(r".*?/(?:node_modules|\.pnpm)(?=/)")


def names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def is_a_project(folder: str) -> bool:
    """Whether a folder is part of a repository that the person works in.

    Version managers are often installed by cloning them, but into a hidden folder. A home folder can be a repository
    too.
    """
    tree, real_home = work_tree_of(folder), os.path.realpath(home())
    if not tree or is_within(real_home, tree) or "/." in tree.removeprefix(real_home):
        return False
    return not any(os.path.exists(f"{folder}/{sign}") for sign in _ENVIRONMENT_SIGNS)


def program_folders(prefix: str) -> list[str]:
    """What is shown of the folder that holds a `bin`."""
    if is_within(os.path.realpath(home()), prefix) or is_a_project(prefix):
        return []
    names = names_in(prefix)
    kinds = [pattern for sign, pattern in _OF_ONE_KIND.items() if sign in names and "bin" in names]
    wanted = (name for name in names if _PROGRAM_FOLDERS.fullmatch(name) or any(re.fullmatch(k, name) for k in kinds))
    # Every program keeps the person's data in `~/.local/share`.
    data = {os.path.realpath(each) for each in (in_home(".local/share"), f"{home()}/.local/share")}
    return [path for name in wanted if os.path.realpath(path := f"{prefix}/{name}") not in data]


def is_a_program(path: str) -> bool:
    """A command's other arguments, such as a folder of documents, are no reason to show those."""
    return os.path.isabs(path) and os.path.isfile(path) and bool(os.access(path, os.X_OK) or _A_SCRIPT.fullmatch(path))


def installation_of(program: str) -> list[str]:
    """What a program needs beside its own file, which is nothing if it is not part of an installation."""
    folder = os.path.dirname(program)
    if packages := _PACKAGES.match(program):
        return [packages[0]]
    if os.path.basename(folder) in (*COMMAND_FOLDERS, "libexec"):
        return program_folders(os.path.dirname(folder))
    if os.path.basename(os.path.dirname(folder)) in ("versions", "releases", "opt") and not is_a_project(folder):
        return [folder]
    return []


def installations_in(folder: str) -> list[str]:
    """The prefixes in a version manager's folder of versions."""
    found = next(filter(None, (glob(f"{'*/' * depth}bin/", root_dir=folder) for depth in (1, 2, 3))), ())
    return [f"{folder}/{each.removesuffix('/bin/')}" for each in found]


def parts_of_manager(root: str) -> tuple[list[str], list[str]]:
    """If a folder is a version manager's, the folders of it that are shown, and the files that choose a version."""
    names = names_in(root)
    plain = {"versions"} if not {"bin", "shims"}.isdisjoint(names) else set[str]()
    versions = [
        f"{root}/{name}"
        for name in filter(_VERSIONS.fullmatch, names)
        if name in plain or installations_in(f"{root}/{name}")
    ]
    if not versions or is_within(os.path.realpath(home()), root) or is_a_project(root):
        return [], []
    others = [f"{root}/{name}" for name in filter(_OF_A_MANAGER.fullmatch, names)]
    return [*versions, *others, *program_folders(root)], [f"{root}/{name}" for name in _CHOICE_OF_VERSION]
