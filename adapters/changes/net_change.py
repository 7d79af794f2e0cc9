"""A net change: the state of every path before and after, and which of those differences are renames."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256

from ...engine.core.limits import MOST_LISTED_REBUILDABLE
from .nodes import Edit, Node, identical, same
from .parcels import Parcel


@dataclass(frozen=True)
class NetChange:
    # The edits are sorted by path. A folder that comes or goes has an edit for all that is in it.
    edits: Sequence[Edit]
    # This maps each new path to the old one. A folder that is renamed whole has one entry. A file can be edited too.
    renames: Mapping[str, str] = field(default_factory=dict[str, str])
    # This maps each path that git ignores, or that is in a rebuildable folder, to the folder whose line sums it up.
    ignored: Mapping[str, str] = field(default_factory=dict[str, str])
    rebuildable: Collection[str] = ()
    # Each of these folders comes or goes whole. It has an edit, and what it holds has none.
    parcels: Mapping[str, Parcel] = field(default_factory=dict[str, Parcel])

    @cached_property
    def unpacked(self) -> "NetChange":
        """The same change, with an edit for all that is in its parcels."""
        return self.unpacking(self.parcels) if self.parcels else self

    def unpacking(self, folders: Collection[str]) -> "NetChange":
        edits, ignored = [*self.edits], dict(self.ignored)
        for folder in folders:
            comes, unit = bool(self.by_path[folder].after), self.ignored.get(folder, folder)
            for name, node in self.parcels[folder].nodes():
                edits.append(Edit(folder + name, None, node) if comes else Edit(folder + name, node, None))
                ignored[folder + name] = unit
        parcels = {folder: each for folder, each in self.parcels.items() if folder not in folders}
        return NetChange(sorted(edits), self.renames, ignored, self.rebuildable, parcels)

    @cached_property
    def unlisted(self) -> dict[str, str]:
        """The paths that the log leaves to their rebuildable folders, being so many, each with that folder."""
        found = {path: folder for path, folder in self.ignored.items() if folder in self.rebuildable}
        return found if self.parcels or len(found) > MOST_LISTED_REBUILDABLE else {}

    def waiting_files(self) -> Iterator[tuple[str, Node]]:
        """What the parcels that come hold, with where that is until then."""
        coming = (each for each in self.parcels.values() if each.source)
        return ((each.source + name, node) for each in coming for name, node in each.nodes())

    @cached_property
    def listed(self) -> list[Edit]:
        """The edits that the log names.

        A rebuildable folder that changes only inside gets one from folder to folder.
        """
        listed = {folder: Edit(folder, Node("folder"), Node("folder")) for folder in {*self.unlisted.values()}}
        listed |= {edit.path: edit for edit in self.edits if edit.path not in self.unlisted or edit.path in listed}
        return sorted(listed.values())

    @cached_property
    def parcel_states(self) -> str:
        """A digest of what the parcels hold, whenever that was written."""
        held = {
            folder: sorted((name, stamp[0], each.contents.get(name)) for name, stamp in each.stamps.items())
            for folder, each in self.parcels.items()
        }
        return sha256(json.dumps(held, sort_keys=True).encode()).hexdigest() if held else ""

    @cached_property
    def by_path(self) -> dict[str, Edit]:
        return {edit.path: edit for edit in self.edits}

    @cached_property
    def origins(self) -> dict[str, str]:
        """The old path of everything that is renamed, including all that is inside a renamed folder."""
        inside = by_folder(self.edits) if self.renames else {}
        return {
            new + edit.path[len(old) :]: edit.path
            for new, old in self.renames.items()
            for edit in with_contents(self.by_path[old], inside)
            # A new folder can take a renamed file's place, and what that holds does not move with the file.
            if edit.before
        }

    @cached_property
    def vacated(self) -> set[str]:
        return {*self.origins.values()}

    @cached_property
    def file_by_file(self) -> list[Edit]:
        """The edits that are left once the renamed items have gone. Each of those has an edit at its new path."""
        edits = (edit._replace(before=None) if edit.path in self.vacated else edit for edit in self.edits)
        return [edit for edit in edits if edit.before or edit.after]

    @cached_property
    def steps(self) -> list[Edit]:
        """The same, without what a renamed folder takes along. A card lists these, and applies them."""
        return [edit for edit in self.file_by_file if edit.path in self.renames or edit.path not in self.origins]

    def before_rename(self, path: str) -> Node | None:
        """If what ends up at a path is renamed, its state at its old path."""
        return self.by_path[self.origins[path]].before if path in self.origins else None

    def is_edited(self, path: str) -> bool:
        """Whether a file is renamed to this path, and given other contents too."""
        if path not in self.renames:
            return False
        old, new = self.by_path[self.renames[path]].before, self.by_path[path].after
        return bool(old and new and old.content != new.content)

    @cached_property
    def renamed_and_edited(self) -> list[Edit]:
        """The edits at the old paths of the files that are renamed and given other contents."""
        return [self.by_path[old] for new, old in self.renames.items() if self.is_edited(new)]

    def is_rebuildable(self, path: str) -> bool:
        return self.ignored.get(path) in self.rebuildable

    @property
    def replaced(self) -> list[Node]:
        """The states that are overwritten or removed, and so go into a snapshot."""
        return [step.before for step in (*self.steps, *self.renamed_and_edited) if step.before]

    @cached_property
    def written(self) -> dict[str, Node]:
        """The states that are written from a snapshot."""
        steps = (step for step in self.steps if step.path not in self.renames or self.is_edited(step.path))
        return {step.path: step.after for step in steps if step.after}


def folded(series: Iterable[Iterable[Edit]]) -> tuple[list[Edit], list[str]]:
    """The net of lists of edits that follow each other, and the paths that one found otherwise than the last left."""
    net, breaks = dict[str, Edit](), list[str]()
    for edits in series:
        for edit in edits:
            first = net.get(edit.path)
            breaks += [edit.path] if first and not same(first.after, edit.before) else []
            net[edit.path] = first._replace(after=edit.after) if first else edit
    return sorted(edit for edit in net.values() if not identical(edit.before, edit.after)), breaks


def removed_whole(edits: Sequence[Edit]) -> list[Edit]:
    """The edits that send an item to the Trash. A removed folder is one item, whatever it holds."""
    removed = {edit.path for edit in edits if edit.removes}
    return [edit for edit in edits if edit.removes and os.path.dirname(edit.path) not in removed]


def by_folder(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    inside: dict[str, list[Edit]] = {}
    for edit in edits:
        inside.setdefault(os.path.dirname(edit.path), []).append(edit)
    return inside


def with_contents(top: Edit, inside: dict[str, list[Edit]]) -> list[Edit]:
    """An edit together with the edits for everything under it, each folder before its contents."""
    edits = [top]
    for edit in edits:
        edits += inside.get(edit.path, ())
    return edits
