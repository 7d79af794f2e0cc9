"""Git's settings: reading them, writing them, and the few that cross from a program's repository by default."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from ...system.programs import find_program
from .change import Setting
from .program import Git, split_at_nuls

Settings = Mapping[str, tuple[str, ...]]  # This maps each name to its values, of which the last one counts.

# These say how a repository is stored. None of them can name a program.
FORMAT = ("core.filemode", "core.ignorecase", "extensions.objectformat", "extensions.refstorage")
_WRITTEN_BY_GIT = re.compile(
    r"core\.(?:repositoryformatversion|bare|logallrefupdates|precomposeunicode|symlinks)|lfs\.repositoryformatversion"
)
_TRACKING = re.compile(r"(branch\..+)\.(?:remote|merge)")
_OF_A_REMOTE = re.compile(r"remote\..+\.(?:url|fetch|promisor|partialclonefilter)")
_OF_A_SUBMODULE = re.compile(r"submodule\.(.+)\.(?:url|active)")
# An address such as `ext::COMMAND` or `-oProxyCommand=…` would run a program, and so would an unknown scheme.
_PLAIN_VALUE = re.compile(r"(?:(?:https?|ssh|git|file)://)?(?!-)(?:(?!::|://)[^\n])*")


def read_settings(*options: str, cwd: str = "/", given: bytes = b"") -> list[tuple[str, str]]:
    """The names and values that `git config` lists with these options. Listing them runs nothing."""
    if not (git := find_program("git")):
        return []
    wanted = ("HOME", "XDG_CONFIG", "GIT_CONFIG", "USERPROFILE", "SYSTEMROOT")
    env = {name: value for name, value in os.environ.items() if name.startswith(wanted)}
    listed = b""
    with suppress(OSError, subprocess.TimeoutExpired):
        arguments = [git, "config", "--list", "-z", *options]
        ran = subprocess.run(arguments, input=given, env=env, cwd=cwd, capture_output=True, timeout=10, check=False)
        listed = ran.stdout
    entries = (entry.partition("\n") for entry in split_at_nuls(listed))
    return [(name, value if has_value else "true") for name, has_value, value in entries]


@lru_cache(maxsize=16)
def parse_settings(text: bytes) -> Settings:
    """The settings in one file. Files that it includes are not read."""
    found: dict[str, tuple[str, ...]] = {}
    for name, value in read_settings("--no-includes", "--file", "-", given=text) if text else ():
        found[name] = (*found.get(name, ()), value)
    return found


def value_of(settings: Settings, name: str, default: str = "") -> str:
    return settings.get(name, (default,))[-1]


def is_partial_clone(settings: Settings) -> bool:
    promisors = (name for name in settings if name.startswith("remote.") and name.endswith(".promisor"))
    return "extensions.partialclone" in settings or any(value_of(settings, name) == "true" for name in promisors)


def settings_text(entries: Iterable[tuple[str, str]]) -> bytes:
    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))

    sections: dict[str, list[str]] = {}
    for name, value in entries:
        section, _, rest = name.partition(".")
        subsection, _, key = rest.rpartition(".")
        heading = f"[{section} {quoted(subsection)}]" if subsection else f"[{section}]"
        sections.setdefault(heading, []).append(f"\t{key} = {value if value.isalnum() else quoted(value)}\n")
    return os.fsencode("".join(f"{heading}\n{''.join(lines)}" for heading, lines in sections.items()))


def write_settings(git: Git, file: str, settings: Iterable[Setting]) -> None:
    for name, _, values in settings:
        # Git exits with 5 if there was nothing to unset.
        git.run("config", "--file", file, "--unset-all", name, accepts=(0, 5))
        for value in values:
            git.run("config", "--file", file, "--add", name, value)


def with_settings(text: bytes, settings: Iterable[Setting]) -> bytes:
    with tempfile.TemporaryDirectory(prefix="sayso-git-") as folder:
        with open(place := f"{folder}/settings", "wb") as file:
            file.write(text)
        write_settings(Git(folder, place), place, settings)
        with open(place, "rb") as file:
            return file.read()


def changed_settings(old: Settings, new: Settings) -> list[Setting]:
    names = (name for name in {**old, **new} if name not in FORMAT and not _WRITTEN_BY_GIT.fullmatch(name))
    return [Setting(name, old.get(name, ()), new.get(name, ())) for name in names if old.get(name) != new.get(name)]


def is_tracking(setting: Setting, new: Settings, known: Settings) -> bool:
    """Whether a setting only says which branch of a `known` remote a branch follows, or ceases to."""
    if not (match := _TRACKING.fullmatch(setting.name)):
        return False
    remote = value_of(new, f"{match[1]}.remote", ".")
    return remote == "." or f"remote.{remote}.url" in known


def submodule_of(setting: Setting) -> str | None:
    """The name of the submodule that a setting only switches on, if it does."""
    match = _OF_A_SUBMODULE.fullmatch(setting.name)
    return match[1] if match and not setting.old and all(map(_PLAIN_VALUE.fullmatch, setting.new)) else None


def minimal_settings(new: Settings) -> Iterator[tuple[str, str]]:
    """What a new repository needs of its settings: its format, and the remotes that it was cloned from."""
    kept = {name: values[-1:] for name, values in new.items() if name in FORMAT and values[-1].isalnum()}
    yield "core.repositoryformatversion", "1" if any(name.startswith("extensions.") for name in kept) else "0"
    yield "core.bare", "true" if value_of(new, "core.bare") == "true" else "false"
    for name, values in new.items():
        if _OF_A_REMOTE.fullmatch(name) and all(map(_PLAIN_VALUE.fullmatch, values)):
            kept[name] = values
    yield from ((name, value) for name, values in kept.items() for value in values)
