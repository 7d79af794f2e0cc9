"""Walking a folder for a read: no link is followed, and no denied place or other volume is entered."""

import os
import stat
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager

from pydantic import JsonValue

from ....engine.core.errors import Refusal
from ....engine.core.values import JsonObject
from ....engine.ports.tools import Context
from ...changes.file_view import FileView
from ...changes.walking import ANOTHER_VOLUME, Walker

Entry = tuple[str, os.stat_result]

_MOST_LISTED = 10


class Walk:
    def __init__(self, context: Context) -> None:
        self.denied: list[tuple[str, str]] = []
        self._skipped: list[JsonValue] = []
        self.view = FileView(context.earlier)
        self._context = context
        self._walker = Walker(context.policy.denylist)
        self._count = 0

    def entries(self, root: str, enter: Callable[[str], bool] = lambda folder: True) -> Iterator[Entry]:
        """Everything under `root`, in a fixed order, each folder before its contents."""
        pending = [root]
        while pending:
            folders: list[str] = []
            for path, status in self._children(pending.pop()):
                yield path, status
                if stat.S_ISDIR(status.st_mode) and enter(path):
                    folders.append(path)
            pending += reversed(folders)

    def files(self, root: str) -> Iterator[Entry]:
        return (entry for entry in self.entries(root) if stat.S_ISREG(entry[1].st_mode))

    def _children(self, folder: str) -> list[Entry]:
        children: list[Entry] = []
        with self.skipping(folder):
            names = self.view.names(folder)
            hidden = self._walker.hidden_among(folder, names)
            for name in names:
                path = os.path.join(folder, name)
                if why := hidden.get(name):
                    self.skip(path, why)
                    if why != ANOTHER_VOLUME:
                        self.denied.append((path, why))
                else:
                    with self.skipping(path):
                        children.append((path, self.view.lstat(path)))
        self._count += len(children)
        self._context.progress(f"Looked at {self._count:,} entries")
        return children

    def skip(self, path: str, why: str) -> None:
        self._skipped.append({"path": path, "why": why})

    @contextmanager
    def skipping(self, path: str) -> Generator[None]:
        """Note and skip a path that cannot be read, so that it does not stop the rest of the walk."""
        try:
            yield
        except FileNotFoundError:
            pass
        except OSError as error:
            self.skip(path, error.strerror or str(error))
        except Refusal as refusal:
            self.skip(path, refusal.code)

    def skipped(self) -> JsonObject:
        return {"skipped_total": len(self._skipped), "skipped": self._skipped[:_MOST_LISTED]} if self._skipped else {}
