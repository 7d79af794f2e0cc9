"""A sandbox's file system, as a table of what is at which path. It puts the mounts in order, and makes their places."""

import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ....engine.core.path_policy import ancestors, is_within
from ...system.private_trees import Kind, make_way, put_file, put_link
from ..interface import PRIVATE
from .invocation import Invocation
from .layer_entries import make_mask


@dataclass
class _Mount:
    arguments: Callable[[], Sequence[str]]
    kind: Kind = "folder"
    is_empty: bool = False  # It starts empty at each run, so bubblewrap can safely make things in it.
    private: str | None = None  # It is this folder of Sayso's, which an earlier program may have filled with anything.
    patches: str | None = None  # It is an overlay, and what is put in this folder covers the real files.


@dataclass
class Layout:
    invocation: Invocation
    scratch: str
    _mounts: dict[str, _Mount] = field(default_factory=dict[str, _Mount])
    _sealed: dict[str, _Mount] = field(default_factory=dict[str, _Mount])
    _links: dict[str, str] = field(default_factory=dict[str, str])
    _files: dict[str, bytes | None] = field(default_factory=dict[str, bytes | None])  # None stands for a mask.

    def mount(self, path: str, arguments: Sequence[str], *, is_empty: bool = False) -> None:
        self._mounts[path] = _Mount(lambda: arguments, is_empty=is_empty)

    def empty(self, path: str) -> None:
        """A read-only folder that holds only what is mounted in it."""
        self.mount(path, ["--tmpfs", path], is_empty=True)
        self._sealed[path] = self._mounts[path]

    def worked_in(self, root: str, arguments: Sequence[str]) -> None:
        """Mount a folder whole. Call this last, because it takes the place of all that was to be in it."""
        for table in (self._mounts, self._links, self._files):
            for path in [path for path in table if is_within(path, root) and not is_within(path, PRIVATE)]:
                del table[path]
        self.mount(root, arguments)

    def read_only(self, path: str, source: str | None = None) -> None:
        kind = "folder" if os.path.isdir(source := source or path) else "file"
        self._mounts[path] = _Mount(lambda: ("--ro-bind", source, path), kind)

    def private(self, path: str, source: str) -> None:
        os.makedirs(source, 0o700, exist_ok=True)
        os.chmod(source, 0o700)
        self._mounts[path] = _Mount(lambda: ("--bind", source, path), private=source)

    def overlay(self, path: str, layers: str) -> None:
        """Show a real folder, and keep all changes to it in the folder `layers`."""
        patches = self._new_name()

        def arguments() -> Sequence[str]:
            for name in ("upper", "work"):
                os.makedirs(f"{layers}/{name}", 0o700, exist_ok=True)
            lower = [path, patches] if os.path.isdir(patches) else [path]
            return self.invocation.overlay(lower, f"{layers}/upper", f"{layers}/work", path, self._new_name())

        self._mounts[path] = _Mount(arguments, patches=patches)

    def link(self, path: str, target: str) -> None:
        self._links[path] = target

    def file(self, path: str, data: bytes) -> None:
        self._files[path] = data

    def mask(self, path: str) -> None:
        if os.path.exists(path) and not os.path.islink(path):
            self._files[path] = None

    def arguments(self) -> list[str]:
        # A mount point in an overlay could have been replaced by a link, so one that would hold a mount is read-only.
        for path, mount in [*self._mounts.items()]:
            if mount.patches and any(other.startswith(f"{path}/") for other in self._mounts):
                self.read_only(path)
        for path, data in sorted(self._files.items()):
            self._place_file(path, data)
        sealed = [path for path, mount in self._sealed.items() if self._mounts.get(path) is mount]
        sealed += ["/proc", "/dev", *([] if "/" in self._mounts else ["/"])]
        found = [part for path in sorted({*self._mounts, *self._links}) for part in self._arguments_for(path)]
        return [*found, *(part for path in sealed for part in ("--remount-ro", path))]

    def _around(self, path: str) -> tuple[_Mount | None, str]:
        """The innermost mount that holds a path, and the path within it."""
        top = next((each for each in ancestors(path) if each in self._mounts), "")
        return self._mounts.get(top), path.removeprefix(top).lstrip("/")

    def _place_file(self, path: str, data: bytes | None) -> None:
        around, name = self._around(path)
        shows_real_files = path in self._mounts or bool(around and not (around.private or around.is_empty))
        if (shows_real_files and not os.path.exists(path)) or (data is None and not shows_real_files):
            return
        if any(self._files.get(each, b"") is None for each in ancestors(path)):
            return
        if around and path not in self._mounts and (folder := around.patches or around.private):
            # Here a mask is empty and not unreadable, because the tool that owns it must be able to start it afresh.
            if data is None and os.path.isdir(path):
                os.setxattr(make_way(folder, name, "folder"), "user.overlay.opaque", b"y")
            else:
                put_file(folder, name, data or b"", 0o644)
            return
        if data is not None:
            put_file(self.scratch, os.path.basename(source := self._new_name()), data, _mode_of(path))
        elif os.path.isdir(path):
            os.mkdir(source := self._new_name(), 0)
        else:
            make_mask(source := self._new_name(), os.lstat(path))
        self.read_only(path, source)

    def _arguments_for(self, path: str) -> Iterator[str]:
        around, name = self._around(path)
        if mount := self._mounts.get(path):
            if around and around.private:
                make_way(around.private, name, mount.kind)
            yield from mount.arguments()
        elif around and around.private:
            put_link(around.private, name, self._links[path])
        elif not around or around.is_empty:
            yield from ("--symlink", self._links[path], path)

    def _new_name(self) -> str:
        return f"{self.scratch}/{secrets.token_hex(8)}"


def _mode_of(path: str) -> int:
    return 0o755 if os.access(path, os.X_OK) else 0o644
