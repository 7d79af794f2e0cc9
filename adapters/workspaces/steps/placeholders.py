"""The placeholders that a model is given for secrets. None may end up in the person's files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ...changes.contents import Source, Unreadable, contents_of
from ...changes.nodes import Edit, Node

PREFIX = "sayso-masked-"
PLACEHOLDER = re.compile(f"{PREFIX}[0-9a-f]{{16}}")
# A model can miscopy one, or make one up.
_LIKE_ONE = re.compile(rb"(?i)sayso[-_]masked[-_][0-9a-f]{4,}")


def gaining_a_placeholder(edits: Iterable[Edit], source: Source) -> Iterator[str]:
    def found_in(node: Node | None, path: str) -> set[bytes]:
        with suppress(Unreadable):
            if node and node.kind == "file":
                return {*_LIKE_ONE.findall(contents_of(node, source, (path,)))}
        return set()

    return (path for path, before, after in edits if (new := found_in(after, path)) and new - found_in(before, path))
