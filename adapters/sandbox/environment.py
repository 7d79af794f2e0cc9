"""The variables that a command or a wrapped program gets: the person's own that choose a tool, and no secret."""

import os
import re
import shlex
from collections.abc import Mapping

from ..system.shell import system_variables
from .showing.logins import LOGIN_IN_URL, addresses_without_logins, looks_secret
from .showing.places import MOVED

_PASSED_ON = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|USER|LOGNAME|SHELL|EMAIL|GIT_(?:AUTHOR|COMMITTER)_(?:NAME|EMAIL)|JJ_(?:USER|EMAIL)"
    r"|CC|CXX|(?:C|CXX|CPP|LD|MAKE|RUST)FLAGS|(?:PKG_CONFIG|LD_LIBRARY|LIBRARY|NODE|GEM)_PATH|(?:C|CLASS|PYTHON)PATH"
    r"|CI|SOURCE_DATE_EPOCH|(?:NODE|RAILS|RACK|MIX)_ENV"
    r"|VIRTUAL_ENV|NODE_OPTIONS|GO(?:ROOT|PATH|BIN|MODCACHE|FLAGS|TOOLCHAIN|PROXY|PRIVATE|NOPROXY|(?:NO)?SUMDB|INSECURE)"
    r"|(?i:PIP|UV|NPM_CONFIG|PNPM|YARN|COREPACK|CARGO|RUSTUP|CONDA|MAMBA|MAVEN|GRADLE|JAVA|CMAKE|CGO|POETRY)_\w+"
    # A version manager is told where it is, and which version to run, by variables like these.
    r"|\w+_(?:HOME|ROOT|DIR|PREFIX|VERSION)"
)
# These would lead to the person's sessions, logins or repository, or past the sandbox's own proxy and certificates.
_NEVER = re.compile(
    r"(?:SAYSO|GIT|SSL|XDG_RUNTIME|CLAUDE|CODEX|GEMINI|OPENCODE)_(?!AUTHOR|COMMITTER)\w+"
    r"|(?i:\w+_(?:\w*PROXY|CERT|CAFILE|CAINFO|SSL_VERIFY))"
)
_OF_A_PROXY = re.compile(r"(?i)(?:https?|all|no)_proxy")
_OF_THE_TERMINAL = ("TERM", "COLORTERM", "TERM_PROGRAM", "NO_COLOR")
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


def passed_variables() -> dict[str, str]:
    """An address keeps its place without its login, so that a private index is not exchanged for the public one."""
    moving = {each.removeprefix("$") for each in MOVED.values()}
    names = (
        name for name in os.environ if name in moving or (_PASSED_ON.fullmatch(name) and not _NEVER.fullmatch(name))
    )
    found = {name: addresses_without_logins(os.environ[name]) for name in names}
    found = {name: value for name, value in found.items() if not looks_secret(name, value, or_random=False)}
    folders = filter(os.path.isabs, os.environ.get("PATH", os.defpath).split(os.pathsep))
    return found | {"PATH": os.pathsep.join(folders)}


def _common(private: str, git_settings: Mapping[str, str]) -> dict[str, str]:
    """These keep a look at a project from writing in it."""
    git_settings = {**git_settings, **_GIT_SETTINGS}
    found = passed_variables() | {
        "HOME": os.path.normpath(os.path.expanduser("~")),
        "PAGER": "cat",
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTEST_ADDOPTS": shlex.join(["-o", f"cache_dir={private}/pytest"]),
        "HYPOTHESIS_STORAGE_DIRECTORY": f"{private}/hypothesis",
        "MYPY_CACHE_DIR": f"{private}/mypy",
        "RUFF_CACHE_DIR": f"{private}/ruff",
        "npm_config_update_notifier": "false",
        "UV_LINK_MODE": "copy",  # Its store is another mount, so it would warn that it cannot link.
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_COUNT": str(len(git_settings)),
    }
    for number, (name, value) in enumerate(git_settings.items()):
        found |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return found


def environment(private: str, temporary: str, git_settings: Mapping[str, str], *, network: bool) -> dict[str, str]:
    """A command's variables. `private` is its scratch folder, by the path at which it sees that."""
    proxies = {name: LOGIN_IN_URL.sub("", each) for name, each in os.environ.items() if _OF_A_PROXY.fullmatch(name)}
    own = {"TMPDIR": temporary, "TERM": "dumb", "NO_COLOR": "1", "GIT_CONFIG_GLOBAL": f"{private}/gitconfig"}
    return _common(private, git_settings) | (proxies if network else {}) | own | system_variables(temporary)


def private_caches(private: str) -> dict[str, str]:
    """For a command that could otherwise write to the person's real caches."""
    return {"XDG_CACHE_HOME": f"{private}/cache", "npm_config_cache": f"{private}/npm"}


def program_environment(private: str, git_settings: Mapping[str, str]) -> dict[str, str]:
    """A wrapped program's variables. It has a real terminal."""
    terminal = {name: os.environ[name] for name in _OF_THE_TERMINAL if name in os.environ}
    return _common(private, git_settings) | terminal | {"TMPDIR": "/tmp"}
