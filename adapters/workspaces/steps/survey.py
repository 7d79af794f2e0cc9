"""Comparing paths of the copy with what is known of them, and storing each difference as a change."""

import os
import stat
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cached_property

from ....engine.core.errors import Refusal
from ...changes.contents import KnownContents
from ...changes.git.layout import is_unfinished, part_of
from ...changes.git.tracking import tracked_among
from ...changes.rebuildable import is_cache, is_rebuildable
from ...changes.trees import DISK, read
from ...system.files import Stamp, file_stamp, kind_of
from ...system.glancing import digest_of
from ..copy.base import DATABASE, Base, Entry, is_folder
from ..copy.database_copies import copy_database
from ..copy.placeholders import is_placeholder
from ..copy.stamps import stamp_at
from ..copy.trees import BaseTree, CopyTree
from ..copy.workspace import Workspace
from .store import ABSENT, IN_THE_REAL_FOLDER, StepStore, Version
from .tree import LiveTree

MOST_HELD_BYTES = 64_000_000  # A larger file is named, and cannot be restored.
Watch = Callable[[int, str, bool], None]  # It takes an open folder, a path, and whether that path is rebuildable.


def name_in_git(path: str) -> str | None:
    return path.rpartition("/.git/")[2] if "/.git/" in path else None


def is_an_object(path: str) -> bool:
    return (
        "/.git/" in path and "/objects/" in path and part_of("objects/" + path.rpartition("/objects/")[2]) == "object"
    )


