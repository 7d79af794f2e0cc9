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
from ...changes.contents import KnownContents
from ...changes.databases import database_beside, has_whole_pages, is_database, side_files
from ...changes.git.layout import git_folders_on_disk, is_git_folder, is_unfinished, part_of, repository_of
from ...changes.git.scratch import copy_of
from ...changes.git.tracking import by_work_tree, ignored_among
from ...changes.nodes import Edit, Node
from ...changes.rebuildable import rebuildable_holding
from ...changes.snapshots.repository import hash_file
from ...changes.trees import DISK, read
from ...system.attributes import DEFAULT_ACL, acl_of_mode, mode_of_acl, read_attributes, write_attributes
from ...system.bulk_copy import Copied, copy_into, copy_with_mode_and_time
from ...system.files import Stamp, open_plain
from ...system.freeing import Freeing
from ...system.side_by_side import for_each
from ...system.syncing import sync_file
from .base import DATABASE, HIDDEN, IN_GIT, LINK, Base, Entry, has_kind, is_folder, is_hidden
from .database_copies import copy_database
from .placeholders import PLACEHOLDER, PLACEHOLDER_TIME_NS, is_placeholder, mark_in_index
from .repositories import clean_among
from .stamps import stamp_at
from .trees import CopyTree
from .workspace import Workspace

_BLOCK = 4_096
_FEW = 50  # For this many files, keeping them all is quicker than asking git which of them need not be kept.


