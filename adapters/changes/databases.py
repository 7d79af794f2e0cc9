"""A SQLite database and the side files beside it, which make sense only together.

Rows can wait in `NAME-wal`, and `NAME-journal` can hold the way back from half a transaction. Either one, put beside
another version of the database, corrupts it. So a card compares and writes a database as one file with its side files
folded in, and removes those that the old version had.
"""

import errno
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from ...engine.core.errors import Refusal, file_changed
from .contents import Source
from .file_view import FileView
from .nodes import Edit, Node, is_a, same
from .snapshots.repository import Batch
from .trees import DISK, Tree, is_file, read

SIDES_WITH_DATA = ("-wal", "-journal")
_SUFFIXES = (*SIDES_WITH_DATA, "-shm")
_HEADER = b"SQLite format 3\0"
_SMALLEST_PAGE = 512
# A journal that ends in these bytes names a file of a transaction across databases, which SQLite would delete.
_NAMES_ANOTHER_FILE = bytes.fromhex("d9d505f920a163d7")


def side_files(path: str) -> list[str]:
    return [path + suffix for suffix in _SUFFIXES]


def database_beside(path: str) -> str | None:
    """The database that a path would be a side file of, going by its name."""
    return path.rpartition("-")[0] if path.endswith(_SUFFIXES) else None


def has_whole_pages(size: int) -> bool:
    return size > 0 and size % _SMALLEST_PAGE == 0


def is_database(files: Tree, path: str) -> bool:
    return read(files, path, len(_HEADER)) == _HEADER


def has_side_files(files: Tree, path: str) -> bool:
    return any(is_file(files, each) for each in side_files(path))


def databases_among(edits: Iterable[Edit]) -> set[str]:
    """The paths that may be databases which these edits change. No file is read."""
    found: set[str] = set()
    for path, before, after in edits:
        if main := database_beside(path):
            found.add(main)
        elif any(node and has_whole_pages(node.size) for node in (before, after)):
            found.add(path)
    return found


@contextmanager
def folded_copy(files: Tree, path: str) -> Generator[str]:
    """A private copy of a database, as SQLite leaves it once it has recovered and closed it."""
    with tempfile.TemporaryDirectory(prefix="sayso-sqlite-") as folder:
        for suffix in ("", *SIDES_WITH_DATA):
            if is_file(files, path + suffix):
                with files.open(path + suffix) as old, open(f"{folder}/database{suffix}", "wb") as new:
                    shutil.copyfileobj(old, new)
        if len(os.listdir(folder)) > 1:
            recover(f"{folder}/database", path)
        yield f"{folder}/database"


def recover(copy: str, path: str) -> None:
    """Fold the side files of a private copy into it. `path` is the database that it is a copy of."""
    hint = "Open it once with sqlite3 to recover it, or leave it out."
    if read(DISK, f"{copy}-journal").endswith(_NAMES_ANOTHER_FILE):
        raise Refusal("unsupported", f"{path} is in the middle of a transaction with another database.", hint)
    try:
        with closing(sqlite3.connect(copy)) as database:
            database.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        if error.sqlite_errorname == "SQLITE_FULL":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), copy) from error
        raise Refusal("unsupported", f"The database {path} cannot be read ({error}).", hint) from error


def folded_node(files: Tree, path: str, node: Node | None, batch: Batch) -> Node | None:
    """A file's state with any side files folded in. The contents of such a database are added to the batch."""
    if not (node and has_side_files(files, path) and is_database(files, path)):
        return node
    latest = max(status.st_mtime_ns for each in (path, f"{path}-wal") if (status := files.status(each)))
    with folded_copy(files, path) as copy, open(copy, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        return node._replace(content=batch.add_file(file, size), size=size, mtime_ns=latest, sparse=False)


def as_single_files(
    edits: Sequence[Edit], folded: Callable[[str], Edit], is_one: Callable[[str], bool]
) -> Sequence[Edit]:
    """The edits, with one for each database in place of those of its files. `folded` gives that one."""
    if not (databases := {*filter(is_one, databases_among(edits))}):
        return edits
    others = (edit for edit in edits if edit.path not in databases and database_beside(edit.path) not in databases)
    return sorted([*others, *(edit for edit in map(folded, databases) if not same(edit.before, edit.after))])


def with_side_files_in(edits: Sequence[Edit], view: FileView, source: Source) -> list[str]:
    """The databases that these edits change as single files, and that have side files in the view."""
    by_path = {edit.path: edit for edit in edits}

    def is_one(path: str) -> bool:
        if (after := by_path[path].after) and is_a(after, "file") and not view.status(path):
            return next(source.chunks(after.content), b"").startswith(_HEADER)
        return is_database(view, path)

    return [path for path in databases_among(edits) & by_path.keys() if has_side_files(view, path) and is_one(path)]


def removing_side_files(edits: Sequence[Edit], databases: Iterable[str], view: FileView) -> list[Edit]:
    """The edits, with these databases starting from their files as they are, and ending with no side file."""
    by_path = {edit.path: edit for edit in edits}
    for path in databases:
        if (edit := by_path.get(path)) and not same(edit.before, edit.after):
            by_path[path] = edit._replace(before=view.node(path))
            # If only its side files were removed, its own file stays as it is.
            if same(by_path[path].before, edit.after):
                del by_path[path]
            for side in side_files(path):
                if side not in by_path and is_file(view, side):
                    by_path[side] = Edit(side, view.node(side), None)
    return sorted(by_path.values())


def partners_among(edits: Sequence[Edit]) -> Iterator[tuple[str, str]]:
    """Each side file that is among these edits, with its database."""
    return ((edit.path, main) for edit in edits if (main := database_beside(edit.path)))


def written_since(left: Mapping[str, Node | None], view: FileView) -> dict[str, bool]:
    """For each database among the states that a card left, whether its contents have changed since."""

    def has_changed(path: str) -> bool:
        expected, now = left.get(path), view.node(path)
        # A program that only reads a database can leave an empty side file.
        return not same(*(node if node and node.size else None for node in (expected, now)))

    candidates = databases_among(Edit(path, None, node) for path, node in left.items())
    return {
        main: any(
            has_changed(path)
            for path in (main, *(main + each for each in SIDES_WITH_DATA))
            if path in left or path != main
        )
        for main in candidates
        if is_database(view, main)
    }


def check_no_rows_wait(edits: Mapping[str, Edit]) -> None:
    """Refuse if a database that is to change has gained a side file with something in it."""
    for main in databases_among(edits.values()):
        for side in (main + suffix for suffix in SIDES_WITH_DATA):
            if side not in edits and (status := DISK.status(side)) and status.st_size and is_database(DISK, main):
                raise file_changed(f"The database {main} has been written to since the card was prepared.")
