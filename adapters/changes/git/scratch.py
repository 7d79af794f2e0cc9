"""An empty repository with settings of Sayso's own, which stands in for a real one and borrows its objects."""

import os
import re
import shutil
import tempfile
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from typing import Self

from ..trees import Tree, is_file, read
from .layout import files_of, path_in_pointer, work_trees_in
from .repository import Repository
from .settings import FORMAT, parse_settings, settings_text, value_of

_OWN = {"core.repositoryformatversion": "1", "core.fsync": "all", "core.logallrefupdates": "false", "pack.threads": "1"}
_OBJECT = re.compile(r"objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/[\w-]+\.(?:pack|idx|promisor))")


class Scratch(Repository):
    def __init__(self, path: str, real: str, files: Tree) -> None:
        """`files` shows the git folder that this stands in for, which need not be on the disk like that."""
        super().__init__(path, real, parse_settings(read(files, f"{real}/config")))
        self._files = files
        for folder in ("objects/pack", "refs", *(["reftable"] if self.has_reftable else [])):
            os.makedirs(f"{path}/{folder}")
        borrowed = {name: value_of(self.settings, name) for name in (*FORMAT, "core.sharedrepository")}
        settings = _OWN | {name: value for name, value in borrowed.items() if value.isalnum()}
        self.write("config", [settings_text(settings.items())])
        self.write("HEAD", [b"ref: refs/heads/.invalid\n" if self.has_reftable else b"ref: refs/heads/none\n"])
        self._copy(["shallow", "info/exclude"])
        self.borrow_from(real)
        for place, location in files.not_on_disk(f"{real}/objects"):
            if not _OBJECT.fullmatch(name := place[len(real) + 1 :]):
                continue
            if location:
                os.makedirs(os.path.dirname(link := f"{path}/{name}"), exist_ok=True)
                os.symlink(location, link)
            else:
                self._copy([name])

    def borrow_from(self, folder: str) -> None:
        if os.path.isdir(f"{folder}/objects"):
            os.makedirs(f"{self.path}/objects/info", exist_ok=True)
            with open(f"{self.path}/objects/info/alternates", "ab") as file:
                file.write(os.fsencode(f"{folder}/objects\n"))

    def with_state(self) -> Self:
        """Copy in the files that hold the refs, the indexes and any unfinished operation."""
        self._copy(files_of(self._files, self.real, "state", "operation"))
        for tree in work_trees_in(self._files, self.real)[1:]:
            pointer = f"{self.real}/{tree}gitdir"
            self.write(f"{tree}gitdir", [os.fsencode(path_in_pointer(pointer, read(self._files, pointer)))])
            self.write(f"{tree}commondir", [b"../..\n"])
            if self.has_reftable:
                os.makedirs(f"{self.path}/{tree}reftable", exist_ok=True)
        return self

    def set_shallow(self, commits: Iterable[str]) -> None:
        # Git takes a repository for shallow even if this file is empty.
        if not os.path.getsize(place := self.write("shallow", (f"{commit}\n".encode() for commit in commits))):
            os.unlink(place)

    def write(self, name: str, chunks: Iterable[bytes]) -> str:
        os.makedirs(os.path.dirname(place := f"{self.path}/{name}"), exist_ok=True)
        with open(place, "wb") as file:
            file.writelines(chunks)
        return place

    def _copy(self, names: Iterable[str]) -> None:
        for name in names:
            if (status := self._files.status(path := f"{self.real}/{name}")) and is_file(self._files, path):
                os.makedirs(os.path.dirname(place := f"{self.path}/{name}"), exist_ok=True)
                with self._files.open(path) as old, open(place, "wb") as new:
                    shutil.copyfileobj(old, new)
                # Git trusts only the entries that are older than their index, so its time must not move on.
                os.utime(place, ns=(status.st_mtime_ns, status.st_mtime_ns))


@contextmanager
def scratch_for(real: str, files: Tree) -> Generator[Scratch]:
    """A repository with the objects of a real one, and no refs."""
    with tempfile.TemporaryDirectory(prefix="sayso-git-") as path:
        yield Scratch(os.path.realpath(path), real, files)


@contextmanager
def copy_of(real: str, files: Tree) -> Generator[Scratch]:
    """A repository with the objects, the refs and the indexes of a real one."""
    with scratch_for(real, files) as scratch:
        yield scratch.with_state()
