"""Preparing a combined card, and listing a plan's net change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ....engine.core.card import Card
from ....engine.core.errors import Refusal
from ....engine.core.next_step import NextStep, suggest
from ....engine.core.path_policy import Policy, is_within
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ....engine.views.files import ChangedPath
from ...changes.change_card import NothingCrosses, make_card
from ...changes.change_set import ChangeSet
from ...changes.changed_paths import changed_paths
from ...changes.file_view import FileView
from ...changes.git.change import RepositoryChange, joined
from ...changes.git.layout import git_folders_on_disk, part_of
from ...changes.left_out import LeftOut, Reason
from ...changes.net_change import NetChange, folded
from ...changes.nodes import Edit
from ...changes.rebuildable import changed_among
from ...changes.renames import find_renames, with_edited_renames
from ...changes.rounds import between
from ...changes.snapshots.repository import SnapshotRepository
from ...changes.source import Advice, Changes
from ...config.settings import Settings
from ..arguments import ChoiceArgs
from ..commands.observing import recorded_change
from .preview import combined_preview, title_of

_MOST_NAMED = 20


def prepare_combined(settings: Settings, args: ChoiceArgs, context: Context) -> Prepared[ChangeSet]:
    works = [layer.work for layer in context.earlier if isinstance(layer.work, ChangeSet)]
    for each in works:
        each.check_is_whole()
    steps, planned = [context.find_card(work.card) for work in works], FileView(context.earlier)
    context, plan = context._replace(earlier=()), steps[0].plan
    advice = Advice(
        f"Plan {plan}",
        to_list=suggest("For its paths", "diff", plan, "--names"),
        to_include=suggest("To let one cross", "combine", plan, "--include"),
        to_settle=partial(_to_settle, plan, args.exclude),
    )
    changes, breaks = _net_of(works, planned, args.include, context.policy)
    changes = replace(changes, from_trash=[item for each in works for item in each.from_trash])
    if breaks := [path for path in breaks if not any(is_within(path, each) for each in args.exclude)]:
        message = f"The steps of plan {plan} do not follow on from each other at {some(breaks, _MOST_NAMED)}."
        raise Refusal("conflict", message, advice.to_settle(breaks))
    policy = context.clearing(changes.cleared).policy
    for edit in changes.edits:
        policy.check_change(edit.path)
    commands = tuple(dict.fromkeys(command for work in works for command in work.commands))
    with SnapshotRepository(settings.snapshots).writing() as batch:
        try:
            title = title_of(steps, context)
            choice = replace(args.choice, message=args.message or title)
            preview, work, _ = make_card(
                changes, title, batch, context, settings, advice, choice, step_commands=commands
            )
        except NothingCrosses as nothing:
            if nothing.notes:
                raise
            step = suggest("To drop them", "reject", steps[0].id)
            raise Refusal("no_change", "Together, those steps change nothing.", step) from None
    undoes = (
        ()
        if args.exclude or args.exclude_hunk or work.goes_on
        else tuple(card for step in steps for card in step.proposal.undone_cards)
    )
    return Prepared(args, combined_preview(preview, work, steps, context), work, undoes=undoes)


def _net_of(
    works: Sequence[ChangeSet], planned: FileView, include: Sequence[str], policy: Policy
) -> tuple[Changes, list[str]]:
    """The steps' changes as one, and the places where a step did not start from what the one before it left."""
    by_folder: dict[str, list[RepositoryChange]] = {}
    for change in (change for work in works for change in work.git):
        by_folder.setdefault(change.folder, []).append(change)
    git = {folder: joined(changes) for folder, changes in by_folder.items()}
    hooks = _hooks_and_settings_written(works)
    edits, breaks = folded([edit for edit in work.net.unpacked.edits if edit.path not in hooks] for work in works)
    withheld = folded([*work.withheld, *(edit for edit in work.edits if edit.path in hooks)] for work in works)[0]
    # What is in a repository that comes or goes is checked by its refs.
    breaks = [path for path in breaks if not any(is_within(path, folder) for folder in git)]
    # A path that an earlier combined card left out stays out, whatever later steps did to it.
    excluded = (path for work in works for path, why in work.left_out if why == Reason.EXCLUDED)
    seen = dict(each for work in reversed(works) for each in work.rebuildable)
    changes = Changes(
        edits=edits,
        contents=planned.contents,
        view=FileView(),
        folder=min((work.folder for work in works if work.folder), key=len, default=""),
        since_ns=planned.since_ns or 0,
        is_current=False,
        git=[change for change, _ in git.values()],
        withheld=withheld,
        left_out=LeftOut((path, Reason.EXCLUDED) for path in excluded if path not in include),
        cautions=[caveat for work in works for caveat in work.caveats],
        branches=dict(each for work in reversed(works) for each in work.branches),
        origins=_origins(works),
        restored=_restored(works, edits),
        cleared={path for work in works for path in work.cleared},
        # What an agent wrote by name is shown in full, even if git ignores it.
        by_name={
            edit.path for work in works if not work.commands for edit in work.edits if edit.path not in work.net.ignored
        },
        has_changed=lambda folder: bool(changed_among([(folder, seen.get(folder, ""))], policy)),
        is_undo=all(work.is_undo for work in works),
    )
    return changes, [*breaks, *(folder for folder, (_, is_unbroken) in git.items() if not is_unbroken)]


