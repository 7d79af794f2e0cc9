"""The read `suggest_cleanup`: what is probably safe to trash, and exactly how much space that would give."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile

from ....engine.core.arguments import Target
from ....engine.core.card_contents import Finding
from ....engine.core.path_policy import ancestors, is_within
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, duration, size
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...system.files import disk_bytes
from .listing import check_folder
from .programs_folders import is_a_programs, is_cache
from .space import Duplicates, RankedArgs, inode_of, once_each
from .trash_usage import HOW_SPACE_RETURNS
from .walking import Entry, Walk

_DAY = 86_400
# Each entry is a kind of file, its endings, and the days after which such a file has probably been forgotten.
_STALE = (
    ("unfinished download", (".crdownload", ".part", ".partial", ".download"), 1),
    ("temporary file", (".tmp", ".temp"), 7),
    ("old installer", (".iso", ".dmg", ".pkg", ".msi", ".deb", ".rpm"), 30),
    ("old log", (".log",), 30),
)


@dataclass(frozen=True)
class _Suggestion:
    path: str
    why: str
    files: list[Entry]

    @property
    def size_bytes(self) -> int:
        return sum(status.st_size for _, status in once_each(self.files))

    @property
    def disk_bytes(self) -> int:
        return sum(disk_bytes(status) for _, status in once_each(self.files))


def _why_stale(path: str, status: os.stat_result) -> str | None:
    # A log with a number for a name is a database's journal, which may hold the only copy of its newest data.
    if os.path.basename(path).removesuffix(".log").isdigit():
        return None
    age = time.time() - status.st_mtime
    kinds = (kind for kind, endings, days in _STALE if path.lower().endswith(endings) and age > days * _DAY)
    return next((f"{kind}, untouched for {duration(age)}" for kind in kinds), None)


def _reclaimable(files: Iterable[Entry]) -> int:
    """A file's space comes back only when every link to it has gone."""
    links = Counter((inode_of(status), status.st_nlink, disk_bytes(status)) for _, status in files)
    return sum(length for (_, needed, length), count in links.items() if count >= needed)


def _candidates(root: str, walk: Walk) -> Iterable[Entry]:
    """The entries under a folder, without entering a cache or a program's own folder."""

    def is_skipped(folder: str) -> bool:
        if (is_its_own := is_a_programs(folder)) and os.path.basename(folder) != ".git":
            walk.skip(folder, "a program's own folder")
        return is_its_own

    home = os.path.realpath(os.path.expanduser("~"))
    if any(map(is_skipped, takewhile(lambda folder: not is_within(home, folder), (root, *ancestors(root))))):
        return ()
    return walk.entries(root, lambda folder: not is_cache(folder) and not is_skipped(folder))


def suggest_cleanup(args: RankedArgs, context: Context) -> Reading:
    check_folder(args.path, context)
    walk, found, others = Walk(context), list[_Suggestion](), list[Entry]()
    for path, status in _candidates(args.path, walk):
        if stat.S_ISDIR(status.st_mode) and is_cache(path):
            denied, files = len(walk.denied), list(walk.files(path))
            # A cache that holds a login is more than a cache. Packages, though, often ship a test key.
            if len(walk.denied) == denied or os.path.basename(path) == "node_modules":
                found.append(_Suggestion(path, "a cache that its tool can make again", files))
        elif stat.S_ISREG(status.st_mode) and (why := _why_stale(path, status)):
            found.append(_Suggestion(path, why, [(path, status)]))
        elif stat.S_ISREG(status.st_mode):
            others.append((path, status))
    duplicates = Duplicates(others, walk, context)
    for (kept, _), *copies in duplicates.groups:
        # A duplicate is suggested only if it is beside the original, because equal files in different projects are each
        # needed.
        spare = (copy for copy in copies if os.path.dirname(copy[0]) == os.path.dirname(kept))
        found += (_Suggestion(path, f"the same bytes as {kept}", [(path, status)]) for path, status in spare)
    shown = sorted(found, key=lambda each: (each.disk_bytes, each.size_bytes), reverse=True)[: args.limit]
    total = _reclaimable(file for each in found for file in each.files)
    result: JsonObject = {
        "path": args.path,
        "total": len(found),
        "omitted": len(found) - len(shown),
        "reclaimable_bytes": total,
        "note": HOW_SPACE_RETURNS,
        "suggestions": [
            {"disk_bytes": each.disk_bytes, "size_bytes": each.size_bytes, "path": each.path, "why": each.why}
            for each in shown
        ],
    }
    findings = [
        Finding(severity="info", kind="cleanup", subject=each.path, evidence=f"{size(each.disk_bytes)}, {each.why}")
        for each in shown
    ]
    targets = [Target("path", path) for path in (args.path, *(each.path for each in shown))]
    summary = f"{counted(len(found), 'suggestion')}, {size(total)} once the Trash is emptied"
    return Reading(result | walk.skipped(), summary, targets, findings, duplicates.bytes)
