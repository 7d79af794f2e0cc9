"""What a power cut would leave of a folder tree, on a file system that keeps little more than POSIX promises.

- A file has the contents that it had when it was last synced, and is empty if it never was.
- A folder has the names that it had when it was last synced. Syncing a file does not sync its name.
- A rename is atomic: the item stays at its old path until the whole of its new one has been synced.

That is the `strict` image. In the `eager` one every name has reached the disk, and still only the synced contents.
Torn writes, hard links, and the loss of a mode or a time are not modelled.
"""

import os
import resource
import stat
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from sayso.adapters.system.scratch_trees import remove_tree


class Entry(NamedTuple):
    mode: int
    mtime_ns: int
    data: bytes


class Disk:
    def __init__(self, root):
        """All that is under `root` now counts as synced."""
        # A workspace that installs packages has more inodes to hold than the usual limit of 1,024 allows.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        self._root = root
        self._held = {}  # Each inode is held open, so that its number is never given to another.
        self._data, self._names, self._paths = {}, {}, {}
        self.sync_volume()

    def close(self):
        for descriptor in self._held.values():
            os.close(descriptor)

    def sync_volume(self):
        for inode in self._walk(self._live_names).values():
            self._sync(inode)

    def sync(self, path):
        if Path(os.readlink(path)).is_relative_to(self._root):
            self._sync(self._hold(path, 0))

    def strict(self):
        return self._image(self._paths)

    def eager(self):
        return self._image(self._walk(self._live_names))

    def _sync(self, inode):
        if stat.S_ISDIR(mode := self._status(inode).st_mode):
            names = self._live_names(inode)
            here = {*names.values()}
            for folder, others in self._names.items():
                if not here.isdisjoint(others.values()):
                    self._names[folder] = {name: each for name, each in others.items() if each not in here}
            self._names[inode] = names
            self._paths = self._synced_paths()
        elif stat.S_ISREG(mode):
            self._data[inode] = Path(self._path_to(inode)).read_bytes()

    def _synced_paths(self):
        def synced_names(folder):
            return self._names.get(folder, {})

        paths = self._walk(synced_names)
        placed = {*paths.values()}
        for path, inode in self._paths.items():
            is_on_its_way = inode not in placed and self._status(inode).st_nlink
            if is_on_its_way and path not in paths and path.parent in paths:
                paths[path] = inode
        return paths

    def _walk(self, names_in):
        """Each path and its inode, with every folder before what it holds."""
        found = [(self._root, self._hold(self._root))]
        for path, inode in found:
            found += [(path / name, each) for name, each in names_in(inode).items()]
        return dict(found)

    def _live_names(self, inode):
        names = {}
        # An overlay's work folder can be unreadable, and holds nothing that lasts.
        with suppress(NotADirectoryError, PermissionError):
            for name in os.listdir(folder := self._path_to(inode)) if stat.S_ISDIR(self._status(inode).st_mode) else ():
                names[name] = self._hold(f"{folder}/{name}")
        return names

    def _image(self, paths):
        image = {}
        for path, inode in paths.items():
            status = self._status(inode)
            if stat.S_ISLNK(status.st_mode):
                image[path] = Entry(status.st_mode, status.st_mtime_ns, os.readlink(b"", dir_fd=self._held[inode]))
            elif stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode):
                image[path] = Entry(status.st_mode, status.st_mtime_ns, self._data.get(inode, b""))
        return image

    def _hold(self, path, flags=os.O_NOFOLLOW):
        descriptor = os.open(path, os.O_PATH | flags)
        if self._held.setdefault(inode := os.fstat(descriptor).st_ino, descriptor) != descriptor:
            os.close(descriptor)
        return inode

    def _status(self, inode):
        return os.fstat(self._held[inode])

    def _path_to(self, inode):
        return f"/proc/self/fd/{self._held[inode]}"


def image_of(root):
    """The image of a tree that the power cut does not reach."""
    with closing(Disk(root)) as disk:
        return disk.strict()


def _is_as_in(image, path):
    status, entry = path.lstat(), image.get(path)
    if not entry or entry.mode != status.st_mode:
        return False
    if stat.S_ISDIR(entry.mode):
        return os.access(path, os.R_OK | os.W_OK | os.X_OK)
    is_same_file = stat.S_ISREG(entry.mode) and entry.mtime_ns == status.st_mtime_ns
    return is_same_file and os.access(path, os.R_OK) and path.read_bytes() == entry.data


def _keep_what_is_in(image, folder):
    """Remove all that differs from the image, and yield the files that stay."""
    for path in [*folder.iterdir()]:
        is_folder = stat.S_ISDIR(path.lstat().st_mode)
        if _is_as_in(image, path):
            yield from _keep_what_is_in(image, path) if is_folder else [path]
        else:
            remove_tree(str(path)) if is_folder else path.unlink()


def restore(image):
    """Replace the tree that an image was taken of with that image.

    A file that is the same in both is left alone. A real cut would not give it a new inode, which Sayso would take for
    an edit.
    """
    kept = {*_keep_what_is_in(image, next(iter(image)))}
    image = {path: entry for path, entry in image.items() if path not in kept}
    for path, entry in image.items():
        if stat.S_ISDIR(entry.mode):
            path.mkdir(exist_ok=True)
        elif stat.S_ISLNK(entry.mode):
            os.symlink(entry.data, path)
        else:
            path.write_bytes(entry.data)
    for path, entry in reversed(image.items()):
        os.utime(path, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=False)
        if not stat.S_ISLNK(entry.mode):
            path.chmod(stat.S_IMODE(entry.mode))
