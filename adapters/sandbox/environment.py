"""The clean environment that a command gets, set up so that looking at a project writes nothing in it."""

import os
import shlex
from collections.abc import Mapping

from ...engine.core.redaction import redact
from ..system.shell import system_variables

# fmt: off
_PASSED_ON = (
    "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT",
    "PYENV_VERSION", "JAVA_HOME", "NVM_DIR", "VOLTA_HOME", "NODE_OPTIONS", "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN", "CARGO_HOME", "RUSTFLAGS", "GOROOT", "GOPATH", "GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN",
    "GRADLE_USER_HOME", "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "MAKEFLAGS",
)
_OF_THE_TERMINAL = ("TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR")
_NOT_FOR_A_PROGRAM = (
    *_OF_THE_TERMINAL, "XDG_CACHE_HOME", "npm_config_cache", "CARGO_HOME", "GOPATH", "GOMODCACHE", "GRADLE_USER_HOME",
)
_VERSION_MANAGERS = {
    "RUSTUP_HOME": "~/.rustup", "PYENV_ROOT": "~/.pyenv", "VOLTA_HOME": "~/.volta", "RBENV_ROOT": "~/.rbenv",
    "ASDF_DATA_DIR": "~/.asdf",
}
# fmt: on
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


def environment(private: str, temporary: str, git_settings: Mapping[str, str]) -> dict[str, str]:
    """The command's environment variables. `private` is its scratch folder, by the path at which it sees that."""
    found = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    found = {name: value for name, value in found.items() if redact(value) == value}
    git_settings = {**git_settings, **_GIT_SETTINGS}
    found |= {
        "PATH": os.pathsep.join(filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))),
        "HOME": os.path.realpath(os.path.expanduser("~")),
        "TMPDIR": temporary,
        "TERM": "dumb",
        "NO_COLOR": "1",
        "PAGER": "cat",
        "XDG_CACHE_HOME": f"{private}/cache",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_ADDOPTS": shlex.join(["-o", f"cache_dir={private}/pytest"]),
        "HYPOTHESIS_STORAGE_DIRECTORY": f"{private}/hypothesis",
        "MYPY_CACHE_DIR": f"{private}/mypy",
        "RUFF_CACHE_DIR": f"{private}/ruff",
        "npm_config_cache": f"{private}/npm",
        "npm_config_update_notifier": "false",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_GLOBAL": f"{private}/gitconfig",
        "GIT_CONFIG_COUNT": str(len(git_settings)),
    }
    for number, (name, value) in enumerate(git_settings.items()):
        found |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return found | system_variables(temporary)


def program_environment(private: str, home: str, git_settings: Mapping[str, str]) -> dict[str, str]:
    """A wrapped program's variables. It has a real terminal, and a home of its own in which caches last."""
    found = environment(private, "/tmp", git_settings)
    found = {name: value for name, value in found.items() if name not in _NOT_FOR_A_PROGRAM}
    found |= {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
    # Version managers look for their toolchains in the home folder, unless they are told where those are.
    places = {name: os.path.realpath(os.path.expanduser(path)) for name, path in _VERSION_MANAGERS.items()}
    return {name: path for name, path in places.items() if os.path.isdir(path)} | found | {"HOME": home}