class Survey(ExitStack):
    """One pass, within a transaction of the store."""

    def __init__(
        self,
        workspace: Workspace,
        store: StepStore,
        step: int | None,
        watch: Watch = lambda opened, path, is_rebuildable: None,
    ) -> None:
        super().__init__()
        workspace.unlock_roots()
        self.changed = 0
        self._workspace, self._store, self._step, self._watch = workspace, store, step, watch
        self._tree = LiveTree(workspace.tree, workspace.roots)

    @cached_property
    def _base(self) -> Base:
        return self.enter_context(self._workspace.base_for_reading())

    @cached_property
    def _unchanged(self) -> dict[str, int]:
        """For each folder in which this task has changed nothing, a digest of its stamps."""
        known = self._store.known_folders()
        return {folder: digest for folder, digest in self._base.digests("copy").items() if folder not in known}

    def walk_all(self) -> None:
        self._walk(self._workspace.roots, is_quick=True)

    def look_at(self, paths: Iterable[tuple[str, bool]]) -> None:
        """Each path has been touched. It comes with whether it may be another folder than it was."""
        for path, is_new in sorted(paths):
            if (
                (stamp := self._tree.stamp(path)) is not None
                and self._compare(path, stamp, was_touched=True)
                and is_new
            ):
                self._walk([path], is_quick=False)

    def _walk(self, folders: list[str], *, is_quick: bool) -> None:
        pending = [*folders]
        while pending:
            if (stamps := self._listing(folder := pending.pop())) is None:
                continue
            is_same = is_quick and self._unchanged.get(folder) == digest_of(stamps)
            known = () if is_same else (*self._base.entries(folder), *self._store.known_in(folder))
            for name in [name for name in stamps if len(stamps[name]) == 1] if is_same else sorted({*stamps, *known}):
                path, stamp = f"{folder}/{name}", stamps.get(name, ())
                if self._is_plain_folder(path) if is_same else self._compare(path, stamp, was_touched=False):
                    pending.append(path)

    def _listing(self, folder: str) -> dict[str, Stamp] | None:
        stamps: dict[str, Stamp] = {}
        with suppress(OSError), self._tree.folder(folder) as opened, os.scandir(opened) as entries:
            # The watch comes first, so that nothing can change unseen between the two.
            self._watch(opened, folder, False)
            for entry in entries:
                with suppress(FileNotFoundError):
                    stamp = file_stamp(entry.stat(follow_symlinks=False))
                    stamps[entry.name] = stamp[:1] if entry.is_dir(follow_symlinks=False) else stamp
            return {name: stamp for name, stamp in stamps.items() if not is_placeholder(stamp)}
        return None

    def _is_plain_folder(self, path: str) -> bool:
        if is_cache(path):
            return False
        if not self._is_rebuildable(path):
            return True
        # An install changes the top of such a folder or, in a Python environment, of its packages.
        for inner in (
            "",
            *(f"/lib/{each}/site-packages" for each in self._tree.names(f"{path}/lib")),
            "/debug",
            "/release",
        ):
            with suppress(OSError), self._tree.folder(path + inner) as opened:
                self._watch(opened, path, True)
        return False

    def _is_rebuildable(self, path: str) -> bool:
        """A folder that was there before the task is judged as it was then."""
        could_be = path.endswith(("/node_modules", "/.tox", "/target"))
        if not (
            could_be
            or os.path.lexists(f"{self._workspace.tree}{path}/pyvenv.cfg")
            or os.path.lexists(f"{path}/pyvenv.cfg")
        ):
            return False
        if (entry := self._base.get(path)) and is_folder(entry.copy):
            return is_rebuildable(BaseTree(self._workspace, self._base, KnownContents()), path) and not _is_tracked(
                path
            )
        return is_rebuildable(CopyTree(self._workspace, KnownContents()), path)

    def _compare(self, path: str, stamp: Stamp, *, was_touched: bool) -> bool:
        """Return whether the path is a folder whose entries are compared too."""
        if is_cache(path) or is_unfinished(name_in_git(path) or ""):
            return False
        stamp = (
            () if stamp and (is_placeholder(stamp) or kind_of(stamp[0]) not in ("file", "folder", "link")) else stamp
        )
        known = self._store.known(path)
        entry = None if known else self._base.get(path)
        was = known[1] if known else entry.copy if entry else ()
        is_plain = is_folder(stamp) and self._is_plain_folder(path)
        is_rebuilt = is_folder(stamp) and not is_plain
        # Two writes in one tick of the clock leave the same stamp, so a file that was touched is read again.
        if stamp == was and not (was_touched and (is_rebuilt or (known and not is_plain))):
            return is_plain
        before = known[0] if known else self._of_the_base(path, entry)
        after = Version("rebuildable") if is_rebuilt else self._as_it_is(path, stamp)
        is_not_held = after.kind == "file" and not after.content and stamp != was
        if after != before or is_rebuilt or is_not_held:
            self._store.add_change(self._step, path, before, after)
            self.changed += 1
        self._store.note(path, after, stamp)
        if before.kind == "folder" and not is_folder(stamp):
            for name in {*self._base.entries(path), *self._store.known_in(path)}:
                self._compare(f"{path}/{name}", (), was_touched=False)
        return is_plain

    def _as_it_is(self, path: str, stamp: Stamp) -> Version:
        if not stamp or is_folder(stamp):
            return Version("folder", stat.S_IMODE(stamp[0])) if stamp else ABSENT
        if stat.S_ISLNK(stamp[0]):
            return Version("link", 0, self._tree.read_link(path))
        return self._file(stamp, self._tree.read(path, MOST_HELD_BYTES))

    def _file(self, stamp: Stamp, data: bytes | None) -> Version:
        if data is None:
            return Version("file", stat.S_IMODE(stamp[0]), "", stamp[1])
        return Version("file", stat.S_IMODE(stamp[0]), self._store.keep(data), len(data))

    def _of_the_base(self, path: str, entry: Entry | None) -> Version:
        if not (entry and entry.copy):
            return ABSENT
        if is_folder(entry.copy):
            return (
                Version("rebuildable") if self._is_rebuildable(path) else Version("folder", stat.S_IMODE(entry.copy[0]))
            )
        if stat.S_ISREG(entry.copy[0]) and is_an_object(path):
            return Version("file", stat.S_IMODE(entry.copy[0]), IN_THE_REAL_FOLDER, entry.copy[1])
        with suppress(OSError, Refusal):
            if entry.source.startswith(DATABASE) and stamp_at(path) == entry.real and entry.copy[1] <= MOST_HELD_BYTES:
                with tempfile.TemporaryDirectory(dir=self._workspace.path) as scratch:
                    copy_database(path, f"{scratch}/copy")
                    return self._file(entry.copy, read(DISK, f"{scratch}/copy"))
            if stat.S_ISLNK(entry.copy[0]) or entry.copy[1] <= MOST_HELD_BYTES:
                node = BaseTree(self._workspace, self._base, contents := KnownContents()).node(path)
                if node and node.kind == "link":
                    return Version("link", 0, node.content)
                return self._file(entry.copy, b"".join(contents.chunks(node.content)) if node else None)
        return self._file(entry.copy, None)


def _is_tracked(folder: str) -> bool:
    return os.path.isdir(folder) and bool(tracked_among([folder]))
