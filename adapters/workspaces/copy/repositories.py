"""What a workspace needs to know of the person's repositories: their logins, and what git has the contents of."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress

from ....engine.core.errors import Refusal
from ....engine.core.redaction import redact
from ...changes.git.layout import git_folders, repository_of, work_tree_of
from ...changes.git.program import split_at_nuls
from ...changes.git.scratch import copy_of, scratch_for
from ...changes.git.tracking import by_work_tree
from ...changes.trees import DISK, read

_LOGIN_IN_URL = re.compile(r"(?i)(?<=://)[^/\s:@]*:[^/\s]*@|(?<=http://)[^/\s]*@|(?<=https://)[^/\s]*@")
_ABOUT_LOGINS = re.compile(r"(?i)^\s*(?:extraheader|helper|\w*(?:pass|token|secret)\w*)\s*=")


def is_settings(path: str) -> bool:
    # A bare repository's folder can have any name, so it is known by its HEAD.
    return path.endswith(("/config", "/config.worktree")) and os.path.lexists(f"{os.path.dirname(path)}/HEAD")


def has_logins(path: str) -> bool:
    return is_settings(path) and without_logins(settings := read(DISK, path)) != settings


def without_logins(settings: bytes) -> bytes:
    lines = (_LOGIN_IN_URL.sub("", line) for line in os.fsdecode(settings).splitlines(keepends=True))
    return os.fsencode("".join(line for line in lines if not _ABOUT_LOGINS.search(line) and redact(line) == line))


def clean_among(paths: Iterable[str]) -> dict[str, str]:
    """The object that git has for each tracked file that is as the index describes it."""
    found: dict[str, str] = {}
    for top in by_work_tree(paths):
        (folder, tree), env = repository_of(top), {"GIT_WORK_TREE": top}
        # If git cannot tell, the files are treated as untracked, which only costs more room.
        with suppress(Refusal), copy_of(folder, DISK) as scratch:
            options = ("-c", "core.checkStat=minimal", "-c", "core.trustctime=false")
            changed = scratch.run(
                *options, "diff-files", "--name-only", "--ignore-submodules", "-z", env=env, tree=tree
            )
            dirty, listed = {*split_at_nuls(changed)}, scratch.run("ls-files", "-svz", env=env, tree=tree)
            # Any other tag than H marks a conflict, or a file that git has been told not to look at.
            entries = (each.partition("\t") for each in split_at_nuls(listed) if each.startswith("H"))
            found |= {f"{top}/{name}": fields[9:-2] for fields, _, name in entries if name not in dirty}
    return found


def contents_in_git(path: str, object_id: str, size: int) -> bytes | None:
    """A tracked file as it was checked out, or None if git has dropped it or a filter had changed it."""
    with suppress(Refusal):
        if top := work_tree_of(os.path.dirname(path)):
            with scratch_for(git_folders(top)[1], DISK) as scratch:
                data = scratch.run("cat-file", "blob", object_id)
            return next((each for each in (data, data.replace(b"\n", b"\r\n")) if len(each) == size), None)
    return None
