"""Finding what an unrehearsed command changed, recording that in its outcome, and undoing it."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress

from ....engine.core.arguments import UndoArguments
from ....engine.core.card import Card
from ....engine.core.card_contents import Item
from ....engine.core.card_lines import Note
from ....engine.core.errors import Refusal
from ....engine.core.limits import MOST_LISTED_REBUILDABLE
from ....engine.core.path_policy import ancestors
from ....engine.core.values import Frozen
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ...changes.change_card import named_like_secrets
from ...changes.change_set import ChangeSet
from ...changes.file_view import FileView
from ...changes.git.change import RepositoryChange
from ...changes.git.crossing import by_git_folder
from ...changes.git.layers import with_planned_repositories
from ...changes.git.layout import is_git_folder, part_of
from ...changes.git.measuring import Sides, measure_back, removal_of
from ...changes.git.program import has_git
from ...changes.listing import tally
from ...changes.net_change import NetChange
from ...changes.nodes import Edit
from ...changes.rebuildable import rebuildable_among
from ...changes.renames import find_renames
from ...changes.snapshots.repository import SnapshotRepository
from ...changes.snapshots.saving import AFTER, BEFORE, save_after, save_seen
from ...changes.snapshots.whole_folder import SnapshotTree, edits_between, snapshot
from ...changes.trees import DISK
from ...changes.undo import WhatRan, prepare_reversal
from ...config.settings import Settings
from ...system.status import lstat
from .unrehearsed import CommandRun

_GITS_OWN = ("state", "object", "housekeeping", "lfs")


class Observed(Frozen):
    """What a command's outcome keeps for its diff and its undo."""

    observed_edits: tuple[Edit, ...] = ()
    cleared: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # These sentences say why the edits may not be exactly the command's.
    # If it changed much in rebuildable folders, the edits name only those. All are in this object of these snapshots.
    manifest: str = ""
    shadow: str = ""

    def in_full(self) -> "Observed":
        if not self.manifest:
            return self
        return Observed.model_validate(json.loads(SnapshotRepository(self.shadow).read(self.manifest)))


def observed_edits(work: CommandRun, context: Context, settings: Settings) -> list[Edit]:
    repository = SnapshotRepository(settings.snapshots)
    if not (before := repository.commit_at(BEFORE, work.card)):
        return []  # The command never started, because it would have had a snapshot first.
    after = snapshot(repository, (AFTER, work.card), work.root, context, settings.snapshot_max_bytes, whole=False)
    edits = edits_between(repository, work.root, repository.tree_of(before), after)
    # A file that has become denied, such as a certificate that now holds a key, is missing only from the snapshot.
    denylist = context.policy.denylist
    return [edit for edit in edits if edit.after or not (denylist.name_rule(edit.path) and os.path.lexists(edit.path))]


def without_later_changes(edits: Sequence[Edit], ended_ns: int | None) -> tuple[list[Edit], list[str]]:
    """For a command that was cut off: the edits made by the time it ended, and what is in doubt about them."""
    if ended_ns is None:
        lead = "The command was cut off, and Sayso cannot tell when."
        return [*edits], [f"{lead} These changes may include what you or another program did afterwards"]
    net = find_renames(edits)
    later = {edit.path for edit in edits if edit.after and _changed_at(edit.path) > ended_ns}
    # Renaming a folder does not move the times of what is in it, so those renames go by the folder's time.
    moved_later = {path for path in net.origins if not later.isdisjoint((path, *ancestors(path)))}
    # A folder's time also moves when something is put in it, so it counts as later only if nothing in it is earlier.
    earlier = {edit.path for edit in edits if edit.after} - later - moved_later
    later -= {folder for path in earlier for folder in ancestors(path)}
    later |= moved_later | {net.origins[path] for path in moved_later}
    later |= {edit.path for edit in edits if not later.isdisjoint(ancestors(edit.path)) and not edit.after}
    own = [edit for edit in edits if edit.path not in later]
    doubts = [f"Not counted, as they changed after the command was cut off: {some(sorted(later))}"] if later else []
    removed = {edit.path for edit in own if not edit.after} - {*net.origins.values()}
    tops = [path for path in sorted(removed) if os.path.dirname(path) not in removed]
    if unsure := [path for path in tops if _changed_at(os.path.dirname(path)) > ended_ns]:
        doubts.append(f"The command was cut off, and Sayso cannot tell whether it or you removed {some(unsure)}")
    return own, doubts


