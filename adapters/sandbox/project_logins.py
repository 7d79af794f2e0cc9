"""The settings files that a project needs and that can hold a login. A workspace gets them without it."""

import os
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress

from ...engine.core.errors import Refusal
from ...engine.core.path_policy import with_originals
from ..changes.git.layout import git_folders, work_tree_of
from ..changes.git.settings import parse_settings
from ..changes.trees import DISK, read
from .showing.logins import LOGIN_IN_URL, table_without_secrets, without_logins

_OF_GIT = ("/config", "/config.worktree")
_OF_AGENTS = (
    *("/.mcp.json", "/.claude/settings.json", "/.claude/settings.local.json", "/.codex/config.toml", "/opencode.json"),
    *("/.gemini/settings.json", "/.cursor/mcp.json", "/.vscode/mcp.json", "/opencode.jsonc"),
)
_OF_OTHER_TOOLS = (
    *_OF_AGENTS,
    *("/.npmrc", "/.yarnrc", "/.yarnrc.yml", "/bunfig.toml", "/pip.conf", "/pip.ini", "/uv.toml", "/.condarc"),
    *("/.gemrc", "/.bundle/config", "/.cargo/config", "/.cargo/config.toml", "/gradle.properties"),
    *("/.m2/settings.xml", "/.mvn/settings.xml", "/nuget.config", "/NuGet.config", "/NuGet.Config", "/.lfsconfig"),
)


class LoginFiles:
    def __init__(self, roots: Iterable[str]) -> None:
        """The files that the roots' git settings include, under any name, are settings too."""
        pending = [f"{git_folders(top)[1]}/config" for top in map(work_tree_of, roots) if top]
        for file in pending:
            settings = parse_settings(text if b"[include" in (text := read(DISK, file)).lower() else b"")
            named = (
                each for name in settings if re.fullmatch(r"include(?:if\..*)?\.path", name) for each in settings[name]
            )
            paths = (os.path.realpath(os.path.join(os.path.dirname(file), os.path.expanduser(each))) for each in named)
            pending += {*paths} - {*pending}
        self._included = {*pending}
        # Every file of a project is asked about, so one search clears the names that cannot be a copy of one of these.
        names = {os.path.basename(each) for each in (*_OF_GIT, *_OF_OTHER_TOOLS, *pending)}
        self._clue = re.compile("|".join(map(re.escape, names)))

    def follow(self, links: Iterable[str]) -> None:
        """A settings file that is a link makes its target one, whatever that is named."""
        targets = {os.path.realpath(link) for link in links if self.may_hold_one(link)}
        self._included |= targets
        self._clue = re.compile(
            "|".join([self._clue.pattern, *(re.escape(os.path.basename(each)) for each in targets)])
        )

    def may_hold_one(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        originals = [f"{folder}/{each}" for each in with_originals(name)] if self._clue.search(name) else []
        return _is_a_reflog(path) or any(
            each in self._included or each.endswith(_OF_OTHER_TOOLS) or _is_gits_own(each) for each in originals
        )

    def holds_one(self, path: str) -> bool:
        return self.may_hold_one(path) and self.stripped(path, data := read(DISK, path)) != data

    def stripped(self, path: str, data: bytes) -> bytes:
        if not self.may_hold_one(path):
            return data
        if name := next((each for each in with_originals(path) if each.endswith(_OF_AGENTS)), None):
            return table_without_secrets(name, data)
        # A reflog keeps the address that was given to `git pull`, and needs all of its lines.
        return os.fsencode(LOGIN_IN_URL.sub("", os.fsdecode(data))) if _is_a_reflog(path) else without_logins(data)


def refuse_logins_in_reftables(paths: Iterable[str]) -> None:
    """A reftable keeps its reflogs in compressed blocks, which cannot be copied without one of their lines."""
    for path in (path for path in paths if path.endswith(".ref") and "/reftable/" in path):
        for block in re.finditer(rb"(?s)g...(?=x)", data := read(DISK, path)):
            with suppress(zlib.error):
                if re.search(
                    rb"://[^/\s:@]*:[^/\s]*@", zlib.decompressobj().decompress(memoryview(data)[block.end() :])
                ):
                    message = f"The reflog in {os.path.dirname(path)} holds an address with a password."
                    hint = "Find it with git reflog --all, remove it with git reflog delete, and run git pack-refs."
                    raise Refusal("denied", message, hint)


def _is_gits_own(path: str) -> bool:
    # A bare repository's folder can have any name, so it is known by its HEAD.
    return path.endswith(_OF_GIT) and os.path.lexists(f"{os.path.dirname(path)}/HEAD")


def _is_a_reflog(path: str) -> bool:
    return (path.endswith(("/logs/HEAD", "/FETCH_HEAD")) or "/logs/refs/" in path) and ".git/" in path
