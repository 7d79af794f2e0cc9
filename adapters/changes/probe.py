"""Checking a change set's paths: before it is applied, afterwards, and after a crash."""

import os
import stat
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ...engine.core.card_contents import Item
from ...engine.core.decisions import require_original
from ...engine.core.errors import changed_while_running, file_changed
from ...engine.core.values import Figures
from ...engine.ports.tools import Context, Probe
from ..system.files import is_direct, nearest_existing
from ..system.trash import no_trash
from ..system.volumes import volume_figures
from .change_set import ChangeSet, check_none_in_use
from .databases import check_no_rows_wait
from .file_view import FileView
from .git.branches import check_same_branches
from .git.change import RepositoryChange
from .git.checking import check_repositories, remaining
from .git.scratch import copy_of
from .git.signatures import final_ids
from .hidden_files import uncovered_by
from .net_change import NetChange, with_contents
from .nodes import Edit, Node, is_a, same
from .parcels import gives_rights
from .rebuildable import changed_among
from .snapshots.repository import SnapshotRepository
from .trees import DISK
from .walking import Walker


@dataclass(frozen=True)
class ChangeProbe(Probe[ChangeSet]):
    check_command: Callable[[str, str | None], object]  # Given a command and its folder, this refuses a denied one.

    def revalidate(self, work: ChangeSet, context: Context) -> Figures:
        work.check_is_whole()
        disk, policy = FileView(sealed=work.parcels), context.clearing(work.cleared).policy
        for command, cwd in work.commands:
            self.check_command(command, cwd)
        # This comes first, because a file that is in use has usually changed too, and refreshing would not help.
        check_none_in_use(work.net)
        check_same_branches(dict(work.branches), disk, work.git, "file_changed", "")
        paths = {*work.net.by_path, *(old for old, _ in work.hidden_moves)}
        for number, edit in enumerate(work.edits):
            if number % 500 == 499:
                context.progress(f"Checking {number + 1:,} of {len(paths):,} paths")
            policy.check_change(edit.path)
            check_edit(edit, paths, disk)
        _check_hidden_moves(work, disk)
        check_parcels(work, work.parcels, context)
        contents = SnapshotRepository(work.shadow)
        for path in uncovered_by(work.net, work.net.origins, dict(work.hidden_moves), disk, contents, policy):
            raise file_changed(
                f"Git would no longer ignore {path}, which is denied and is new since the card was made."
            )
        check_no_rows_wait(work.net.by_path)
        for folder in changed_among([each for each in work.rebuildable if each[0] not in work.parcels], policy):
            raise file_changed(f"{folder} has changed since the card was prepared, and it is applied only whole.")
        for change in work.git:
            policy.check_change(f"{change.folder}/HEAD")
        ids = ids_before(work, context)
        check_repositories(change.with_ids(ids) for change in work.git)
        check_results(work.expects, context, paths)
        if work.can and not work.can.is_usable():
            raise no_trash(work.edits[0].path)
        return self.measure(work, context)

    def paths(self, work: ChangeSet) -> Collection[str]:
        return [*work.net.by_path, *(change.folder for change in work.git)]

    def measure(self, work: ChangeSet, context: Context) -> Figures:
        edits, disk = work.edits, FileView()
        found = [status for edit in edits if (status := disk.status(edit.path))]
        total = sum(status.st_size for status in found if stat.S_ISREG(status.st_mode))
        # A parcel is there whole or not at all, so its files need no look.
        parcels = [parcel for folder, parcel in work.parcels.items() if disk.status(folder)]
        total += sum(stamp[1] for parcel in parcels for stamp in parcel.files())
        count = len(found) + sum(len(parcel.stamps) for parcel in parcels)
        return {"paths_present": count, "size_bytes": total, **volume_figures(os.path.dirname(work.first_path))}


def ids_before(work: ChangeSet, context: Context) -> dict[str, str]:
    """The ids that the commits of the cards below this one were given when they were signed."""
    return final_ids(map(context.find_card, work.expects)) if work.git else {}


def check_parcels(work: ChangeSet, folders: Collection[str], context: Context) -> None:
    """Refuse unless these parcels are as the card found them, whether they are about to go or wait to come."""
    walker = Walker(context.policy.denylist) if folders else None
    for folder in folders:
        parcel = work.parcels[folder]
        if work.stage and parcel.source and gives_rights(parent := nearest_existing(os.path.dirname(folder))):
            raise file_changed(f"{parent} has been given a group or a default ACL since the card was prepared.")
        if walker and not parcel.is_at(parcel.source or folder, walker, untouched=bool(work.stage and parcel.source)):
            if parcel.source:
                raise file_changed(f"What was to become {folder} is no longer whole in {parcel.source}.")
            raise file_changed(f"{folder} has changed since the card was prepared.")


def _check_hidden_moves(work: ChangeSet, disk: FileView) -> None:
    for old, new in work.hidden_moves:
        if not disk.status(old) or disk.status(new):
            raise file_changed(f"{old} is gone, or something is at {new} already.")


def observe_paths(work: ChangeSet) -> Sequence[Item]:
    """How far a card got that was cut off, judging by its paths."""
    disk = FileView()
    items = {edit.path: _observe(edit, disk.node(edit.path)) for edit in work.edits}
    return [*(summed_up(items, work.net) | set_aside(work)).values(), *map(_observe_repository, work.git)]


