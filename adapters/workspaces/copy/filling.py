"""Making paths of the copy the same as the person's, and recording them in the base."""

import errno
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache, partial

from ....engine.core.errors import Refusal
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.next_step import suggest
from ....engine.core.wording import size
from ....engine.ports.tools import Context
from ...changes.git.ignoring import with_ignored
from ...changes.git.layout import is_object
from ...changes.net_change import NetChange
from ...changes.nodes import Edit, Node
from ...system.bulk_copy import Copied, copy_all, copy_with_mode_and_time
from ...system.files import Stamp, open_plain
from .base import HIDDEN, IN_GIT, LINK, Base, Entry, has_kind, is_folder
from .repositories import (
    by_work_tree,
    clean_among,
    index_of,
    is_in_git_folder,
    is_settings,
    is_unfinished,
    skip,
    without_logins,
)
from .walking import stamp_at
from .workspace import Workspace

_BLOCK = 4_096
_FEW = 50  # For this many files, keeping them all is quicker than asking git which of them need not be kept.


class Filler:
    def __init__(self, workspace: Workspace, base: Base, context: Context, hidden: Collection[str]) -> None:
        self._hidden = hidden
        self._workspace, self._base, self._context = workspace, base, context
        self._tree, self._temporary = workspace.tree, f"{workspace.path}/incoming"
        self._modes: dict[str, int] = {}  # These folders of the copy are open for writing, and get these modes back.

    def bring(self, wanted: Mapping[str, Stamp]) -> list[str]:
        """Copy or remove each path, given its real stamp. Return those that the program's files are in the way of."""
        paths = sorted(wanted)
        in_git, to_keep = self._sources(wanted)
        self._check_room(wanted, to_keep)
        with self._writing():
            is_there = cache(partial(self._reach, make=False))
            blocked, files = set[str](), list[str]()
            for path in reversed(paths):
                if is_there(path.rpartition("/")[0]) and not self._clear(path, wanted[path]) and wanted[path]:
                    blocked.add(path)
            for path in paths:
                if not (stamp := wanted[path]):
                    self._base.set(path, None)
                elif path in blocked or not self._reach(path.rpartition("/")[0], make=True):
                    blocked.add(path)
                    self.adopt(path, stamp)
                elif has_kind(stamp, stat.S_ISREG) and not (is_unfinished(path) or is_settings(path)):
                    files.append(path)
                else:
                    self._put(path, partial(self._copy_other, path, stamp), stamp)
            with closing(copy_all(files, self._tree)) as copies:
                for number, (path, copied) in enumerate(copies):
                    if number % 500 == 0:
                        self._context.progress(f"Copying {self._workspace.folder}: {number:,} of {len(files):,} files")
                    # Git's word on a file holds only if the file has not changed since before git was asked.
                    if path in in_git and copied and copied[0] == wanted[path]:
                        self._base.set(path, Entry(*copied, IN_GIT + in_git[path]))
                    else:
                        keeps = path in to_keep or (path in in_git and _is_worth_keeping(path, wanted[path]))
                        self._put(path, partial(self._file, path, copied, keeps=keeps), wanted[path])
            self._tell_git_of_hidden(wanted.keys() - blocked)
        return sorted(blocked)

    def adopt(self, path: str, stamp: Stamp, *, keeps: bool = True) -> None:
        """Make the person's version of a path its base, and leave the copy as it is."""
        # The copy's stamp holds the base's mode, size and time. No file has the rest of it, so the path is compared.
        entry = Entry(stamp, stamp if is_folder(stamp) else (*stamp[:3], 0, 0)) if stamp else None
        if entry and has_kind(stamp, stat.S_ISLNK):
            entry = entry._replace(source=LINK + os.readlink(path))
        elif entry and has_kind(stamp, stat.S_ISREG) and os.access(path, os.R_OK):
            if keeps and _is_worth_keeping(path, stamp):
                self._write_temporary(self.visible_contents(path), stamp[0])
                # A save that entered the base but not the copy would be taken back by the next card.
                if stamp_at(path) != stamp:
                    raise Refusal("file_changed", f"{path} changed while it was being brought in.", "Try again.")
                entry = entry._replace(source=self._workspace.keep(self._temporary))
        elif entry and not is_folder(stamp):
            entry = Entry(stamp, (), HIDDEN)
        self._base.set(path, entry)

    def write(self, path: str, data: bytes, mode: int = 0o644) -> None:
        """Put a file in the copy, and leave the base as it is."""
        with self._writing():
            if not self._reach(os.path.dirname(path), make=True) or not self._clear(path, (stat.S_IFREG,)):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), self._tree + path)
            self._write_temporary(data, mode)
            os.replace(self._temporary, self._tree + path)

    def take_out(self, path: str, folder: str) -> None:
        """Move a path of the copy, if it is there, to a new place under a folder that no program sees."""
        with self._writing():
            if self._reach(os.path.dirname(path), make=False) and os.path.lexists(self._tree + path):
                os.makedirs(folder, 0o700, exist_ok=True)
                os.rename(self._tree + path, f"{tempfile.mkdtemp(prefix='', dir=folder)}/{os.path.basename(path)}")

    def skip_in_own_index(self, tree: str, paths: Collection[str]) -> None:
        """Hide paths from git where the copy's index stays. The base's gets the same marks, so they are no change."""
        entry, place = self._base.get(index := index_of(tree)), self._tree + index
        with self._writing():
            is_plain = self._reach(os.path.dirname(index), make=False) and has_kind(stamp_at(place), stat.S_ISREG)
            if is_plain and entry and (kept := self._base.kept_file(entry)):
                skip(tree, paths, place)
                skip(tree, paths, kept)

    @staticmethod
    def visible_contents(path: str) -> bytes:
        """A real file's contents as a workspace may see them."""
        with open_plain(path) as file:
            return without_logins(file.read()) if is_settings(path) else file.read()

    def _tell_git_of_hidden(self, copied: Collection[str]) -> None:
        """Otherwise git would take a tracked file that is missing for a deletion, and commit that."""
        for tree, paths in by_work_tree(self._hidden).items():
            entry = self._base.get(index := index_of(tree))
            if index in copied and entry and entry.source != HIDDEN and skip(tree, paths, place := self._tree + index):
                self._base.set(index, Entry(entry.real, stamp_at(place), self._workspace.keep(place)))

    def _sources(self, wanted: Mapping[str, Stamp]) -> tuple[dict[str, str], set[str]]:
        """Git's objects for those of these files that it has, and the others whose contents must be kept."""
        files = [path for path, stamp in wanted.items() if has_kind(stamp, stat.S_ISREG)]
        plain = [path for path in files if not is_in_git_folder(path)]
        # Asking git about one file in each folder finds all the repositories.
        in_git = clean_among({path.rpartition("/")[0]: path for path in plain}.values()) if len(plain) > _FEW else {}
        worth = {path for path in files if path not in in_git and _is_worth_keeping(path, wanted[path])}
        others = [Edit(path, None, Node("file")) for path in sorted(worth.intersection(plain))]
        if len(others) > _FEW or in_git:
            worth -= with_ignored(NetChange(others)).ignored.keys()
        return in_git, worth

    def _check_room(self, wanted: Mapping[str, Stamp], to_keep: Collection[str]) -> None:
        stamps = [*wanted.values(), *(wanted[path] for path in to_keep)]
        needed = sum(_BLOCK + (stamp[1] if len(stamp) > 3 else 0) // _BLOCK * _BLOCK for stamp in stamps if stamp)
        # Some room is left over, so that the program can work and its card can be recorded.
        if needed > 0.9 * (free := shutil.disk_usage(self._tree).free):
            place = f"{self._workspace.settings.home} has {size(free)} free"
            raise _no_space(f"Copying {self._workspace.folder} needs {size(needed)}, and {place}.")

    @contextmanager
    def _writing(self) -> Generator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            raise _no_space(f"The disk filled up while {self._workspace.folder} was being copied.") from error
        finally:
            for folder in sorted(self._modes, reverse=True):
                os.chmod(self._tree + folder, self._modes.pop(folder))

    def _reach(self, folder: str, *, make: bool) -> bool:
        """Open a folder of the copy for writing. Return False if it is missing, or a link or a file is in its way."""
        if folder in self._modes:
            return True
        if folder not in self._workspace.roots and not self._reach(folder.rpartition("/")[0], make=make):
            return False
        place = self._tree + folder
        if not os.access(place, os.F_OK, follow_symlinks=False):
            if not make:
                return False
            os.mkdir(place, 0o700)
            stamp = real if is_folder(real := stamp_at(folder)) else (stat.S_IFDIR | 0o755,)
        elif not is_folder(stamp := stamp_at(place)):
            return False
        self._modes[folder] = stat.S_IMODE(stamp[0])
        if stamp[0] & 0o700 != 0o700:
            os.chmod(place, stamp[0] | 0o700)
        return True

    def _clear(self, path: str, wanted: Stamp) -> bool:
        """Remove what cannot simply be replaced. Return False if that is a folder with something left in it."""
        present = stamp_at(place := self._tree + path)
        if is_folder(present) and not is_folder(wanted):
            if self._reach(path, make=False) and os.listdir(place):
                return False
            os.rmdir(place)
            del self._modes[path]
        elif present and not is_folder(present) and not has_kind(wanted, stat.S_ISREG):
            os.unlink(place)
        return True

    def _put(self, path: str, copy: Callable[[], Entry], stamp: Stamp) -> None:
        try:
            self._base.set(path, copy())
        except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
            self._clear(path, ())
            self._base.set(path, Entry(stamp, (), HIDDEN) if isinstance(error, PermissionError) else None)

    def _file(self, path: str, copied: Copied | None, *, keeps: bool) -> Entry:
        place = self._tree + path
        # If an older version is in the way, it is replaced in one step, so that a crash cannot look like a deletion.
        if copied is None:
            self._remove_temporary()
            real = copy_with_mode_and_time(path, self._temporary)[0]
            os.replace(self._temporary, place)
            copied = real, stamp_at(place)
        return Entry(*copied, self._workspace.keep(place) if keeps else "")

    def _copy_other(self, path: str, stamp: Stamp) -> Entry:
        place = self._tree + path
        if is_folder(stamp):
            self._reach(path, make=True)
            self._modes[path] = stat.S_IMODE(stamp[0])
            return Entry(stamp, stamp)
        if has_kind(stamp, stat.S_ISLNK):
            os.symlink(target := os.readlink(path), place)
            return Entry(stamp, stamp_at(place), LINK + target)
        if has_kind(stamp, stat.S_ISREG) and is_settings(path):
            self._write_temporary(self.visible_contents(path), stamp[0])
            os.replace(self._temporary, place)
            return Entry(stamp, stamp_at(place), self._workspace.keep(place))
        self._clear(path, ())
        return Entry(stamp, (), HIDDEN)

    def _write_temporary(self, data: bytes, mode: int) -> None:
        self._remove_temporary()
        with open(self._temporary, "xb") as file:
            file.write(data)
        os.chmod(self._temporary, stat.S_IMODE(mode) | stat.S_IRUSR)

    def _remove_temporary(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._temporary)


def _is_worth_keeping(path: str, stamp: Stamp) -> bool:
    return not is_object(path) if is_in_git_folder(path) else stamp[1] <= MAX_EDITED_BYTES


def _no_space(message: str) -> Refusal:
    advice = "Free some space, wrap a smaller folder with --folder, or discard a workspace. For their sizes"
    return Refusal("no_space", message, suggest(advice, "workspace list"))
