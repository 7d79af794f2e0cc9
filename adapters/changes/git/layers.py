"""Showing changes to repositories as files again, for a program that is to work on top of them."""

import os
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import ancestors, is_within
from ..contents import KnownContents, Source
from ..file_view import FileView
from ..nodes import Edit, Node, node_of
from ..trees import DISK, Tree, is_file, read
from .change import RepositoryChange
from .checking import compared
from .layout import files_of, is_git_folder, repository_of
from .packs import add_packs
from .program import nul_ended
from .scratch import Scratch, copy_of
from .settings import with_settings
from .tracking import by_work_tree
from .writing import write_change


@contextmanager
def rewritten(folder: str, files: Tree, changes: Sequence[RepositoryChange], packs: Source) -> Generator[Scratch]:
    """A copy of a repository, in which these changes have been made whatever stood in their way."""
    with copy_of(folder, files) as scratch:
        for change in changes:
            add_packs(scratch, change.packs, packs)
            write_change(scratch, compared(change, scratch)[0], "sayso")
        yield scratch


def state_files(scratch: Scratch, files: Tree) -> dict[str, str | None]:
    """For each file of the git folder that holds state, where the scratch repository has it, or None if it is gone."""
    old = dict.fromkeys(files_of(files, scratch.real, "state"))
    return old | {name: f"{scratch.path}/{name}" for name in files_of(DISK, scratch.path, "state")}


def with_skeletons(
    change: RepositoryChange, edits: Mapping[str, Edit], view: FileView, contents: KnownContents
) -> FileView:
    """The same view, with the first files of any repository or linked work tree that a change makes."""
    folders = [f"{change.folder}/{tree}".rstrip("/") for tree in change.whole]
    new = [edit for edit in edits.values() if edit.after and any(is_within(edit.path, each) for each in folders)]
    return view.with_edits(new, contents) if new else view


@contextmanager
def with_planned_repositories(view: FileView) -> Generator[FileView]:
    """The same view, in which the git folders too are as the plan's waiting cards will leave them."""
    by_folder: dict[str, list[RepositoryChange]] = {}
    for change in view.planned_repositories:
        earlier = [] if "" in change.whole else by_folder.get(change.folder, [])
        by_folder[change.folder] = [*earlier, change]
    with ExitStack() as stack:
        edits, contents = list[Edit](), KnownContents(view.contents)
        for folder, changes in by_folder.items():
            if is_git_folder(view, folder):
                scratch = stack.enter_context(rewritten(folder, view, changes, view.contents))
                edits += _as_edits(scratch, changes, view, contents)
        yield view.with_edits(edits, contents) if by_folder else view


def with_hidden_marked(view: FileView, hidden: Collection[str]) -> FileView:
    """The same view, in which git leaves alone the hidden files that it tracks, and so does not try to read them."""
    edits, contents, inside = list[Edit](), KnownContents(view.contents), tuple(f"{path}/" for path in hidden)
    for top in by_work_tree(hidden):
        folder, tree = repository_of(top)
        if not (index := view.node(path := f"{folder}/{tree}index")):
            continue
        # If git cannot read the repository, the program's git cannot either.
        with suppress(Refusal), copy_of(folder, view) as scratch:
            entries = (name for name, each in scratch.index(tree).items() if len(each) == 1)
            if names := [name for name in entries if f"{top}/{name}/".startswith(inside)]:
                command = ("update-index", "--no-split-index", "--skip-worktree", "-z", "--stdin")
                scratch.run(*command, given=nul_ended(names), env={"GIT_WORK_TREE": top}, tree=tree)
                data = read(DISK, f"{scratch.path}/{tree}index")
                edits.append(Edit(path, index, index._replace(content=contents.add(data), size=len(data))))
    return view.with_edits(edits, contents) if edits else view


def _as_edits(
    scratch: Scratch, changes: Sequence[RepositoryChange], view: FileView, contents: KnownContents
) -> Iterator[Edit]:
    folder, places = scratch.real, state_files(scratch, view)
    packs = os.listdir(f"{scratch.path}/objects/pack")
    places |= {f"objects/pack/{name}": f"{scratch.path}/objects/pack/{name}" for name in packs}
    if settings := [setting for change in changes for setting in change.settings]:
        places["config"] = scratch.write("planned-config", [with_settings(read(view, f"{folder}/config"), settings)])
    added = {edit.path: edit.after for change in changes for edit in change.lfs}
    for name, place in places.items():
        if place is None:
            yield Edit(f"{folder}/{name}", None, None)
        elif name.startswith("objects/") or not _is_same(view, f"{folder}/{name}", place):
            added[f"{folder}/{name}"] = contents.found_at(place, node_of(place, os.stat(place)))
    for path, node in added.items():
        missing = (each for each in ancestors(path) if len(each) > len(folder) and not view.is_folder(each))
        yield from (Edit(each, None, Node("folder", 0o755)) for each in missing)
        yield Edit(path, None, node)


def _is_same(view: FileView, path: str, place: str) -> bool:
    return is_file(view, path) and read(view, path) == read(DISK, place)
