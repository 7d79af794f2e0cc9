"""The one way from changes to a card. It excludes, merges, checks, stores and previews them."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ...engine.core.card_contents import Preview
from ...engine.core.card_lines import Note
from ...engine.core.errors import BadInput, Refusal
from ...engine.core.path_policy import is_within
from ...engine.core.wording import some
from ...engine.ports.tools import Context
from ..config.settings import Settings
from ..system.trash import trash_for
from ..system.volumes import mount_points
from .change_set import ChangeSet, bytes_of, check_can_apply, check_none_in_use, check_size, folded_places
from .file_times import restored_among
from .git.branches import check_same_branches
from .git.describing import describe
from .git.layers import with_skeletons
from .hunk_choice import ChosenHunks, find_hunks, trimmed
from .left_out import INCLUDABLE, LeftOut, Reason
from .net_change import NetChange, removed_whole
from .net_result import NetResult
from .preview import preview_of
from .rebuildable import fingerprint_of, is_cache
from .snapshots.repository import Batch
from .source import Advice, Changes, Choice
from .storage import keep_contents

_MOST_NAMED = 20


class ChangeCard(NamedTuple):
    preview: Preview
    work: ChangeSet
    hunks: ChosenHunks


class NothingCrosses(Refusal):
    """There is no card, because the changes come to nothing or are all left out."""

    left_out: LeftOut
    notes: Sequence[Note]


def make_card(
    changes: Changes,
    title: str,
    batch: Batch,
    context: Context,
    settings: Settings,
    advice: Advice,
    choice: Choice = Choice(),  # noqa: B008
    **fields: Any,
) -> ChangeCard:
    """`fields` go on the change set as they are."""
    context.progress("Making the card")
    result = NetResult(changes, choice, batch, context)
    if result.has_stray_parcels:
        result = NetResult(changes := changes.unpacked(), choice, batch, context)
    _check_choice(choice, changes, result, advice)
    hunks = _chosen_hunks(
        choice,
        NetResult(changes, replace(choice, branch=None), batch, context) if choice.branch and choice.hunks else result,
        advice,
    )
    if hunks.found:
        changes = trimmed(changes, hunks.trims, batch, advice)
        result = NetResult(changes, replace(choice, exclude=[*choice.exclude, *hunks.whole_files]), batch, context)
    if not choice.branch:
        check_same_branches(changes.branches, changes.view, changes.git, "conflict", advice.to_settle([]))
    if result.conflicts:
        message = (
            f"{advice.subject} conflicts with what has been changed meanwhile: {some(result.conflicts, _MOST_NAMED)}."
        )
        raise Refusal("conflict", message, advice.to_settle(result.conflicts))
    notes = [*result.left.notes(advice.to_include), *result.withheld_paths().notes(advice.to_include)]
    if result.is_empty:
        raise _nothing_crosses(result, [*result.cautions, *notes], advice)
    context.progress("Keeping the contents of the card")
    work = _change_set(changes, result, batch, context, settings, fields)
    preview = preview_of(title, work, changes.view, context, settings).showing(cautions=notes)
    figures = {"branch": result.branch, "commits_the_rest": result.commits_the_rest} if result.branch else {}
    return ChangeCard(preview.model_copy(update={"figures": preview.figures | figures}), work, hunks)


def _check_choice(choice: Choice, changes: Changes, result: NetResult, advice: Advice) -> None:
    if not (choice.exclude or choice.include):
        return
    known = [*(edit.path for edit in (*changes.edits, *changes.withheld)), *changes.left_out, *result.named_in_git]
    known += (change.folder for change in changes.git)
    removed = {edit.path for edit in changes.edits if edit.removes}
    for path in (*choice.exclude, *choice.include):
        # A person's new file in a folder that is to be removed can be named too, and then the folder stays.
        is_in_the_way = os.path.dirname(path) in removed and os.path.lexists(path)
        is_packed = any(
            path[len(each) :] in parcel.stamps for each, parcel in changes.parcels.items() if is_within(path, each)
        )
        if not (
            is_in_the_way or is_packed or path in choice.remembered or any(is_within(each, path) for each in known)
        ):
            verb = "left out" if path in choice.exclude else "included"
            message = f"{advice.subject} does not change {path}, so that cannot be {verb}."
            raise BadInput("bad_argument", message, advice.to_list)
    for path in choice.include:
        if (why := result.left.reason_for(path)) and why not in INCLUDABLE:
            note = next(LeftOut({path: why}).notes(), Note(text="It stays behind"))
            raise BadInput(
                "bad_argument", f"{path} cannot be included. {note.text}.", "If you want it, copy it yourself."
            )


def _chosen_hunks(choice: Choice, result: NetResult, advice: Advice) -> ChosenHunks:
    if result.conflicts or not choice.hunks:
        return ChosenHunks({}, {}, [])
    chosen = find_hunks(result.net, result.contents, choice.hunks, choice.earlier_hunks)
    if lacking := [each for each in choice.hunks if each not in chosen.found and each not in choice.remembered]:
        message = f"{advice.subject} has no hunk {lacking[0]}. Its text may have changed since you saw it."
        raise BadInput("bad_argument", message, "Make the card again, and take the id from its diff.")
    return chosen


def _nothing_crosses(result: NetResult, notes: Sequence[Note], advice: Advice) -> Refusal:
    details = "".join(f" {note.words()}." for note in notes)
    if Reason.UNFINISHED in result.left.values() and Reason.RUNS_COMMANDS not in result.left.values():
        return Refusal("conflict", f"{advice.subject} has nothing that can be applied.{details}", advice.to_settle([]))
    step = next((note.next_step for note in notes if note.next_step), advice.to_list)
    refusal = NothingCrosses("no_change", f"{advice.subject} has no change to apply.{details}", step)
    refusal.left_out, refusal.notes = result.left, notes
    return refusal


def _change_set(
    changes: Changes, result: NetResult, batch: Batch, context: Context, settings: Settings, fields: dict[str, Any]
) -> ChangeSet:
    net, view, policy = result.net, changes.view, context.clearing(changes.cleared).policy
    check_size(len(net.edits), bytes_of([*net.replaced, *net.written.values()]), settings.snapshot_max_bytes)
    for edit in net.edits:
        policy.check_change(edit.path)
        check_can_apply(edit)
    for change in result.git:
        policy.check_change(f"{change.folder}/HEAD")
    check_none_in_use(net)
    git = [
        describe(
            change,
            net,
            with_skeletons(change, net.by_path, view, result.contents),
            batch,
            policy.denylist,
            may_sign=not changes.is_undo,
        )
        for change in result.git
    ]
    removed = removed_whole(net.steps)
    # Where waiting cards change a folder, it will not be as it is now, and those cards are checked in its place.
    unchecked = {folder for folder in result.rebuildable if is_cache(folder) or view.planned_under(folder)}
    work = ChangeSet(
        card=context.card,
        shadow=batch.repository.path,
        edits=tuple(net.edits),
        renames=tuple(net.renames.items()),
        can=trash_for(removed[0].path, mount_points(), settings.trash, settings.keep) if removed else None,
        from_trash=tuple(each for each in changes.from_trash if each.source in net.written),
        cleared=tuple(named_like_secrets(net, context)),
        git=tuple(git),
        ignored=folded_places(net.edits, net.ignored),
        rebuildable=tuple(
            (each, "" if each in unchecked else fingerprint_of(each, policy, net.parcels.get(each)))
            for each in result.rebuildable
        ),
        hidden_moves=tuple(result.hidden_moves.items()),
        withheld=tuple(result.withheld),
        left_out=tuple(result.left.outermost().items()),
        branches=() if result.branch else tuple(changes.branches.items()),
        goes_on=result.branch,
        folder=changes.folder,
        since_ns=changes.since_ns,
        restored=restored_among(changes.restored),
        is_undo=changes.is_undo,
        caveats=tuple(dict.fromkeys(result.cautions)),
        parcels=net.parcels,
        stage=changes.stage if net.parcels else "",
        **fields,
    )
    if net.unlisted or net.parcels:
        work = work.model_copy(update={"manifest": batch.add(work.as_manifest())})
    keep_contents(work, result.contents, batch, view)
    return work


def named_like_secrets(net: NetChange, context: Context) -> list[str]:
    """The paths that a name rule covers, apart from those that a person has exposed and so can hide again."""
    policy = context.policy
    return [edit.path for edit in net.edits if policy.denylist.name_rule(edit.path) and edit.path not in policy.exposed]
