"""What a workspace needs to know of the person's repositories: what git tracks, and what it has the contents of."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from ....engine.core.errors import Refusal
from ....engine.core.redaction import redact
from ...changes.git.layout import git_folders, is_understood, work_tree_of
from ...changes.git.scratch import has_git, scratch_for
from ...system.files import open_plain

_UNFINISHED = re.compile(r"/\.git/(?:.*\.lock|(?:.*/)?objects/(?:.*/)?tmp_[^/]*)$")
_LOGIN_IN_URL = re.compile(r"(?i)(?<=://)[^/\s:@]*:[^/\s]*@|(?<=http://)[^/\s]*@|(?<=https://)[^/\s]*@")
_ABOUT_LOGINS = re.compile(r"(?i)^\s*(?:extraheader|helper|\w*(?:pass|token|secret)\w*)\s*=")


def is_in_git_folder(path: str) -> bool:
    return "/.git/" in path


def is_unfinished(path: str) -> bool:
    """Whether a path is a lock or a temporary file of a git that is running, or that was killed."""
    return is_in_git_folder(path) and bool(_UNFINISHED.search(path))


def is_settings(path: str) -> bool:
    # A bare repository's folder can have any name, so it is known by its HEAD.
    return path.endswith(("/config", "/config.worktree")) and os.path.lexists(f"{os.path.dirname(path)}/HEAD")


def has_logins(path: str) -> bool:
    if not (is_settings(path) and os.path.isfile(path)):
        return False
    with open_plain(path) as file:
        return without_logins(settings := file.read()) != settings


def without_logins(settings: bytes) -> bytes:
    lines = (_LOGIN_IN_URL.sub("", line) for line in os.fsdecode(settings).splitlines(keepends=True))
    return os.fsencode("".join(line for line in lines if not _ABOUT_LOGINS.search(line) and redact(line) == line))


def by_work_tree(paths: Iterable[str]) -> dict[str, list[str]]:
    """Those of these paths that are in a repository which git can be asked about."""
    tree_of, found = cache(work_tree_of), dict[str | None, list[str]]()
    for path in paths:
        found.setdefault(tree_of(path.rpartition("/")[0]), []).append(path)
    return {tree: each for tree, each in found.items() if tree and has_git() and is_understood(git_folders(tree)[1])}


def index_of(tree: str) -> str:
    return f"{git_folders(tree)[0]}/index"


def clean_among(paths: Iterable[str]) -> dict[str, str]:
    """The object that git has for each tracked file that is as the index describes it."""
    found: dict[str, str] = {}
    for tree in by_work_tree(paths):
        env = {"GIT_INDEX_FILE": index_of(tree), "GIT_WORK_TREE": tree}
        # If git cannot tell, the files are treated as untracked, which only costs more room.
        with suppress(Refusal, OSError), scratch_for(git_folders(tree)[1]) as scratch:
            options = ("-c", "core.checkStat=minimal", "-c", "core.trustctime=false")
            changed = scratch.run(*options, "diff-files", "--name-only", "--ignore-submodules", "-z", env=env)
            dirty, listed = {*os.fsdecode(changed).split("\0")}, scratch.run("ls-files", "-svz", env=env)
            # Any other tag than H marks a conflict, or a file that git has been told not to look at.
            entries = (each.partition("\t") for each in os.fsdecode(listed).split("\0") if each.startswith("H"))
            found |= {f"{tree}/{name}": fields[9:-2] for fields, _, name in entries if name not in dirty}
    return found


def skip(tree: str, paths: Iterable[str], index: str) -> bool:
    """Mark all that a copy of an index has at or under these paths as skip-worktree. Return whether there was any."""
    env, times = {"GIT_INDEX_FILE": index}, os.stat(index)
    wanted = tuple(os.fsencode(f"{path[len(tree) + 1 :]}/") for path in paths)
    with suppress(Refusal), scratch_for(git_folders(tree)[1]) as scratch:
        listed = scratch.run("ls-files", "-z", env=env).split(b"\0")
        if names := b"".join(name + b"\0" for name in listed if (name + b"/").startswith(wanted)):
            scratch.run("update-index", "--skip-worktree", "-z", "--stdin", given=names, env=env)
            # Git trusts only the entries that are older than the index, so its time must not move on.
            os.utime(index, ns=(times.st_atime_ns, times.st_mtime_ns))
            return True
    return False


def contents_in_git(path: str, object_id: str, size: int) -> bytes | None:
    """A tracked file as it was checked out, or None if git has dropped it or a filter had changed it."""
    with suppress(Refusal, OSError):
        if tree := work_tree_of(os.path.dirname(path)):
            with scratch_for(git_folders(tree)[1]) as scratch:
                data = scratch.run("cat-file", "blob", object_id)
            return next((each for each in (data, data.replace(b"\n", b"\r\n")) if len(each) == size), None)
    return None
