"""Turning a list of edits into a card's work and its preview."""

from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from ...engine.core import lossless
from ...engine.core.card_contents import Passage, Preview, Subject
from ...engine.core.values import Figures
from ...engine.core.wording import counted, size, some
from ...engine.ports.tools import Context
from ..config.settings import Settings
from ..system.trash import trash_for
from ..system.volumes import mount_points
from .change_set import ChangeSet, bytes_of, check_can_apply, check_size, removed_whole
from .diffs import NoDiff, diff_of, has_contents
from .file_view import FileView
from .hazards import hazards, runs_later
from .listing import KINDS, change_kind, changes_of, is_git_bookkeeping, summary, tally
from .nodes import Edit
from .snapshots.repository import Batch, SnapshotRepository
from .snapshots.saving import save_after

_MOST_DIFFS = 50
_MOST_DIFF_CHARACTERS = 200_000


def stage(edits: Sequence[Edit], batch: Batch, context: Context, settings: Settings, **fields: Any) -> ChangeSet:
    """Check the edits, and keep their new contents until the card has run."""
    edits = sorted(edits)
    check_size(len(edits), bytes_of(node for edit in edits for node in edit[1:]), settings.snapshot_max_bytes)
    for edit in edits:
        context.policy.check_change(edit.path)
        check_can_apply(edit)
    removed = removed_whole(edits)
    can = trash_for(removed[0].path, mount_points(), settings.trash) if removed else None
    save_after(batch, context.card, edits)
    return ChangeSet(card=context.card, shadow=batch.repository.path, edits=tuple(edits), can=can, **fields)


def preview_of(title: str, changes: ChangeSet, view: FileView, context: Context, settings: Settings) -> Preview:
    edits, kept = changes.edits, bytes_of(edit.before for edit in changes.edits)
    passages, left_out = diffs_of(edits, SnapshotRepository(changes.shadow), changes.card)
    counts = Counter(map(change_kind, edits))
    figures: Figures = {**{kind: counts[kind] for kind in KINDS}, "snapshot_bytes": kept}
    trashes = "; removed items go to the Trash" if changes.can else ""
    return Preview(
        title=title,
        target=some([edit.path for edit in edits], most=3),
        impact=tally(edits) + trashes,
        undoable=True,
        undo=f"can be undone for {settings.snapshot_days:g} days"
        + (f", from a snapshot of {size(kept)}" if kept else ""),
        steps=(*summary(edits, f"sayso diff {changes.card}"), *left_out),
        figures=figures,
        risks=("delete",) if changes.can else (),
        warnings=tuple(hazards(edits, view, context.policy)),
        changes=changes_of(edits),
        subjects=_subjects(edits),
        passages=passages,
        stacks=True,
        builds_on=changes.expects or view.cards_under(*(edit.path for edit in edits)),
    )


def diffs_of(
    edits: Sequence[Edit], repository: SnapshotRepository, card: str
) -> tuple[tuple[Passage, ...], tuple[str, ...]]:
    """The most important diffs, and a line about any that were left out. A deleted file's contents are not shown."""
    wanted = [edit for edit in edits if edit.after and has_contents(edit) and not is_git_bookkeeping(edit)]
    wanted.sort(key=lambda edit: (not runs_later(edit), edit.before is None))
    passages: list[Passage] = []
    room = _MOST_DIFF_CHARACTERS
    for edit in wanted[:_MOST_DIFFS]:
        try:
            text = diff_of(edit, repository)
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
