"""The clean environment that a command gets, set up so that looking at a project writes nothing in it."""

import os
import re
import shutil
from contextlib import suppress

from ...engine.core.path_policy import Denylist

_PASSED_ON = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "VIRTUAL_ENV", "JAVA_HOME",
    "PYENV_VERSION", "RUSTUP_TOOLCHAIN")  # fmt: skip
_GIT_SETTINGS = {
    "diff.autoRefreshIndex": "false",
    # Git must ignore inode numbers and change times, because they differ between a rehearsal and the real folder.
    "core.checkStat": "minimal",
    "core.trustctime": "false",
    # Git's file monitor and its maintenance are switched off, because they would outlive the command.
    "core.fsmonitor": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_GIT_IDENTITY = {"user": "name|email", "init": "defaultbranch", "core": "autocrlf|excludesfile"}


def environment(private: str, temporary: str) -> dict[str, str]:
    """The command's environment variables. `private` is its scratch folder, by the path at which it sees that."""
    found = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    found |= {
        "PATH": os.pathsep.join(filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))),
        "HOME": os.path.realpath(os.path.expanduser("~")),
        "TMPDIR": temporary,
        "TERM": "dumb",
        "NO_COLOR": "1",
        "PAGER": "cat",
        "XDG_CACHE_HOME": f"{private}/cache",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_ADDOPTS": f"-o 'cache_dir={private}/pytest'",
        "HYPOTHESIS_STORAGE_DIRECTORY": f"{private}/hypothesis",
        "MYPY_CACHE_DIR": f"{private}/mypy",
        "RUFF_CACHE_DIR": f"{private}/ruff",
        "npm_config_cache": f"{private}/npm",
        "npm_config_update_notifier": "false",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_GLOBAL": f"{private}/gitconfig",
        "GIT_CONFIG_COUNT": str(len(_GIT_SETTINGS)),
    }
    for number, (name, value) in enumerate(_GIT_SETTINGS.items()):
        found |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return found


def write_git_identity(private: str, seen_as: str, denylist: Denylist) -> None:
    """Write a git config with just enough of the user's settings to commit.

    The rest could hold tokens or run programs.
    """
    kept: list[str] = []
    for path in ("~/.config/git/config", "~/.gitconfig"):
        with suppress(OSError), open(os.path.expanduser(path), encoding="utf-8-sig", errors="surrogateescape") as file:
            section = ""
            for line in map(str.strip, file):
                if line.startswith("["):
                    section = line[1:].partition("]")[0].strip().lower()
                elif section in _GIT_IDENTITY and re.fullmatch(rf"(?i)(?:{_GIT_IDENTITY[section]})\s*=.*[^\\]", line):
                    if line.lower().startswith("excludesfile"):
                        _copy_ignore_list(line.partition("=")[2].strip().strip('"'), private, denylist)
                        line = f'excludesFile = "{seen_as}/gitignore"'
                    kept.append(f"[{section}]\n{line}\n")
    with open(os.path.join(private, "gitconfig"), "w", encoding="utf-8", errors="surrogateescape") as file:
        file.writelines(kept)


def _copy_ignore_list(written: str, private: str, denylist: Denylist) -> None:
    if os.path.isfile(path := os.path.realpath(os.path.expanduser(written))) and not denylist.why(path):
        with suppress(OSError):
            shutil.copyfile(path, os.path.join(private, "gitignore"))
