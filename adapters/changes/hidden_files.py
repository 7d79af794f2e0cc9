"""Denied files, such as `.env`, in folders that a card renames or removes. Nothing here reads one.

A program never saw them, so its edits say nothing of them. They move with their folder or else stay where they are, and
no card may leave one outside the ignore rule that covered it, where the next `git add -A` would commit it.
"""

import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from ...engine.core.path_policy import Policy, ancestors, is_within
from .contents import Source, Unreadable, contents_of
from .file_view import FileView
from .git.tracking import by_work_tree, matching_ignore_rules, tracked_among
from .net_change import NetChange
from .nodes import is_a
from .rebuildable import is_rebuildable
from .trees import DISK, is_folder, read
from .walking import ANOTHER_VOLUME, Walker

RULES = ".gitignore"
_Rules = Callable[[str], bytes]  # Given the path of a `.gitignore`, this says what it will hold.


def hidden_in_removed_folders(
    net: NetChange, view: FileView, policy: Policy, unseen: Collection[str]
) -> dict[str, bool]:
    """The entries that keep a folder from being removed, each with whether it may move."""
    folders = [edit.path for edit in net.edits if edit.removes and is_a(edit.before, "folder")]
    walker, found = Walker(policy.denylist) if folders else None, dict[str, bool]()
    for folder in folders:
        others = [name for name in view.names(folder) if os.path.join(folder, name) not in net.by_path]
        if walker and others:
            found |= {path: False for name in others if (path := os.path.join(folder, name)) in unseen}
            for name, why in walker.hidden_among(folder, others).items():
                path = os.path.join(folder, name)
                found[path] = why != ANOTHER_VOLUME and not policy.denylist.is_location(path)
    return found


def destinations(hidden: Iterable[str], folders: Mapping[str, str], net: NetChange) -> dict[str, str]:
    """Where each of these paths goes, if its folder is among those that are renamed, by their old paths."""
    found: dict[str, str] = {}
    for path in hidden:
        if old := next((folder for folder in ancestors(path) if folder in folders), None):
            new = folders[old] + path[len(old) :]
            made = [net.by_path[folder] for folder in ancestors(new) if folder in net.by_path]
            is_made = os.path.dirname(new) in net.by_path and all(is_a(edit.after, "folder") for edit in made)
            if is_made and new not in net.by_path and not any(edit.removes for edit in made):
                found[path] = new
    return found


def hidden_under(folders: Iterable[str], policy: Policy) -> Iterator[str]:
    """The denied entries in some real folders. A rebuildable folder's are its packages' own, and no secret."""
    for folder in filter(os.path.isdir, folders):
        for place, _, hidden, subfolders in Walker(policy.denylist).walk(folder):
            subfolders[:] = [
                name for name in subfolders if name != ".git" and not is_rebuildable(DISK, os.path.join(place, name))
            ]
            yield from (os.path.join(place, name) for name, why in hidden.items() if why != ANOTHER_VOLUME)


def no_longer_ignored(places: Mapping[str, str], rules: _Rules, goes: Callable[[str], bool]) -> list[str]:
    """Of some denied paths, each given with where it will be, those that git ignores now and would not there.

    `goes` says whether a path is moved or removed. If a work tree's `.git` is, its rules go along or are not needed.
    """
    ignored: set[str] = set()
    for top, paths in by_work_tree(places).items():
        if not goes(os.path.join(top, ".git")):
            names = {path: _name(top, path, path) for path in paths}
            matched = matching_ignore_rules(top, [*names.values()])
            ignored.update(path for path in paths if names[path] in matched)
    old_path_of = {places[path]: path for path in ignored - tracked_among(ignored)}
    exposed: list[str] = []
    for top, paths in by_work_tree(old_path_of).items():
        names = {old_path_of[path]: _name(top, path, old_path_of[path]) for path in paths}
        with tempfile.TemporaryDirectory(prefix="sayso-git-") as stand_in:
            for folder in {each for path in paths for each in ancestors(path) if is_within(each, top)}:
                os.makedirs(place := stand_in + folder[len(top) :], exist_ok=True)
                with open(os.path.join(place, RULES), "wb") as file:
                    file.write(rules(os.path.join(folder, RULES)))
            matched = matching_ignore_rules(top, [*names.values()], stand_in)
        exposed += (path for path, name in names.items() if name not in matched)
    return sorted(exposed)


def _name(top: str, path: str, real: str) -> str:
    return path[len(top) + 1 :].replace(os.sep, "/") + "/" * is_folder(DISK, real)


def uncovered_by(
    net: NetChange, origins: Mapping[str, str], moves: Mapping[str, str], view: FileView, source: Source, policy: Policy
) -> list[str]:
    """The denied paths that git would no longer ignore once a change had been made and these had moved."""
    folders = [os.path.dirname(edit.path) for edit in net.edits if os.path.basename(edit.path) == RULES]
    tops = [folder for folder in folders if not any(each in folders for each in ancestors(folder))]
    if not (places := {path: path for path in hidden_under(tops, policy) if path not in net.by_path} | dict(moves)):
        return []

    def rules(path: str) -> bytes:
        if path not in net.by_path:
            return read(view, path)
        after = net.by_path[path].after
        with suppress(Unreadable):
            if after and after.kind == "file":
                return contents_of(after, source, (origins.get(path, path),))
        return b""

    return no_longer_ignored(places, rules, lambda path: path in net.by_path and net.by_path[path].removes)
