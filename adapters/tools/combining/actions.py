"""Preparing a combined card, and listing a plan's net change."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pydantic import Field

from ....engine.core.arguments import Arguments
from ....engine.core.card import Card
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import is_within
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ....engine.views.files import ChangedPath
from ...changes.change_set import ChangeSet
from ...changes.changed_paths import changed_paths
from ...changes.file_view import FileView
from ...changes.git.change import RepositoryChange, joined
from ...changes.git.checking import remaining
from ...changes.git.ignoring import with_ignored
from ...changes.merging import Merge
from ...changes.net_change import NetChange, folded
from ...changes.nodes import Edit
from ...changes.renames import find_renames
from ...changes.selecting import with_partners, without
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...changes.staging import stage
from ...config.settings import Settings
from ..arguments import PathList
from ..commands.observing import recorded_change
from .preview import combined_preview


class CombineArgs(Arguments):
    exclude: PathList = Field([], description="Files or folders to leave out. Name .git to leave out the commits.")


@dataclass
class _Task:
    """The net of some change sets."""

    net: NetChange
    git: list[RepositoryChange]
    # At these paths and refs, a step did not start from what the step before it left.
    breaks: list[str] = field(default_factory=list[str])


def prepare_combined(settings: Settings, args: CombineArgs, context: Context) -> Prepared[ChangeSet]:
    works = [layer.work for layer in context.earlier if isinstance(layer.work, ChangeSet)]
    steps, planned = [context.find_card(work.card) for work in works], FileView(context.earlier)
    cleared = {path for work in works for path in work.cleared}
    context, task = context._replace(earlier=()), _leaving_out(_folded(works), args.exclude, steps[0].plan)
    for edit in task.net.edits:
        context.clearing(cleared).policy.check_change(edit.path)
    git = [remaining(change, FileView()) for change in task.git]
    with SnapshotRepository(settings.snapshots).writing() as batch:
        ignored = with_ignored(task.net, task.git).ignored
        merge = Merge(task.net, ignored, batch)
        in_git = [f"{name} in {change.folder}" for change, names in git for name in names]
        if conflicts := [*dict.fromkeys([*task.breaks, *merge.conflicts, *in_git])]:
            raise _conflict(conflicts, steps[0].plan)
        changes, net = [change for change, _ in git if change.has_effect], find_renames(merge.edits)
        if not net.edits and not changes:
            raise Refusal(
                "no_change", "Together, those steps change nothing.", suggest("To drop them", "reject", steps[0].id)
            )
        # What an agent wrote by name is shown in full, even if git ignores it.
        by_name = {
            edit.path
            for work in works
            for edit in work.edits
            if edit.path not in work.net.ignored and not work.commands
        }
        net = NetChange(net.edits, net.renames, {path: to for path, to in ignored.items() if path not in by_name})
        _keep_contents(net, planned, batch)
        caveats = [*(f"Left out: {path}" for path in args.exclude), *(each for work in works for each in work.caveats)]
        work = stage(
            net,
            batch,
            context,
            settings,
            cleared,
            changes,
            from_trash=tuple(item for work in works for item in work.from_trash if item.source in net.written),
            caveats=tuple(dict.fromkeys(caveats)),
            step_commands=tuple(dict.fromkeys(command for work in works for command in work.commands)),
        )
    undoes = () if args.exclude else tuple(card for step in steps for card in step.proposal.undone_cards)
    return Prepared(args, combined_preview(work, steps, merge.merged, context, settings), work, undoes=undoes)


def _folded(works: Sequence[ChangeSet]) -> _Task:
    by_folder: dict[str, list[RepositoryChange]] = {}
    for change in (change for work in works for change in work.git):
        by_folder.setdefault(change.folder, []).append(change)
    # If a step moves or removes a whole repository, then what the other steps did in it can only be told as files.
    as_files = {folder for folder in by_folder if any(f"{folder}/HEAD" in work.net.by_path for work in works)}
    edits, breaks = folded(
        [*work.edits, *(edit for change in work.git if change.folder in as_files for edit in change.files)]
        for work in works
    )
    git = [joined(changes) for folder, changes in by_folder.items() if folder not in as_files]
    breaks += (f"{name} in {change.folder}" for change, names in git for name in names)
    return _Task(find_renames(edits), [change for change, _ in git], breaks)


def _leaving_out(task: _Task, exclude: Sequence[str], plan: str) -> _Task:
    def is_named(path: str) -> bool:
        return any(is_within(path, each) for each in exclude)

    changed = [*task.net.by_path, *(change.folder for change in task.git), *task.breaks]
    for each in exclude:
        if not any(is_within(path, each) for path in changed):
            message = f"Plan {plan} does not change {each}, so that cannot be left out."
            raise BadInput("bad_argument", message, suggest("For its paths", "diff", plan, "--names"))
    if not exclude:
        return task
    net = find_renames(without(task.net, with_partners(task.net, is_named)))
    git = [change for change in task.git if not is_named(change.folder)]
    return _Task(net, git, [each for each in task.breaks if not is_named(each.rpartition(" in ")[2])])


def _conflict(conflicts: Sequence[str], plan: str) -> Refusal:
    message = f"The task's changes conflict with what has been changed meanwhile: {some(conflicts, most=20)}."
    advice = "Nothing was done. Reject the cards and have the task done again, or leave each such path out"
    return Refusal("conflict", message, suggest(advice, "combine", plan, "--exclude", "PATH"))


def _keep_contents(net: NetChange, planned: FileView, batch: Batch) -> None:
    """A step that only renamed a file kept no copy of it, but in the net change it may have to be written."""
    for node in net.written.values():
        if node.kind == "file" and not batch.has(node.content):
            batch.add_chunks(planned.chunks(node), node.size)


def net_paths(settings: Settings, cards: Iterable[Card]) -> list[ChangedPath]:
    edits, ignored, git = list[Sequence[Edit]](), dict[str, str](), list[RepositoryChange]()
    for card in cards:
        work = ChangeSet.from_json(card.proposal.work) if card.preview.stacks else None
        net = work.net if work else recorded_change(card)
        edits.append(net.edits)
        ignored |= net.ignored
        git += work.git if work else ()
    net = find_renames(folded(edits)[0])
    return changed_paths(settings, NetChange(net.edits, net.renames, ignored), git)
