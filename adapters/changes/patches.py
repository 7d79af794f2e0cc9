"""A net change as a patch that `git apply` takes. Git itself writes it, from two commits in an empty repository."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

from ...engine.core.errors import Refusal
from ...engine.core.wording import folder_around
from .contents import Source, Unreadable, contents_of
from .git.layout import work_tree_of
from .git.program import Git
from .nodes import Edit, Node


def patch_of(edits: Iterable[Edit], source: Source, folder: str = "") -> bytes:
    """Its paths start from the top of the repository or, if there is none, from `folder`."""
    edits = [each for each in edits if "/.git/" not in each.path]
    around = folder_around([each.path for each in edits]).rstrip("/")
    top = work_tree_of(around or "/") or (folder if f"{around}/".startswith(f"{folder}/") and folder else around)
    places = {node.content: each.path for each in edits if (node := each.before)}
    with tempfile.TemporaryDirectory(prefix="sayso-git-") as scratch, tempfile.TemporaryFile() as stream:
        (git := Git(scratch, top)).run("init", "--bare", "-q")
        for side in ("before", "after"):
            stream.write(b"commit refs/heads/%b\ncommitter Sayso <> 0 +0000\ndata 0\n" % side.encode())
            for path, node in _files(edits, side):
                _write(stream, path.removeprefix(f"{top}/"), node, _data(path, node, source, places))
        stream.seek(0)
        git.run("fast-import", "--quiet", given=stream)
        return git.run("diff-tree", "-p", "--binary", "-M", "refs/heads/before", "refs/heads/after")


def _files(edits: Iterable[Edit], side: str) -> Iterator[tuple[str, Node]]:
    nodes: Iterator[tuple[str, Node | None]] = ((each.path, getattr(each, side)) for each in edits)
    return ((path, node) for path, node in nodes if node and node.kind in ("file", "link"))


def _data(path: str, node: Node, source: Source, places: dict[str, str]) -> bytes:
    if node.kind == "link":
        return os.fsencode(node.content)
    try:
        return contents_of(node, source, (path, places.get(node.content, path)), most_bytes=node.size)
    except Unreadable as why:
        raise Refusal("not_undoable", f"The contents of {path} are {why}.", "Name the other paths.") from why


def _write(stream: IO[bytes], name: str, node: Node, data: bytes) -> None:
    mode = b"120000" if node.kind == "link" else b"100755" if node.mode & 0o100 else b"100644"
    quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
    stream.writelines([b'M %b inline "%b"\ndata %d\n' % (mode, quoted, len(data)), data, b"\n"])
