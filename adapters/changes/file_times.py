"""The modification times that written files get, so that a build tool such as `make` sees what has changed.

A file that a program wrote is dated at the moment when it arrives, as `git checkout` would date it, and such files keep
their order among themselves. A build's outputs are the exception. They must not look newer than a source that the build
never saw, so if there is one, they are dated just before it.
"""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...engine.core.path_policy import Denylist
from .git.tracking import ignored_among, tracked_among
from .nodes import Edit, Node
from .rebuildable import is_in_a_cache, is_rebuildable
from .trees import DISK, read
from .walking import Walker

_STEP_NS = 1_000
BINARY_PROBE_BYTES = 8_000  # As in git, a file is binary if there is a NUL among so many of its first bytes.


def marking_fresh(edits: Sequence[Edit], since_ns: int) -> list[Edit]:
    """Mark the files that were written between then and now. Any other time was set on purpose, as by `cp -p`."""
    now = time.time_ns()
    return [
        edit._replace(after=after._replace(is_fresh=True))
        if (after := edit.after) and after.kind == "file" and since_ns <= after.mtime_ns <= now
        else edit
        for edit in edits
    ]


def outputs_among(paths: Collection[str], is_binary: Callable[[str], bool], ignored: Collection[str]) -> set[str]:
    """The files that count as a build's outputs: those that git ignores, and binary ones that it does not track."""
    binary = {path for path in paths if path not in ignored and is_binary(path)}
    return {path for path in paths if path in ignored} | (binary - tracked_among(binary))


def real_outputs_among(paths: Collection[str]) -> set[str]:
    def is_binary(path: str) -> bool:
        with suppress(OSError):
            return b"\0" in read(DISK, path, BINARY_PROBE_BYTES)
        return False

    return outputs_among(paths, is_binary, ignored_among([Edit(path, None, Node("file")) for path in paths]))


def oldest_unseen_source(
    folder: str, since_ns: int, written: Collection[str], left_out: Iterable[str], denylist: Denylist
) -> int | None:
    """The time of the oldest source that differs from what a program's build saw: changed since, or left out."""
    changed = {path: at for path, at in _modified_since(folder, since_ns, denylist) if path not in written}
    outputs = real_outputs_among(changed)
    times = [at for path, at in changed.items() if path not in outputs]
    for path in left_out:
        if os.path.isdir(path) and not os.path.islink(path):
            times += (at for _, at in _modified_since(path, 0, denylist))
        elif status := DISK.status(path):
            times.append(status.st_mtime_ns)
    return min(times, default=None)


def _modified_since(folder: str, since_ns: int, denylist: Denylist) -> Iterator[tuple[str, int]]:
    for place, entries, _, subfolders in Walker(denylist).walk(folder):
        subfolders[:] = [
            name for name in subfolders if name != ".git" and not is_rebuildable(DISK, os.path.join(place, name))
        ]
        for entry in entries:
            with suppress(FileNotFoundError):
                if (
                    entry.is_file(follow_symlinks=False)
                    and (at := entry.stat(follow_symlinks=False).st_mtime_ns) >= since_ns
                ):
                    yield os.path.join(place, entry.name), at


class Restored(NamedTuple):
    """Some sources were written and then put back as they were, so a build in between saw other contents."""

    oldest: str  # Of those sources, this one's real file is the oldest.
    until_ns: int  # The last of them was put back at this time.


def restored_among(times: Mapping[str, int]) -> Restored | None:
    """`times` has the files that a program wrote and left as they were, each with when it last did."""
    paths = [path for path in times if "/.git/" not in path and not is_in_a_cache(path)]
    sources = {
        path: status.st_mtime_ns for path in {*paths} - real_outputs_among(paths) if (status := DISK.status(path))
    }
    return (
        Restored(min(sources, key=lambda path: (sources[path], path)), max(times[path] for path in sources))
        if sources
        else None
    )


def dated(
    times: Mapping[str, int], outputs: Collection[str], unseen_ns: int | None, restored: Restored | None = None
) -> dict[str, int]:
    """New times for some files, given those at which they were written."""
    now, status = time.time_ns(), restored and DISK.status(restored.oldest)
    steps_back = {at: place for place, at in enumerate(sorted({*times.values()}, reverse=True), start=1)}

    def latest(path: str, at: int) -> int:
        is_doubtful = restored and at <= restored.until_ns
        bounds = (unseen_ns, status.st_mtime_ns if status and is_doubtful else None) if path in outputs else ()
        return min([now, *filter(None, bounds)])

    return {path: latest(path, at) - steps_back[at] * _STEP_NS for path, at in times.items()}


def set_back(times: Mapping[str, int], unseen_ns: int | None, restored: Restored | None) -> dict[str, int]:
    """New times for only those of some outputs that would otherwise look newer than they are."""
    return {path: at for path, at in dated(times, times, unseen_ns, restored).items() if at < times[path]}
