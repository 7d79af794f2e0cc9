"""Applying a change to a real repository: its objects first, and its index and refs once the files are written."""

import os
from collections.abc import Iterable

from ....engine.core.errors import changed_while_running
from ...system.files import is_direct
from ...system.syncing import make_folders, sync_all, sync_file
from ..git.change import RepositoryChange, ids_in
from ..git.checking import compared
from ..git.layout import is_git_folder, tree_of
from ..git.packs import add_packs, check_complete
from ..git.program import Git, split_at_nuls
from ..git.repository import Repository
from ..git.scratch import copy_of
from ..git.settings import parse_settings, write_settings
from ..git.writing import write_change
from ..snapshots.repository import SnapshotRepository
from ..trees import DISK, read


def add_objects(change: RepositoryChange, repository: SnapshotRepository) -> None:
    """Add what the new refs will need. Nothing refers to it yet, so nobody can see a difference."""
    if not is_git_folder(DISK, change.folder):
        return
    if not is_direct(f"{change.folder}/objects/pack/x"):
        raise changed_while_running(f"{change.folder}/objects")
    with copy_of(change.folder, DISK) as scratch:
        add_packs(scratch, change.packs, repository, into=change.folder)
        if change.packs:
            # Git syncs the files that it writes, but not the folders that name them.
            objects = f"{change.folder}/objects"
            sync_all([*(entry.path for entry in os.scandir(objects) if entry.is_dir()), objects])
        check_complete(scratch, change, ids_in(scratch.refs().values()))
    for path, _, after in change.lfs:
        if after and not os.path.lexists(path):
            _add_lfs_object(path, repository.chunks(after.content))


def _add_lfs_object(path: str, chunks: Iterable[bytes]) -> None:
    if not is_direct(path):
        raise changed_while_running(path)
    make_folders(os.path.dirname(path))
    with open(unfinished := f"{path}.tmp", "wb") as file:
        file.writelines(chunks)
        file.flush()
        sync_file(file.fileno())
    os.replace(unfinished, path)


def move_refs(change: RepositoryChange, card: str) -> None:
    if not change.has_effect or not is_git_folder(DISK, change.folder):
        return
    _write_settings(change)
    real = _opened(change.folder)
    left, clashes = compared(change, real)
    # What the card has only just made, or has removed, cannot have been changed by anyone else.
    if not all(map(change.is_whole, clashes.refs)) or (clashes.staged and not change.whole):
        raise changed_while_running(f"{change.folder} ({clashes.words()})")
    write_change(real, left, f"sayso: card {card}")
    names = (
        *(move.name for move in left.moves),
        *(entry.file for entry in left.staging),
        "refs/stash",
        "logs/refs/stash",
    )
    names += tuple(f"{tree_of(name)}reftable/tables.list" for name in names)
    folders = {os.path.dirname(f"{change.folder}/{name}") for name in names}
    sync_all([*filter(os.path.isdir, {*folders, *map(os.path.dirname, folders)})])


def _write_settings(change: RepositoryChange) -> None:
    """These go first, because git cannot open a submodule that has moved until its settings say where to."""
    now = parse_settings(read(DISK, file := f"{change.folder}/config"))
    git = Git(change.folder, change.folder, now, {"GIT_WORK_TREE": change.folder})
    write_settings(git, file, (each for each in change.settings if now.get(each.name, ()) == each.old))


def _opened(folder: str) -> Repository:
    """The real repository, in which git will run none of the programs that its settings name."""
    switched_off = {"core.fsync": "all", "gc.auto": "0", "maintenance.auto": "false"}
    settings = parse_settings(read(DISK, f"{folder}/config"))
    for name in split_at_nuls(Git(folder, folder, settings).run("config", "--list", "--includes", "--name-only", "-z")):
        section, _, key = name.rpartition(".")
        if section.startswith("filter."):
            switched_off[name] = "false" if key == "required" else ""
        elif section.startswith("hook."):
            switched_off[f"{section}.enabled"] = "false"
    variables = {"GIT_CONFIG_COUNT": str(len(switched_off))}
    for number, (name, value) in enumerate(switched_off.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return Repository(folder, folder, settings, variables)
