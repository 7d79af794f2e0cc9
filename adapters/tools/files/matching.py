"""Choosing the files of a bulk job by a pattern and an age, so that nobody has to write them all out."""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TypeVar

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_PATHS_PER_CARD, MAX_PATHS_PER_JOB
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import Policy
from ....engine.core.wording import counted, some
from .patterns import matcher

T = TypeVar("T")


def matching(folders: Sequence[str], pattern: str, older_than_days: int | None, policy: Policy) -> Iterator[str]:
    for folder in map(os.path.realpath, folders):
        policy.check_read(folder)
        if os.path.isfile(folder):
            message = f"{folder} is not a folder."
            raise BadInput("bad_argument", message, "A pattern or an age chooses among the names in a folder.")
        names = sorted(filter(matcher(pattern), os.listdir(folder)))
        denied = policy.denylist.among(folder, names)
        paths = (os.path.join(folder, name) for name in names if name not in denied)
        yield from (path for path in paths if older_than_days is None or _is_older(path, older_than_days))


def _is_older(path: str, days: int) -> bool:
    """A folder's own time says nothing about what is in it, so a folder is never old."""
    with suppress(FileNotFoundError):
        status = os.lstat(path)
        return not stat.S_ISDIR(status.st_mode) and status.st_mtime <= time.time() - days * 86_400
    return False


def in_cards(items: list[T], folders: Sequence[str], pattern: str, older_than_days: int | None = None) -> list[list[T]]:
    if not items:
        age = "" if older_than_days is None else f" and is a file older than {counted(older_than_days, 'day')}"
        step = suggest("To see what is there", "read list-folder", folders[0])
        raise Refusal("file_not_found", f"Nothing in {some(folders)} matches {pattern}{age}.", step)
    if len(items) > MAX_PATHS_PER_JOB:
        message = f"{pattern} matches {len(items):,} names; the limit for one job is {MAX_PATHS_PER_JOB:,}."
        raise Refusal("too_large", message, "Use a narrower pattern for each of several jobs.")
    return [items[start : start + MAX_PATHS_PER_CARD] for start in range(0, len(items), MAX_PATHS_PER_CARD)]