class Filler:
    def __init__(self, workspace: Workspace, base: Base, context: Context, hidden: Collection[str]) -> None:
        self._hidden = hidden
        self._workspace, self._base, self._context = workspace, base, context
        self._tree, self._temporary = workspace.tree, f"{workspace.path}/incoming"
        self._git_folders, self._logins = git_folders_on_disk(), workspace.logins
        self._modes: dict[str, int] = {}  # These folders of the copy are open for writing, and get these modes back.

    def bring(self, wanted: Mapping[str, Stamp]) -> None:
        """Copy or remove each path, given its real stamp. One that the program's files are in the way of is skipped."""
        paths, databases = sorted(wanted), {path for path, stamp in wanted.items() if _is_database(path, stamp)}
        in_git, to_keep = self._sources(wanted)
        self._check_room(wanted, to_keep)
        self._workspace.written.update(self._tree + path for path in paths)
        with self._writing():
            for root in self._workspace.roots:
                self._copy_default_mode(root)
            is_there = cache(partial(self._reach, make=False))
            blocked, files = set[str](), list[str]()
            with Freeing() as freeing:
                for path in (path for path in reversed(paths) if is_there(path.rpartition("/")[0])):
                    if not wanted[path]:
                        freeing.hold(self._tree + path)
                    if not self._clear(path, wanted[path]) and wanted[path]:
                        blocked.add(path)
            for path in paths:
                if not (stamp := wanted[path]):
                    self._base.set(path, None)
                elif path in blocked or not self._reach(path.rpartition("/")[0], make=True):
                    continue
                elif path in databases:
                    self._put(path, partial(self._database, path), stamp)
                elif database_beside(path) in databases and not is_hidden(stamp):
                    self._base.set(path, Entry(stamp, ()))
                elif has_kind(stamp, stat.S_ISREG) and not (self._is_a_lock(path) or self._logins.may_hold_one(path)):
                    files.append(path)
                else:
                    self._put(path, partial(self._copy_other, path, stamp), stamp)
            with closing(for_each(copy_into, files, self._tree)) as copies:
                for number, (path, copied) in enumerate(copies):
                    if number % 500 == 0:
                        self._context.progress(f"Copying {self._workspace.folder}: {number:,} of {len(files):,} files")
                    # Git's word on a file holds only if the file has not changed since before git was asked.
                    if path in in_git and copied and copied[0] == wanted[path]:
                        self._base.set(path, Entry(*copied, IN_GIT + in_git[path]))
                    else:
                        keeps = path in to_keep or (path in in_git and self._is_worth_keeping(path, wanted[path]))
                        self._put(path, partial(self._file, path, copied, keeps=keeps), wanted[path])
        if any(path.endswith("/index") or is_hidden(stamp) for path, stamp in wanted.items()):
            self.mark_hidden_in_git()

    def adopt(self, path: str, stamp: Stamp) -> None:
        """Make the person's version of a path its base, and leave the copy as it is."""
        # The copy's stamp holds the base's mode, size and time. No file has the rest of it, so the path is compared.
        entry = Entry(stamp, stamp if is_folder(stamp) else (*stamp[:3], 0, 0)) if stamp else None
        if entry and has_kind(stamp, stat.S_ISLNK):
            entry = entry._replace(source=LINK + os.readlink(path))
        elif entry and _is_database(path, stamp):
            entry = entry._replace(source=self._copy_database(path)[1])
        elif entry and has_kind(stamp, stat.S_ISREG) and is_database(DISK, database_beside(path) or ""):
            entry = Entry(stamp, ())
        elif entry and has_kind(stamp, stat.S_ISREG) and os.access(path, os.R_OK):
            if self._is_worth_keeping(path, stamp):
                self._write_temporary(self.visible_contents(path), stamp[0], is_synced=False)
                # A save that entered the base but not the copy would be taken back by the next card.
                if stamp_at(path) != stamp:
                    raise Refusal("file_changed", f"{path} changed while it was being brought in.", "Try again.")
                entry = entry._replace(source=self._workspace.keep(self._temporary))
        elif entry and not is_folder(stamp):
            entry = Entry(stamp, (), HIDDEN)
        self._base.set(path, entry)

    def write(self, path: str, data: bytes, mode: int = 0o644, time_ns: int | None = None) -> None:
        """Put a file in the copy, and leave the base as it is."""
        with self._writing():
            self._write_temporary(data, mode, is_synced=True)
            if time_ns is not None:
                os.utime(self._temporary, ns=(time_ns, time_ns))
            self._move_in(path)

    def write_like(self, path: str, model: str) -> None:
        """Put a file in the copy with the contents and the time of another."""
        self.write(path, read(DISK, model), time_ns=os.stat(model).st_mtime_ns)

    def put_beside(self, path: str, beside: str) -> None:
        """Put the person's version of a file in the copy under another name."""
        with self._writing():
            self._remove_temporary()
            if self._logins.may_hold_one(path):
                self._write_temporary(self.visible_contents(path), 0o600, is_synced=False)
            else:
                (copy_database if is_database(DISK, path) else copy_with_mode_and_time)(path, self._temporary)
            self._move_in(beside)

    def remove(self, path: str) -> None:
        with self._writing():
            if self._reach(os.path.dirname(path), make=False):
                self._clear(path, ())
                self._workspace.written.add(self._tree + path)

    def set_mode(self, path: str, mode: int) -> None:
        with self._writing():
            if self._reach(os.path.dirname(path), make=False) and has_kind(stamp_at(self._tree + path), stat.S_ISREG):
                os.chmod(self._tree + path, mode | stat.S_IRUSR)

    def set_time(self, path: str, time_ns: int) -> None:
        """Date a file that has just been brought in."""
        if (entry := self._base.get(path)) and entry.copy and entry.copy == stamp_at(place := self._tree + path):
            os.utime(place, ns=(time_ns, time_ns), follow_symlinks=False)
            self._base.restamp(path, stamp_at(place))

    def take_out(self, path: str, folder: str, *, only_files: bool = False) -> None:
        """Move a path of the copy, if it is there, to a new place under a folder that no program sees."""
        with self._writing():
            stamp = stamp_at(self._tree + path) if self._reach(os.path.dirname(path), make=False) else ()
            if stamp and not (only_files and is_folder(stamp)):
                os.makedirs(folder, 0o700, exist_ok=True)
                os.rename(self._tree + path, f"{tempfile.mkdtemp(prefix='', dir=folder)}/{os.path.basename(path)}")

    def mark_hidden_in_git(self) -> None:
        """Have git in the workspace leave alone the hidden files that it tracks."""
        # A card takes these marks out again by what the base hides, so a path that is in a conflict gets none.
        denylist = self._context.policy.denylist
        hidden = [path for path in self._hidden if self._base.hides(path) or denylist.why(path)]
        for top, paths in by_work_tree(hidden).items():
            (folder, tree), copy = repository_of(top), CopyTree(self._workspace, KnownContents())
            # The program can have left a repository that git cannot read, and its card will say so.
            with suppress(Refusal):
                if is_git_folder(copy, folder) and copy.status(f"{folder}/{tree}index"):
                    self._mark_hidden(top, folder, tree, paths, copy)

    def _mark_hidden(self, top: str, folder: str, tree: str, hidden: Collection[str], copy: CopyTree) -> None:
        denylist, inside = self._context.policy.denylist, tuple(f"{path}/" for path in hidden)
        with copy_of(folder, copy) as scratch:
            entries = {f"{top}/{name}": each[0] for name, each in scratch.index(tree).items() if len(each) == 1}
            # The program may have moved a placeholder along with its folder.
            placed = {
                path for path in entries if denylist.name_rule(path) and is_placeholder(stamp_at(self._tree + path))
            }
            if not (marked := placed | {path for path in entries if f"{path}/".startswith(inside)}):
                return
            for path in entries.keys() & hidden:
                if entries[path].startswith("100") and copy.status(os.path.dirname(path)) and not copy.status(path):
                    self.write(path, PLACEHOLDER, int(entries[path][:6], 8), PLACEHOLDER_TIME_NS)
                    placed.add(path)
            names = ([path[len(top) + 1 :] for path in paths] for paths in (marked, placed))
            mark_in_index(scratch, tree, self._tree + top, *names)
            entry, was = (
                self._base.get(index := f"{folder}/{tree}index"),
                stamp_at(self._tree + f"{folder}/{tree}index"),
            )
            self.write_like(index, f"{scratch.path}/{tree}index")
        # Those marks are no change of the program's.
        if entry and entry.copy == was:
            self._base.restamp(index, stamp_at(self._tree + index))

    def visible_contents(self, path: str) -> bytes:
        """A real file's contents as a workspace may see them."""
        with open_plain(path) as file:
            return self._logins.stripped(path, file.read())

    def _is_a_lock(self, path: str) -> bool:
        could_be = path.endswith(".lock") or "/tmp_" in path
        return could_be and is_unfinished(self._git_folders.name_of(path) or "")

    def _is_worth_keeping(self, path: str, stamp: Stamp) -> bool:
        name = self._git_folders.name_of(path)
        return part_of(name) not in ("object", "lfs") if name else stamp[1] <= MAX_EDITED_BYTES

    def _sources(self, wanted: Mapping[str, Stamp]) -> tuple[dict[str, str], set[str]]:
        """Git's objects for those of these files that it has, and the others whose contents must be kept."""
        files = [path for path, stamp in wanted.items() if has_kind(stamp, stat.S_ISREG)]
        # Nothing in a rebuildable folder is ever merged, so git is spared the questions about those.
        if len(files) > _FEW:
            rebuildable = rebuildable_holding({path.rpartition("/")[0] for path in files}, DISK, self._context.policy)
            files = [path for path in files if path.rpartition("/")[0] not in rebuildable]
        plain = [path for path in files if not self._git_folders.holding(path)]
        # Asking git about one file in each folder finds all the repositories.
        in_git = clean_among({path.rpartition("/")[0]: path for path in plain}.values()) if len(plain) > _FEW else {}
        worth = {path for path in files if path not in in_git and self._is_worth_keeping(path, wanted[path])}
        others = [Edit(path, None, Node("file")) for path in sorted(worth.intersection(plain))]
        if len(others) > _FEW or in_git:
            worth -= ignored_among(others).keys()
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

    def _database(self, path: str) -> Entry:
        real, source = self._copy_database(path)
        for side in side_files(path):
            self._clear(side, ())
        os.replace(self._temporary, self._tree + path)
        return Entry(real, stamp_at(self._tree + path), source)

    def _copy_database(self, path: str) -> tuple[Stamp, str]:
        """Make the temporary file a consistent copy, and return the real stamp and the source for its base."""
        real = copy_database(path, self._temporary)
        with open_plain(self._temporary) as file:
            return real, DATABASE + hash_file(file, os.fstat(file.fileno()).st_size)

    def _copy_default_mode(self, folder: str) -> None:
        """A default ACL decides the modes of new files. Its names are left out, because the sandbox knows none."""
        if acl := read_attributes(folder).get(DEFAULT_ACL):
            write_attributes(self._tree + folder, {DEFAULT_ACL: acl_of_mode(mode_of_acl(acl))})

    def _move_in(self, path: str) -> None:
        if not self._reach(os.path.dirname(path), make=True) or not self._clear(path, (stat.S_IFREG,)):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), self._tree + path)
        os.replace(self._temporary, self._tree + path)
        self._workspace.written.add(self._tree + path)

    def _copy_other(self, path: str, stamp: Stamp) -> Entry:
        place = self._tree + path
        if is_folder(stamp):
            self._reach(path, make=True)
            self._copy_default_mode(path)
            self._modes[path] = stat.S_IMODE(stamp[0])
            return Entry(stamp, stamp)
        if has_kind(stamp, stat.S_ISLNK):
            os.symlink(target := os.readlink(path), place)
            return Entry(stamp, stamp_at(place), LINK + target)
        if has_kind(stamp, stat.S_ISREG) and self._logins.may_hold_one(path):
            self._write_temporary(self.visible_contents(path), stamp[0], is_synced=False)
            os.utime(self._temporary, ns=(stamp[2], stamp[2]))
            os.replace(self._temporary, place)
            return Entry(stamp, stamp_at(place), self._workspace.keep(place))
        self._clear(path, ())
        return Entry(stamp, (), HIDDEN)

    def _write_temporary(self, data: bytes, mode: int, *, is_synced: bool) -> None:
        self._remove_temporary()
        with open(self._temporary, "xb") as file:
            file.write(data)
            if is_synced:
                file.flush()
                sync_file(file.fileno())
        os.chmod(self._temporary, stat.S_IMODE(mode) | stat.S_IRUSR)

    def _remove_temporary(self) -> None:
        with suppress(FileNotFoundError):
            os.unlink(self._temporary)


def _is_database(path: str, stamp: Stamp) -> bool:
    if not (has_kind(stamp, stat.S_ISREG) and has_whole_pages(stamp[1])):
        return False
    with suppress(OSError):
        return is_database(DISK, path)
    return False


def _no_space(message: str) -> Refusal:
    advice = "Free some space, wrap a smaller folder with --folder, or discard a workspace. For their sizes"
    return Refusal("no_space", message, suggest(advice, "workspace list"))
