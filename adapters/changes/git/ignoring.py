"""Which changed paths git ignores. The rules are read from the disk, so no card that has yet to run can alter them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import ancestors
from ..file_view import FileView
from ..net_change import NetChange
from ..nodes import Edit, is_a
from .change import RepositoryChange
from .layout import git_folders, is_understood, work_tree_of
from .scratch import has_git, read_settings, scratch_for
from .state import read_index


def with_ignored(net: NetChange, changes: Sequence[RepositoryChange] = ()) -> NetChange:
    """The same change, knowing what git ignores of it. Nothing is ignored that is tracked before or after."""
    tree_of, by_tree = cache(work_tree_of), dict[str, list[Edit]]()
    for edit in net.edits:
        if "/.git/" not in f"{edit.path}/" and (tree := tree_of(os.path.dirname(edit.path))):
            by_tree.setdefault(tree, []).append(edit)
    found: dict[str, str] = {}
    for tree, edits in by_tree.items() if by_tree and has_git() else ():
        # If git cannot tell, as for a path behind a link, then nothing is folded away.
        with suppress(Refusal, OSError):
            found |= _ignored(tree, edits, changes)
    crossing = {end for pair in net.origins.items() if not found.keys() >= {*pair} for end in pair}
    shown = crossing | {edit.path for edit in net.edits if edit.path not in found}
    shown |= {folder for path in shown for folder in ancestors(path)} if found else set[str]()
    return NetChange(net.edits, net.renames, {path: folder for path, folder in found.items() if path not in shown})


def _ignored(tree: str, edits: Sequence[Edit], changes: Sequence[RepositoryChange]) -> dict[str, str]:
    """For each ignored path, the outermost ignored folder that holds it, or else the folder that it is in."""
    own, shared = git_folders(tree)
    if not is_understood(shared):
        return {}
    start = len(os.path.join(tree, ""))
    asked = {edit.path: edit.path[start:] + "/" * is_a(edit.after or edit.before, "folder") for edit in edits}
    folders = {place for edit in edits for place in ancestors(edit.path) if len(place) > start}
    given = os.fsencode("".join(f"./{name}\0" for name in {*asked.values(), *(f"{each[start:]}/" for each in folders)}))
    with scratch_for(shared) as scratch:
        options = ("-c", f"core.excludesFile={_users_list(tree)}", "check-ignore", "--no-index", "--stdin", "-z")
        printed = scratch.run(*options, given=given, env={"GIT_WORK_TREE": tree}, accepts=(0, 1))
        matched = {name.removeprefix("./") for name in os.fsdecode(printed).split("\0")}
        if matched.isdisjoint(asked.values()):
            return {}
        index = os.path.relpath(f"{own}/index", shared)
        matched -= read_index(scratch, index, FileView()).keys()
    matched -= {entry.path for change in changes if change.folder == shared for entry in change.staging}

    @cache
    def outermost(folder: str) -> str | None:
        above = outermost(os.path.dirname(folder)) if len(folder) > start else None
        return above or (folder if f"{folder[start:]}/" in matched else None)

    ignored = (path for path, name in asked.items() if name in matched)
    return {path: outermost(path) or os.path.dirname(path) for path in ignored}


def _users_list(tree: str) -> str:
    default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    path = os.path.expanduser(dict(read_settings(cwd=tree)).get("core.excludesfile", default))
    return path if os.path.isfile(os.path.join(tree, path)) else os.devnull
