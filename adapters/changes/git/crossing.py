"""Deciding what crosses from the git folders that a program has changed. Only what is known to be sound does."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ....engine.core.card_lines import Note, naming
from ....engine.core.path_policy import ancestors
from ..left_out import LeftOut, Reason
from ..nodes import Edit, Node, is_a, same
from ..trees import Tree, is_folder, read
from .change import RepositoryChange, Setting
from .layout import GitFolders, is_git_folder, part_of, tree_of
from .measuring import Sides, measure, removal_of
from .settings import (
    changed_settings,
    is_tracking,
    minimal_settings,
    parse_settings,
    settings_text,
    submodule_of,
    value_of,
)
from .tracking import tracked_among

# Git fills in the rest of a new repository or linked work tree once it has these.
_SKELETON = ("", "HEAD", "objects", "refs", "reftable", "commondir")
_COMMANDS_TO_RUN = re.compile(rb"(?m)^[ \t]*(?:exec|x)[ \t].*")

_Names = dict[str, Edit]  # These are the edits in one git folder, by their names in it.


@dataclass
class Crossing:
    edits: list[Edit] = field(default_factory=list[Edit])
    # These follow on from the edits, and cross only if the person includes them.
    withheld: list[Edit] = field(default_factory=list[Edit])
    git: list[RepositoryChange] = field(default_factory=list[RepositoryChange])
    left_out: LeftOut = field(default_factory=LeftOut)
    cautions: list[Note] = field(default_factory=list[Note])


def by_git_folder(edits: Sequence[Edit], before: Tree, after: Tree) -> tuple[list[Edit], dict[str, _Names]]:
    """The edits that are in no git folder, and those in each."""

    def is_one(folder: str) -> bool:
        if not (is_git_folder(after, folder) or is_git_folder(before, folder)):
            return False
        # A project can track a repository's files as data, such as for its tests.
        return "/.git/" in folder or not tracked_among([f"{folder}/HEAD"])

    folders, ordinary, groups = GitFolders(is_one), list[Edit](), dict[str, _Names]()
    for edit in edits:
        is_a_folder = is_a(edit.before, "folder") or is_a(edit.after, "folder")
        if folder := folders.at_or_above(edit.path) if is_a_folder else folders.holding(edit.path):
            groups.setdefault(folder, {})[edit.path[len(folder) + 1 :]] = edit
        else:
            ordinary.append(edit)
    return ordinary, groups


def cross(edits: Sequence[Edit], sides: Sides) -> Crossing:
    ordinary, groups = by_git_folder(edits, sides.before, sides.after)
    crossing = Crossing(ordinary)
    if not groups:
        return crossing
    removed = {
        folder: names
        for folder, names in groups.items()
        if is_git_folder(sides.before, folder) and not is_folder(sides.after, folder)
    }
    made = [
        folder for folder in groups if is_git_folder(sides.after, folder) and not is_git_folder(sides.before, folder)
    ]
    origins = {new: old for new in made for old, names in removed.items() if _was_moved(names, groups[new])}
    for new, old in origins.items():
        if _states(groups[new], "after") == _states(groups[old], "before"):
            crossing.edits += _renamed_whole(old, new, sides)
            del groups[old], groups[new]
    for folder, names in groups.items():
        if folder in removed:
            crossing.edits += names.values()
            crossing.git.append(removal_of(folder, sides.before))
        elif is_git_folder(sides.after, folder):
            origin = origins.get(folder)
            carried = _carried(origin, removed[origin], names, sides) if origin else {}
            _GitFolder(folder, names, sides, crossing, made).sort(carried)
        elif is_git_folder(sides.before, folder):
            crossing.left_out.add([folder], Reason.NO_REPOSITORY)
        else:
            # This is only a folder named `.git`, but a later card could make a repository of it.
            for name, edit in names.items():
                is_code = edit.after and edit.after.kind != "folder" and part_of(name) in ("hook", "settings")
                (crossing.withheld if is_code else crossing.edits).append(edit)
    _add_folders_around(crossing, {edit.path: edit for names in groups.values() for edit in names.values()})
    return crossing


def _was_moved(old: _Names, new: _Names) -> bool:
    """Whether a new git folder is an old one under another name. A clone can share the objects, and nothing else."""
    pairs = ((old[name].before, edit.after) for name, edit in new.items() if name in old and part_of(name) != "object")
    return any(one and other and one.kind == "file" and one[:5] == other[:5] for one, other in pairs)


def _states(names: _Names, side: str) -> dict[str, object]:
    """What a git folder holds. An object is known by its name alone, because a base does not keep its contents."""
    nodes = {name: getattr(edit, side) for name, edit in names.items()}
    return {name: part_of(name) == "object" or node[:3] for name, node in nodes.items() if node}


def _renamed_whole(old: str, new: str, sides: Sides) -> list[Edit]:
    """A repository that was only moved goes as it is now, with the person's settings and any later commits."""
    entries = [*sides.now.tree(old)]
    gone = (Edit(path, node, None) for path, node in entries)
    return [*gone, *(Edit(new + path[len(old) :], None, node) for path, node in entries)]