def _changed_at(path: str) -> int:
    with suppress(OSError):
        return lstat(path).st_ctime_ns
    return 0


def for_the_log(net: NetChange, context: Context) -> NetChange:
    """The same change, knowing its rebuildable folders, so that the log need not grow with those."""
    is_large = len(net.edits) > MOST_LISTED_REBUILDABLE
    folders = rebuildable_among(net.edits, DISK, context.policy) if is_large else {}
    return found if (found := NetChange(net.edits, net.renames, folders, {*folders.values()})).unlisted else net


def observed_item(
    work: CommandRun, net: NetChange, repository: SnapshotRepository, context: Context, doubts: Sequence[str] = ()
) -> Item:
    seen = f"Since the snapshot: {tally(net).words()}" if net.edits else "Nothing changed"
    observed = Observed(observed_edits=(*net.edits,), cleared=(*named_like_secrets(net, context),), doubts=(*doubts,))
    if net.unlisted:
        # If the disk is too full for that, the log takes the whole list, without which there would be no undo.
        with suppress(OSError):
            manifest = save_seen(repository, work.card, json.dumps(observed.model_dump()).encode())
            observed = Observed(
                observed_edits=(*net.listed,), doubts=(*doubts,), manifest=manifest, shadow=repository.path
            )
    return Item(
        path=work.root,
        status="done" if net.edits else "not_done",
        message=". ".join([*doubts, seen]),
        private=observed.model_dump(mode="json", exclude_defaults=True),
    )


def _recorded(card: Card) -> Observed:
    items = card.outcome.items if card.outcome else ()
    return Observed.model_validate(next((item.private for item in items if item.private), Observed()))


def recorded_change(card: Card, *, as_logged: bool = False) -> NetChange:
    """Once the snapshot has been pruned, only what the log lists is known."""
    seen = _recorded(card)
    with suppress(OSError, Refusal):
        seen = seen if as_logged else seen.in_full()
    return find_renames(seen.observed_edits)


def prepare_undo_of_run(
    settings: Settings, args: UndoArguments, card: Card, work: CommandRun, context: Context
) -> Prepared[ChangeSet]:
    seen, repository = _recorded(card).in_full(), SnapshotRepository(settings.snapshots)
    edits, git = _with_git_apart(seen.observed_edits, work, repository, context)
    cautions = [Note(text=doubt) for doubt in seen.doubts]
    ran = WhatRan(card, find_renames(edits), work.root, seen.cleared, cautions=cautions, git=git)
    return prepare_reversal(settings, args, ran, context)


def _with_git_apart(
    edits: Sequence[Edit], work: CommandRun, repository: SnapshotRepository, context: Context
) -> tuple[Sequence[Edit], list[RepositoryChange]]:
    """The ordinary edits, and what the others did to each repository.

    Putting a git folder's files back one by one would remove objects that the person's later commits need.
    """
    commits = [repository.commit_at(kind, work.card) for kind in (BEFORE, AFTER)]
    if not (has_git() and commits[0] and commits[1]):
        return edits, []
    before, after = (SnapshotTree(repository, work.root, repository.tree_of(commit or "")) for commit in commits)
    ordinary, groups = by_git_folder(edits, before, after)
    git: list[RepositoryChange] = []
    with with_planned_repositories(FileView(context.earlier)) as view, repository.writing() as batch:
        for folder, names in groups.items():
            if is_git_folder(before, folder) and is_git_folder(after, folder):
                change = measure_back(folder, Sides(before, after, view, batch, lambda path: False))
                kept = (name for name in names if change.is_whole(name) or part_of(name) not in _GITS_OWN)
                ordinary += (names[name] for name in kept)
                git += [change] if change.has_effect or change.whole else []
            else:
                ordinary += names.values()
                git += [removal_of(folder, after)] if is_git_folder(after, folder) else []
        if packs := [pack for change in git for pack in change.old_packs]:
            save_after(batch, context.card, NetChange([]), packs)
    return sorted(ordinary), git
