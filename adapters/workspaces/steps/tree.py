"""A workspace's copy while its program may be running, and so could put a link anywhere at any moment."""

import os
import secrets
import shutil
import stat
from collections.abc import Generator
from contextlib import contextmanager, suppress

from ...system.files import OPEN_PLAIN, Stamp
from ...system.status import OPEN_FOLDER
from ..copy.base import stamp_of


class LiveTree:
    def __init__(self, top: str, roots: list[str]) -> None:
        self._top, self._roots = top, roots

    @contextmanager
    def folder(self, path: str) -> Generator[int]:
        """Open a folder one name at a time from its root, which is a mount in the sandbox and so cannot be replaced."""
        root = next(each for each in self._roots if f"{path}/".startswith(f"{each}/"))
        opened = os.open(self._top + root, OPEN_FOLDER)
        try:
            for name in filter(None, path[len(root) :].split("/")):
                opened, outer = os.open(name, OPEN_FOLDER, dir_fd=opened), opened
                os.close(outer)
            yield opened
        finally:
            os.close(opened)

    @contextmanager
    def _beside(self, path: str) -> Generator[tuple[int, str]]:
        with self.folder(os.path.dirname(path)) as folder:
            yield folder, os.path.basename(path)

    def stamp(self, path: str) -> Stamp | None:
        """It is empty if the path is missing, and None if it cannot be seen."""
        try:
            with self._beside(path) as (folder, name):
                return stamp_of(os.stat(name, dir_fd=folder, follow_symlinks=False))
        except PermissionError:
            return None
        except OSError:
            return ()

    def read(self, path: str, most_bytes: int) -> bytes | None:
        with suppress(OSError), self._beside(path) as (folder, name):
            descriptor = os.open(name, OPEN_PLAIN, dir_fd=folder)
            with open(descriptor, "rb") as file:
                if stat.S_ISREG((status := os.fstat(descriptor)).st_mode) and status.st_size <= most_bytes:
                    return file.read(status.st_size + 1)
        return None

    def read_link(self, path: str) -> str:
        with suppress(OSError), self._beside(path) as (folder, name):
            return os.readlink(name, dir_fd=folder)
        return ""

    @contextmanager
    def _changing(self, path: str) -> Generator[tuple[int, str]]:
        with self._beside(path) as (folder, name):
            if is_closed := not (mode := os.fstat(folder).st_mode) & stat.S_IWUSR:
                os.chmod(folder, mode | stat.S_IWUSR)
            try:
                yield folder, name
            finally:
                if is_closed:
                    os.chmod(folder, mode)

    def write(self, path: str, contents: bytes | str, mode: int) -> None:
        """Put a file in place in one step or, if the contents are text, a link to that."""
        with self._changing(path) as (folder, name):
            # It is made beside the copy, where one that a kill leaves behind is not taken for the program's work.
            temporary = f"{self._top}/.sayso-{secrets.token_hex(8)}"
            try:
                if isinstance(contents, str):
                    os.symlink(contents, temporary)
                else:
                    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
                        file.write(contents)
                        os.chmod(file.fileno(), mode)
                os.rename(temporary, name, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(temporary)

    def make_folder(self, path: str, mode: int) -> None:
        with self._changing(path) as (folder, name), suppress(FileExistsError):
            os.mkdir(name, 0o700, dir_fd=folder)
        with self.folder(path) as made:
            os.chmod(made, mode)

    def grant(self, path: str, rights: int) -> None:
        with suppress(OSError), self._beside(path) as (folder, name):
            opened = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
            try:
                if not stat.S_ISLNK(mode := os.fstat(opened).st_mode):
                    os.chmod(f"/proc/self/fd/{opened}", stat.S_IMODE(mode) | rights)
            finally:
                os.close(opened)

    def remove(self, path: str, *, is_folder: bool, with_contents: bool = False) -> None:
        with suppress(FileNotFoundError, NotADirectoryError), self._changing(path) as (folder, name):
            (shutil.rmtree if with_contents else os.rmdir if is_folder else os.unlink)(name, dir_fd=folder)

    def names(self, path: str) -> list[str]:
        with suppress(OSError), self.folder(path) as folder:
            return os.listdir(folder)
        return []