def _hooks_and_settings_written(works: Sequence[ChangeSet]) -> set[str]:
    """The files in git folders that steps wrote by name. Among other steps, they would cross unnoticed."""
    folders = git_folders_on_disk()
    written = (edit.path for work in works if work.is_by_name for edit in work.edits)
    return {path for path in written if (name := folders.name_of(path)) and part_of(name) != "housekeeping"}


def _restored(works: Sequence[ChangeSet], net: Sequence[Edit]) -> dict[str, int]:
    """The files that a step put back as they had been, whether it or an earlier one had changed them."""
    changed = {edit.path for edit in net}
    written = {path: node.mtime_ns for work in works for path, node in work.net.written.items() if node.kind == "file"}
    return {path: at for path, at in written.items() if path not in changed} | dict(
        work.restored for work in works if work.restored
    )


def _origins(works: Iterable[ChangeSet]) -> Mapping[str, str]:
    """Follow each rename through the steps, to the path where what is renamed was at the start."""
    origins: dict[str, str] = {}
    for work in works:
        moved = {new: origins.pop(old, old) for new, old in work.net.origins.items()}
        for edit in work.edits:
            if not edit.after:
                origins.pop(edit.path, None)
        origins |= moved
    return {new: old for new, old in origins.items() if new != old}


def _to_settle(plan: str, excluded: Sequence[str], conflicts: Sequence[str]) -> str | NextStep:
    if not conflicts:
        return "Nothing was done. Go back to where the task was done, or reject its cards and have it done again."
    advice = "Nothing was done. Reject the cards and have the task done again, or leave those out"
    options = (word for place in dict.fromkeys([*excluded, *conflicts[:_MOST_NAMED]]) for word in ("--exclude", place))
    return suggest(advice, "combine", plan, *options)


def net_paths(settings: Settings, cards: Iterable[Card]) -> list[ChangedPath]:
    edits, ignored, works = list[Sequence[Edit]](), dict[str, str](), list[ChangeSet]()
    for card in cards:
        work = ChangeSet.from_json(card.proposal.work) if card.preview.stacks else None
        net = (work.net if work else recorded_change(card)).unpacked
        edits.append(net.edits)
        ignored |= net.ignored
        works += [work] if work else []
    net = with_edited_renames(find_renames(folded(edits)[0]), _origins(works), ())
    rebuildable = {folder for work in works for folder in work.net.rebuildable}
    git = (change for work in works for change in work.git)
    return changed_paths(settings, NetChange(net.edits, net.renames, ignored, rebuildable), git)


def paths_between(settings: Settings, earlier: Card, later: Card) -> list[ChangedPath]:
    one, other = (ChangeSet.from_json(each.proposal.work) for each in (earlier, later))
    return changed_paths(settings, between(one, other), folder=other.folder)


def commits_of(settings: Settings, card: Card) -> list[tuple[str, str, list[ChangedPath]]]:
    commits = (each for change in ChangeSet.from_json(card.proposal.work).git for each in change.commits)
    return [(each.id, each.message, changed_paths(settings, find_renames(each.edits))) for each in commits]
