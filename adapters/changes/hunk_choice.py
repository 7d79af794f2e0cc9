"""Leaving hunks out: of the files, of the commits and of the index."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ...engine.core.card_lines import naming
from ...engine.core.errors import BadInput
from ...engine.views.hunks import Hunk, hunks_in
from .contents import KnownContents, Source, Unreadable, contents_of
from .diffs import diff_between, has_diff, old_side
from .merging import merged_text
from .net_change import NetChange
from .nodes import Edit, identical, is_a
from .snapshots.repository import Batch
from .source import Advice, Changes


class Trim(NamedTuple):
    """What a card would leave in a file, with all of its hunks and with only those that are wanted."""

    whole: bytes
    wanted: bytes

    def of(self, version: bytes) -> bytes | None:
        """Another version of the file without those hunks, if they can be told from the rest."""
        return merged_text(self.whole, self.wanted, version)


class ChosenHunks(NamedTuple):
    paths: dict[str, str]  # This maps the id of each hunk that was found to its file.
    trims: dict[str, Trim]
    whole_files: list[str]  # These files are new or deleted, and so are one hunk.


def find_hunks(net: NetChange, source: Source, ids: Collection[str]) -> ChosenHunks:
    found = ChosenHunks({}, {}, [])
    for edit, old, new in _texts(net, source):
        wanted = new
        # Leaving out one of two hunks with the same text changes the other's id, so the ids are looked for again.
        while hunks := [
            each for each in _hunks(edit.path, old, wanted) if each.id in ids and each.id not in found.paths
        ]:
            found.paths.update((each.id, edit.path) for each in hunks)
            wanted = _without(old, wanted, hunks)
        if wanted != new and is_a(old_side(edit, net), "file") and is_a(edit.after, "file"):
            if b"\0" in old + new:
                raise BadInput(
                    "bad_argument", f"{edit.path} is UTF-16, so it crosses only whole.", "Leave the file out."
                )
            found.trims[edit.path] = Trim(new, wanted)
        elif wanted != new:
            found.whole_files.append(edit.path)
    return found


def _texts(net: NetChange, source: Source) -> Iterator[tuple[Edit, bytes, bytes]]:
    for edit in (each for each in net.file_by_file if has_diff(each, net) and not net.is_rebuildable(each.path)):
        places, sides = (edit.path, net.origins.get(edit.path, edit.path)), (old_side(edit, net), edit.after)
        with suppress(Unreadable):
            old, new = (contents_of(node, source, places) if node and node.kind == "file" else b"" for node in sides)
            yield edit, old, new


def _hunks(path: str, old: bytes, new: bytes) -> list[Hunk]:
    with suppress(Unreadable):
        return hunks_in(diff_between(old, new), path, None)
    return []


def _without(old: bytes, new: bytes, hunks: Sequence[Hunk]) -> bytes:
    old_lines, lines = (
        [*(line + b"\n" for line in data.split(b"\n")[:-1]), data.rpartition(b"\n")[2]] for data in (old, new)
    )
    for hunk in reversed(hunks):
        # The start of an empty range is the line before it.
        old_start, start = hunk.old_start - bool(hunk.old_lines), hunk.new_start - bool(hunk.new_lines)
        lines[start : start + hunk.new_lines] = old_lines[old_start : old_start + hunk.old_lines]
    return b"".join(lines)


def trimmed(changes: Changes, trims: Mapping[str, Trim], batch: Batch, advice: Advice) -> Changes:
    """The hunks are of the merged result, so each is taken out of the program's own version by another merge."""
    source, edits = KnownContents(batch, changes.contents), list[Edit]()
    for edit in changes.edits:
        if edit.after and edit.path in trims:
            if (text := trims[edit.path].of(contents_of(edit.after, source))) is None:
                message = f"That hunk of {edit.path} is too close to your own changes to be left out by itself."
                raise BadInput("bad_argument", message, advice.to_settle([edit.path]))
            edit = edit._replace(after=edit.after._replace(content=batch.add(text), size=len(text)))
        if not identical(edit.before, edit.after):
            edits.append(edit)
    cautions = [*changes.cautions, *naming("Some hunks are left out of", sorted(trims), 20)]
    return replace(changes, edits=edits, cautions=cautions, trims={path: each.of for path, each in trims.items()})