def summed_up(items: Mapping[str, Item], net: NetChange) -> dict[str, Item]:
    """The same outcomes, with one for all the paths of a rebuildable folder that the log does not list."""
    found, inside = dict[str, Item](), dict[str, list[Item]]()
    for path, item in items.items():
        if path in net.unlisted:
            inside.setdefault(net.unlisted[path], []).append(item)
        else:
            found[path] = item
    for folder, group in inside.items():
        if len({item.status for item in group}) > 1:
            found.setdefault(folder, Item(path=folder, status="unknown", message="Partly changed"))
        else:
            message = "Modified" if group[0].status == "done" else group[0].message
            found.setdefault(folder, items.get(folder) or Item(path=folder, status=group[0].status, message=message))
    return found


def _observe_repository(change: RepositoryChange) -> Item:
    left, conflicts = remaining(change, DISK)
    if not conflicts and not left.has_effect:
        return Item(path=change.folder, status="done", message="Changed as the card intended")
    if not conflicts and (left.moves, left.staging) == (change.moves, change.staging):
        return Item(path=change.folder, status="not_done", message="Still as it was")
    return Item(path=change.folder, status="unknown", message="Partly changed, or not as the card intended")


def set_aside(work: ChangeSet) -> dict[str, Item]:
    """An outcome for each renamed item that a card left under a temporary name when it stopped."""
    return {
        old: Item(path=old, status="unknown", message=f"Set aside as {place}. An undo puts it back.")
        for old, place in work.parking.items()
        if os.path.lexists(place)
    }


def check_edit(edit: Edit, paths: set[str], disk: FileView) -> None:
    if not same(disk.node(edit.path), edit.before):
        raise file_changed(f"{edit.path} has changed since the card was prepared.")
    parent = os.path.dirname(edit.path)
    if parent not in paths and not disk.is_folder(parent):
        raise file_changed(f"The folder {parent} is gone, or is now behind a link.")
    if edit.removes and is_a(edit.before, "folder"):
        for name in disk.names(edit.path):
            if os.path.join(edit.path, name) not in paths:
                raise file_changed(f"The folder {edit.path} has gained {name}.")


def check_just_before(
    edit: Edit, inside: dict[str, list[Edit]], hidden: Iterable[str] = (), parcels: Collection[str] = ()
) -> None:
    """Check a path once more, an instant before it is changed.

    A folder that goes is checked with all that it holds, apart from the `hidden` paths that go along with it.
    """
    # A view finds nothing behind a link, so only a path that should be free needs the check for one.
    if not same(FileView().node(edit.path), edit.before) or not (edit.before or is_direct(edit.path)):
        raise changed_while_running(edit.path)
    if edit.removes and is_a(edit.before, "folder"):
        edits, disk = with_contents(edit, inside), FileView(sealed=parcels)
        paths = {*(each.path for each in edits), *hidden}
        for each in edits:
            check_edit(each, paths, disk)


def check_results(cards: Iterable[str], context: Context, checked: Iterable[str] = ()) -> None:
    """Refuse unless the files and refs that these earlier cards wrote are still as they left them.

    Paths in `checked` are skipped.
    """
    expected: dict[str, tuple[str, Node | None]] = {}
    refs: dict[str, dict[str, tuple[str, str | None]]] = {}
    for card in map(context.find_card, cards):
        require_original(card)
        (earlier := ChangeSet.from_json(card.proposal.work)).check_is_whole()
        # Git goes on writing to the files that a card starts a repository with, so its refs are checked instead.
        made = tuple(f"{change.folder}/{tree}" for change in earlier.git for tree in change.whole)
        expected |= {
            edit.path: (card.id, edit.after) for edit in earlier.net.unpacked.edits if not edit.path.startswith(made)
        }
        for change in (each.with_ids(final_ids([card])) for each in earlier.git):
            moved = {move.name: (card.id, move.new) for move in change.moves if move.old != move.new}
            earlier_moves = {
                name: each for name, each in refs.get(change.folder, {}).items() if not change.is_whole(name)
            }
            refs[change.folder] = earlier_moves | moved
        context = context.clearing(earlier.cleared)
    disk = FileView()
    for folder, wanted in refs.items():
        with copy_of(folder, DISK) as scratch:
            now = scratch.refs() if wanted else {}
        for name, (card_id, value) in wanted.items():
            if now.get(name) != value:
                raise file_changed(
                    f"{name} in {folder} is not as card {card_id} left it, and this card builds on that."
                )
    for path in sorted(expected.keys() - {*checked}):
        context.policy.check_read(path)
        if not same(disk.node(path), expected[path][1]):
            raise file_changed(f"{path} is not as card {expected[path][0]} left it, and this card builds on that.")


def _observe(edit: Edit, now: Node | None) -> Item:
    if same(now, edit.after):
        return Item(path=edit.path, status="done", message="Changed as the card intended")
    if same(now, edit.before):
        return Item(path=edit.path, status="not_done", message="Still as it was")
    return Item(path=edit.path, status="unknown", message="Changed, but not as the card intended")
