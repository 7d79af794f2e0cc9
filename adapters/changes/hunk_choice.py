"""Leaving hunks out: of the files, of the commits and of the index."""

import re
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

_RUN = r"(?<![^\n])[-+].*(?:\n[-+].*)*"  # This matches lines of a diff that change, with none between them that stays.


class Trim(NamedTuple):
    """What a card would leave in a file, with all of its hunks and with only those that are wanted."""

    whole: bytes
    wanted: bytes

    def of(self, version: bytes) -> bytes | None:
        """Another version of the file without those hunks, if they can be told from the rest."""
        return merged_text(self.whole, self.wanted, version)


class ChosenHunks(NamedTuple):
    found: dict[str, tuple[str, str]]  # This maps the id of each hunk that was found to its file and its text.
    trims: dict[str, Trim]
    whole_files: list[str]  # These files are new or deleted, and so are one hunk.


def find_hunks(
    net: NetChange, source: Source, ids: Collection[str], earlier: Mapping[str, Sequence[str]]
) -> ChosenHunks:
    """`earlier` has the file and the text of the hunks that were left out before.

    Such a hunk gets another id once a line near it changes, and is then known by the lines that it adds and removes.
    """
    chosen = ChosenHunks({}, {}, [])
    for edit, old, new in _texts(net, source):
        wanted = new
        # Leaving out one of two hunks with the same text changes the other's id, so the ids are looked for again.
        while hunks := [
            each for each in _hunks(edit.path, old, wanted) if each.id in ids and each.id not in chosen.found
        ]:
            chosen.found.update((each.id, (edit.path, each.text)) for each in hunks)
            wanted = _without(old, wanted, hunks)
        lost = {name: text for name, (path, text) in earlier.items() if path == edit.path and name not in chosen.found}
        if unwanted := {run for text in lost.values() for run in re.findall(_RUN, text)}:
            runs = [run for hunk in _hunks(edit.path, old, wanted) for run in _runs_of(hunk)]
            if again := [*_among(runs, unwanted)]:
                chosen.found.update((name, (edit.path, text)) for name, text in lost.items())
                wanted = _without(old, wanted, again)
        if wanted != new and is_a(old_side(edit, net), "file") and is_a(edit.after, "file"):
            if b"\0" in old + new:
                raise BadInput(
                    "bad_argument", f"{edit.path} is UTF-16, so it crosses only whole.", "Leave the file out."
                )
            chosen.trims[edit.path] = Trim(new, wanted)
        elif wanted != new:
            chosen.whole_files.append(edit.path)
    return chosen


def _runs_of(hunk: Hunk) -> Iterator[Hunk]:
    """Each stretch of changed lines in a hunk, as a hunk with no lines around it."""
    old_line, new_line = hunk.old_start + (not hunk.old_lines), hunk.new_start + (not hunk.new_lines)
    for part in re.split(f"({_RUN})", hunk.text):
        signs = [line[:1] for line in part.split("\n")]
        removed, added, same = map(signs.count, "-+ ")
        if removed or added:
            old_side = {"old_start": old_line - (not removed), "old_lines": removed}
            yield hunk.model_copy(
                update={"text": part, "new_start": new_line - (not added), "new_lines": added, **old_side}
            )
        old_line, new_line = old_line + removed + same, new_line + added + same


def _among(runs: Sequence[Hunk], unwanted: Collection[str]) -> Iterator[Hunk]:
    """A stretch that has since grown round the unwanted lines stays out with them."""
    return (run for run in runs if any(f"\n{text}\n" in f"\n{run.text}\n" for text in unwanted))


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
