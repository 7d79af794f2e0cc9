"""Turning a list of edits into a card's work and its preview."""

from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import Any

from ...engine.core import lossless
from ...engine.core.card_contents import Passage, Preview, Subject
from ...engine.core.wording import counted, size, some
from ...engine.ports.tools import Context
from ..config.settings import Settings
from ..system.trash import trash_for
from ..system.volumes import mount_points
from .change_set import ChangeSet, bytes_of, check_can_apply, check_none_in_use, check_size
from .diffs import NoDiff, diff_of, has_diff
from .file_view import FileView
from .hazards import hazards, runs_later
from .listing import changes_of, counts, is_git_bookkeeping, summary, tally
from .net_change import NetChange, removed_whole
from .nodes import Edit, is_a
from .snapshots.repository import Batch, SnapshotRepository
from .snapshots.saving import save_after

_MOST_DIFFS = 50
_MOST_DIFF_CHARACTERS = 200_000


def stage(
    net: NetChange, batch: Batch, context: Context, settings: Settings, cleared: Collection[str] = (), **fields: Any
) -> ChangeSet:
    """Check the edits, and keep their new contents until the card has run. No name rule denies a file in `cleared`."""
    edits, policy = net.edits, context.clearing(cleared).policy
    check_size(len(edits), bytes_of([*net.replaced, *net.written.values()]), settings.snapshot_max_bytes)
    for edit in edits:
        policy.check_change(edit.path)
        check_can_apply(edit)
    check_none_in_use(net)
    removed = removed_whole(net.steps)
    can = trash_for(removed[0].path, mount_points(), settings.trash) if removed else None
    _keep_planned(net, batch, FileView(context.earlier))
    save_after(batch, context.card, net)
    return ChangeSet(
        card=context.card,
        shadow=batch.repository.path,
        edits=tuple(edits),
        renames=tuple(net.renames.items()),
        can=can,
        cleared=tuple(named_like_secrets(net, context)),
        **fields,
    )


def named_like_secrets(net: NetChange, context: Context) -> list[str]:
    """The paths that a name rule covers, apart from those that a person has exposed and so can hide again."""
    policy = context.policy
    return [edit.path for edit in net.edits if policy.denylist.name_rule(edit.path) and edit.path not in policy.exposed]


def _keep_planned(net: NetChange, batch: Batch, view: FileView) -> None:
    """Keep the old contents of each file that an earlier card has yet to rename into place, for this card's diff."""
    for path, before, _ in net.steps:
        if before and is_a(before, "file") and path in view.planned and not batch.has(before.content):
            with view.open(path) as file:
                batch.add_file(file, before.size)


def preview_of(title: str, changes: ChangeSet, view: FileView, context: Context, settings: Settings) -> Preview:
    net, edits, kept = changes.net, changes.edits, bytes_of(changes.net.replaced)
    passages, left_out = diffs_of(net, SnapshotRepository(changes.shadow), changes.card)
    trashes = "; removed items go to the Trash" if changes.can else ""
    return Preview(
        title=title,
        target=some([step.path for step in net.steps], most=3),
        impact=tally(net) + trashes,
        undoable=True,
        undo=f"can be undone for {settings.snapshot_days:g} days"
        + (f", from a snapshot of {size(kept)}" if kept else ""),
        steps=(*summary(net, f"sayso diff {changes.card}"), *left_out),
        figures={**counts(net.steps, net), "snapshot_bytes": kept},
        risks=("delete",) if changes.can else (),
        warnings=tuple(hazards(net, view, context.policy)),
        changes=changes_of(net),
        subjects=_subjects(edits),
        passages=passages,
        stacks=True,
        builds_on=changes.expects or view.cards_under(*(edit.path for edit in edits)),
    )


def diffs_of(net: NetChange, repository: SnapshotRepository, card: str) -> tuple[tuple[Passage, ...], tuple[str, ...]]:
    """The most important diffs, and a line about any that were left out. A deleted file's contents are not shown."""
    wanted = [edit for edit in net.file_by_file if edit.after and has_diff(edit, net)]
    wanted = [edit for edit in wanted if not is_git_bookkeeping(edit, net)]
    wanted.sort(key=lambda edit: (not runs_later(edit, net), edit.before is None))
    passages: list[Passage] = []
    room = _MOST_DIFF_CHARACTERS
    for edit in wanted[:_MOST_DIFFS]:
        # A diff is at least about as long as the change in size, so one that cannot fit is not worked out.
        if abs(bytes_of([edit.after]) - bytes_of([edit.before])) > 4 * room:
            continue
        try:
            text = diff_of(edit, net, repository)
        except NoDiff:
            continue
        if len(text) <= room:
            room -= len(text)
            passages.append(Passage(kind="diff", title=edit.path, text=text))
    rest = len(wanted) - len(passages)
    note = f"No diff here for {counted(rest, 'file')} (binary, large or too many). See: sayso diff {card}"
    return tuple(passages), (note,) if rest else ()


def _subjects(edits: Sequence[Edit]) -> tuple[Subject, ...]:
    def state(side: int) -> str:
        return sha256(
            lossless.dumps([(e.path, (node := e[1:][side]) and node[:3]) for e in edits]).encode()
        ).hexdigest()

    return (
        Subject(name="What it replaces", identity="", state=state(0)),
        Subject(name="What it writes", identity="", state=state(1)),
    )
