"""What git tracks and ignores. This is read from the disk, so no card that has yet to run can alter the answers."""

import hashlib
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import ancestors
from ..contents import Source
from ..nodes import Edit, Node, is_a
from ..trees import DISK
from .change import RepositoryChange
from .layout import git_folders, is_git_folder, repository_of, work_tree_of
from .program import has_git, nul_ended, split_at_nuls
from .scratch import copy_of, scratch_for
from .settings import read_settings


def by_work_tree(paths: Iterable[str]) -> dict[str, list[str]]:
    """Those of these paths that are in a work tree which git can be asked about."""
    tree_around, found = cache(work_tree_of), dict[str | None, list[str]]()
    for path in paths:
        if "/.git/" not in f"{path}/":
            found.setdefault(tree_around(os.path.dirname(path)), []).append(path)
    trees = (tree for tree in found if tree and has_git() and is_git_folder(DISK, git_folders(tree)[1]))
    return {tree: found[tree] for tree in trees}


def _name_in(work_tree: str, path: str) -> str:
    return path[len(os.path.join(work_tree, "")) :].replace(os.sep, "/")


def tracked_among(paths: Iterable[str]) -> set[str]:
    """Those of these files that git tracks, and those of these folders that hold one."""
    found: set[str] = set()
    for work_tree, its_paths in by_work_tree(paths).items():
        folder, tree = repository_of(work_tree)
        with copy_of(folder, DISK) as scratch:
            names = {*split_at_nuls(scratch.run("ls-files", "-z", tree=tree))}
        for name in {os.path.dirname(name) for name in names}:
            names.update((name, *ancestors(name)))
        found.update(path for path in its_paths if _name_in(work_tree, path) in names)
    return found


def held_by_git(files: Mapping[str, Node], source: Source) -> set[str]:
    """Those of these tracked files whose given contents git has too."""
    found: set[str] = set()
    for work_tree, paths in by_work_tree(tracked_among(files)).items():
        with scratch_for(git_folders(work_tree)[1], DISK) as scratch:
            ids = {path: _blob_id(files[path], source, len(scratch.no_object)) for path in paths}
            present = scratch.sizes(ids.values())
        found.update(path for path in paths if ids[path] in present)
    return found


def _blob_id(node: Node, source: Source, length: int) -> str:
    digest = hashlib.new("sha1" if length == 40 else "sha256", b"blob %d\0" % node.size, usedforsecurity=False)
    for chunk in source.chunks(node.content):
        digest.update(chunk)
    return digest.hexdigest()


def modified_in(folder: str, tree: str) -> list[str]:
    """The tracked files of a work tree whose contents are not those in its index."""
    if not is_git_folder(DISK, folder):
        return []
    with copy_of(folder, DISK) as scratch:
        if tree not in scratch.trees() or not os.path.isdir(top := scratch.work_tree(tree)):
            return []
        names = scratch.run("ls-files", "--modified", "-z", env={"GIT_WORK_TREE": top}, tree=tree)
    return [f"{top}/{name}" for name in split_at_nuls(names)]


def matching_ignore_rules(work_tree: str, names: Collection[str], rules_in: str | None = None) -> set[str]:
    """Those of these names that an ignore rule covers, tracked or not. A folder's name ends in a slash.

    `rules_in` is a folder that stands in for the work tree, with other `.gitignore` files.
    """
    with scratch_for(git_folders(work_tree)[1], DISK) as scratch:
        options = ("-c", f"core.excludesFile={_users_list(work_tree)}", "check-ignore", "--no-index", "--stdin", "-z")
        # This command takes no literal paths, and a leading `./` keeps it from reading a colon as magic.
        env = {"GIT_WORK_TREE": rules_in or work_tree, "GIT_LITERAL_PATHSPECS": "0"}
        printed = scratch.run(*options, given=nul_ended(f"./{name}" for name in names), env=env, accepts=(0, 1))
    return {name.removeprefix("./") for name in split_at_nuls(printed)}


def ignored_among(edits: Sequence[Edit], changes: Sequence[RepositoryChange] = ()) -> dict[str, str]:
    """For each path that git ignores, the outermost ignored folder that holds it, or else the folder that it is in.

    Nothing is ignored that is tracked, or that one of the changes stages.
    """
    by_path, found = {edit.path: edit for edit in edits}, dict[str, str]()
    for work_tree, paths in by_work_tree(by_path).items():
        # If git cannot tell, as for a path behind a link, then nothing is folded away.
        with suppress(Refusal):
            found |= _ignored(work_tree, {path: by_path[path] for path in paths}, changes)
    return found


def _ignored(work_tree: str, edits: Mapping[str, Edit], changes: Sequence[RepositoryChange]) -> dict[str, str]:
    top, shared = os.path.join(work_tree, ""), git_folders(work_tree)[1]
    asked = {
        path: _name_in(top, path) + "/" * is_a(edit.after or edit.before, "folder") for path, edit in edits.items()
    }
    parents = {os.path.dirname(path) for path in edits}
    folders = {place for parent in parents for place in (parent, *ancestors(parent)) if len(place) > len(top)}
    matched = matching_ignore_rules(work_tree, {*asked.values(), *(f"{_name_in(top, each)}/" for each in folders)})
    matched -= {entry.path for change in changes if change.folder == shared for entry in change.staging}
    ignored = {path for path, name in asked.items() if name in matched}
    ignored -= tracked_among(path for path in ignored if not asked[path].endswith("/"))

    @cache
    def outermost(folder: str) -> str | None:
        above = outermost(os.path.dirname(folder)) if len(folder) > len(top) else None
        return above or (folder if f"{_name_in(top, folder)}/" in matched else None)

    return {path: outermost(path) or os.path.dirname(path) for path in asked if path in ignored}


def _users_list(work_tree: str) -> str:
    default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/ignore")
    path = os.path.join(
        work_tree, os.path.expanduser(dict(read_settings(cwd=work_tree)).get("core.excludesfile", default))
    )
    return path if os.path.isfile(path) else os.devnull
