"""Running git's plumbing, with nothing taken from the person's environment."""

import errno
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import IO

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import ancestors, is_within
from ...system.programs import all_programs, find_program

_MOST_SECONDS = 600
_LEAST_ROOM = 64 * 1_024
# Git must not fetch an object that it lacks, show one object in place of another, or pass over a damaged ref.
_VARIABLES = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_REF_PARANOIA": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_COMMITTER_NAME": "Sayso",
    "GIT_COMMITTER_EMAIL": "",
    "LC_ALL": "C",
}
_ADDED_IN = {"extensions.refstorage": (2, 45), "extensions.relativeworktrees": (2, 48)}
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=", "protocol.allow=never", "core.quotePath=false")


def has_git() -> bool:
    return find_program("git") is not None


def git_for(real: str, settings: Mapping[str, Sequence[str]]) -> str:
    """The git that can read a repository: the system's, unless the repository has an extension which that predates."""
    needed = max((_ADDED_IN.get(name, ()) for name in settings), default=())
    # No card of this repository, or of one around it, may supply the program.
    top = min((each for each in ancestors(real) if os.path.lexists(f"{each}/.git")), default=os.path.dirname(real))
    found = (each for each in all_programs("git") if not needed or not is_within(each, top))
    if program := next((each for each in found if not needed or version_of(each) >= needed), None):
        return program
    wanted = f"git {'.'.join(map(str, needed))} or later" if needed else "git"
    raise Refusal("unsupported", f"Reading {real} takes {wanted}, which is not on PATH.", "Install it, and try again.")


@cache
def version_of(program: str) -> tuple[int, ...]:
    printed = subprocess.run([program, "--version"], capture_output=True, env={}, check=False).stdout
    return tuple(map(int, re.findall(rb"\d+", printed)[:2]))


def nul_ended(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))


def split_at_nuls(printed: bytes) -> list[str]:
    return os.fsdecode(printed).split("\0")[:-1]


class Git:
    def __init__(
        self, path: str, real: str, settings: Mapping[str, tuple[str, ...]] = {}, variables: Mapping[str, str] = {}
    ) -> None:
        """Git runs on the git folder at `path`. Errors name `real`, which that stands for."""
        self.path, self.real, self.program = path, real, git_for(real, settings)
        self.settings = settings  # These are the real repository's own settings, which git itself may not be given.
        self._variables = {**_VARIABLES, **variables}

    def call(
        self,
        *arguments: str,
        given: bytes | IO[bytes] = b"",
        into: IO[bytes] | None = None,
        env: Mapping[str, str] = {},
        tree: str = "",
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git, whether or not it succeeds. `tree` is empty, or names a linked work tree as `worktrees/NAME/`."""
        is_data = isinstance(given, bytes)
        options = (word for setting in _SETTINGS for word in ("-c", setting))
        try:
            return subprocess.run(
                [self.program, *options, *arguments],
                input=given if is_data else None,
                stdin=None if is_data else given,
                stdout=into or subprocess.PIPE,
                stderr=subprocess.PIPE,
                env={**self._variables, "GIT_DIR": f"{self.path}/{tree}".rstrip("/"), **env},
                cwd=env.get("GIT_WORK_TREE", self.path),
                timeout=_MOST_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            raise Refusal("stopped", f"Git took too long to read {self.real}.", "Do it in parts.") from error

    def run(
        self,
        *arguments: str,
        given: bytes | IO[bytes] = b"",
        into: IO[bytes] | None = None,
        env: Mapping[str, str] = {},
        tree: str = "",
        accepts: tuple[int, ...] = (0,),
    ) -> bytes:
        """Run git, and return what it printed unless that goes `into` a file."""
        ran = self.call(*arguments, given=given, into=into, env=env, tree=tree)
        if ran.returncode not in accepts:
            raise self.failure(ran.stderr)
        return ran.stdout or b""

    def failure(self, complaint: bytes) -> Refusal | OSError:
        why = complaint.decode(errors="replace").strip()[-300:]
        # Git does not always say why it could not write.
        is_full = any(shutil.disk_usage(place).free < _LEAST_ROOM for place in (self.path, tempfile.gettempdir()))
        if is_full or any(
            cause in why for cause in (*map(os.strerror, (errno.ENOSPC, errno.EDQUOT)), "Out of diskspace")
        ):
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self.path)
        return Refusal("unsupported", f"Git failed on {self.real} ({why}).", "Check it with git fsck, and try again.")

    def lines(self, *arguments: str, given: Iterable[str] = (), tree: str = "") -> list[str]:
        text = "".join(f"{line}\n" for line in given)
        return os.fsdecode(self.run(*arguments, given=os.fsencode(text), tree=tree)).split("\n")[:-1]

    def sizes(self, ids: Iterable[str]) -> dict[str, int]:
        """The size of each of these objects that exists."""
        wanted = [*ids]
        found = (line.split() for line in self.lines("cat-file", "--batch-check", given=wanted)) if wanted else ()
        return {each[0]: int(each[2]) for each in found if len(each) == 3}