def _carried(old: str, old_names: _Names, names: _Names, sides: Sides) -> dict[str, Node]:
    """The person's own hooks and settings, which go along with a repository that was moved and changed."""
    own = (name for name in old_names.keys() & names.keys() if part_of(name) in ("hook", "settings", "unknown"))
    nodes = {name: sides.now.node(f"{old}/{name}") for name in own if not tree_of(name)}
    return {name: node for name, node in nodes.items() if node and (name == "config" or same(node, names[name].after))}


def _add_folders_around(crossing: Crossing, edits: dict[str, Edit]) -> None:
    """Add the new folders that what crosses is in, and do the same for what is withheld."""
    known = {edit.path for edit in (*crossing.edits, *crossing.withheld)}
    for chosen in (crossing.edits, crossing.withheld):
        around = {folder for edit in chosen if edit.after for folder in ancestors(edit.path)} - known
        chosen += (edits[folder] for folder in around & edits.keys() if not edits[folder].before)
        chosen.sort()
        known |= around


class _GitFolder:
    """Sorts the edits of one repository that the program made or changed."""

    def __init__(self, folder: str, names: _Names, sides: Sides, crossing: Crossing, made: Sequence[str]) -> None:
        self._folder, self._names, self._sides, self._crossing, self._made = folder, names, sides, crossing, made
        self._is_new = folder in made

    def sort(self, carried: dict[str, Node]) -> None:
        crossing, parts = self._crossing, {name: part_of(name) for name in self._names}
        change = RepositoryChange(folder=self._folder)
        if {"state", "operation"} & {*parts.values()}:
            change, incomplete = measure(self._folder, self._sides)
            crossing.cautions += naming("These refs stay behind, because their history is not all there", incomplete)
        lfs: list[Edit] = []
        for name, edit in self._names.items():
            if name in carried:
                crossing.edits.append(edit._replace(after=carried[name]))
            elif change.is_whole(name) and (not edit.after or self._is_skeleton(name, edit)):
                crossing.edits.append(edit)
                if name.endswith("reftable") and edit.after:
                    crossing.edits.append(Edit(f"{edit.path}/tables.list", None, self._file_with(b"")))
            elif parts[name] in ("operation", "registration") and not is_a(edit.after, "link"):
                crossing.edits.append(edit)
                self._check_commands(name, edit)
            elif parts[name] == "lfs" and not edit.before and is_a(edit.after, "file"):
                lfs.append(edit)
            elif name == "config" and is_a(edit.after, "file"):
                change = change.but(settings=self._sort_settings(edit))
            elif parts[name] in ("hook", "settings", "unknown") and not self._is_from_a_template(name, edit):
                crossing.withheld.append(edit)
        if change.has_effect or change.whole:
            crossing.git.append(change.but(lfs=tuple(lfs)))

    def _is_skeleton(self, name: str, edit: Edit) -> bool:
        own = name[len(tree_of(name)) :]
        if own == "commondir":
            return bool(tree_of(name)) and read(self._sides.after, edit.path).strip() == b"../.."
        return own in _SKELETON and is_a(edit.after, "file" if own == "HEAD" else "folder")

    def _is_from_a_template(self, name: str, edit: Edit) -> bool:
        if name != "info/exclude" or edit.before:
            return False
        return all(line.startswith(b"#") for line in read(self._sides.after, edit.path).splitlines() if line)

    def _check_commands(self, name: str, edit: Edit) -> None:
        """`git rebase --continue` would run the `exec` lines of an unfinished rebase, outside any sandbox."""
        if name.endswith("/git-rebase-todo"):
            old, new = (
                _COMMANDS_TO_RUN.findall(read(files, edit.path)) for files in (self._sides.before, self._sides.after)
            )
            if {*new} - {*old}:
                self._crossing.left_out.add([edit.path], Reason.RUNS_COMMANDS)

    def _file_with(self, data: bytes) -> Node:
        head = self._names.get("HEAD")
        mode = head.after.mode if head and head.after else 0o644
        return Node("file", mode, self._sides.batch.add(data), len(data))

    def _sort_settings(self, edit: Edit) -> tuple[Setting, ...]:
        """Return the settings that cross. If there are others, the whole file is withheld."""
        sides = self._sides
        old, new, known = (parse_settings(read(files, edit.path)) for files in (sides.before, sides.after, sides.now))
        if self._is_new:
            minimal = [*minimal_settings(new)]
            if self._names_its_work_tree(work_tree := value_of(new, "core.worktree")):
                minimal.append(("core.worktree", work_tree))
            old = known = parse_settings(text := settings_text(minimal))
            self._crossing.edits.append(Edit(edit.path, None, skeleton := self._file_with(text)))
            edit = edit._replace(before=skeleton)
        changed = changed_settings(old, new)
        crossing = [
            setting
            for setting in changed
            if is_tracking(setting, new, known)
            or f"{self._folder}/modules/{submodule_of(setting)}" in self._made
            or (setting.name == "core.worktree" and self._names_its_work_tree(value_of(new, setting.name)))
        ]
        if len(crossing) < len(changed):
            self._crossing.withheld.append(edit)
        return tuple(crossing)

    def _names_its_work_tree(self, written: str) -> bool:
        """Whether a submodule's `core.worktree` is a folder that points back to this git folder."""
        pointer = os.path.normpath(os.path.join(self._folder, written, ".git"))
        text = os.fsdecode(read(self._sides.after, pointer)).removeprefix("gitdir: ").strip()
        return bool(written and text) and os.path.normpath(os.path.join(os.path.dirname(pointer), text)) == self._folder
