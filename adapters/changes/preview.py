"""Describing a change set as a card's preview."""

from collections.abc import Iterator, Sequence
from hashlib import sha256

from ...engine.core import lossless
from ...engine.core.card_contents import Passage, Preview, Subject
from ...engine.core.card_lines import Note, Omission, Step, naming
from ...engine.core.next_step import suggest
from ...engine.core.wording import size, some
from ...engine.ports.tools import Context
from ..config.settings import Settings
from .change_set import ChangeSet, bytes_of
from .contents import Unreadable
from .diffs import diff_of, has_diff, old_side
from .file_view import FileView
from .git.change import RepositoryChange
from .git.wording import git_lines, git_summary, git_warnings
from .hazards import hazards, runs_later
from .listing import changes_of, counts, is_git_bookkeeping, summary, tally
from .losses import ignored_losses
from .net_change import NetChange
from .snapshots.repository import SnapshotRepository

_MOST_DIFFS = 50
_MOST_DIFF_CHARACTERS = 200_000


def preview_of(title: str, changes: ChangeSet, view: FileView, context: Context, settings: Settings) -> Preview:
    net, kept, repository = changes.net, bytes_of(changes.net.replaced), SnapshotRepository(changes.shadow)
    passages, without_diff = diffs_of(net, repository, changes.git)
    refs = tuple(ref for each in changes.git for ref in each.refs)
    losses = ignored_losses(net)
    named = dict.fromkeys(net.unlisted.get(step.path, step.path) for step in net.steps)
    trashes = "; removed items go to the Trash" if changes.can else ""
    trashed = sorted({net.ignored.get(path, path) for path, parcel in net.parcels.items() if not parcel.source})
    preview = Preview(
        title=title,
        target=some(sorted(named, key=net.ignored.__contains__), 3) or changes.first_path,
        impact=impact_of(changes) + trashes,
        undoable=True,
        undo=f"can be undone for {settings.snapshot_days:g} days"
        + (f", from a snapshot of {size(kept)}" if kept else "")
        + (f", but {some(trashed, 3)} only from the Trash" if trashed else ""),
        figures={**counts(net.steps, net), "snapshot_bytes": kept},
        risks=("delete",) if changes.can or losses or any(ref.dropped or ref.new is None for ref in refs) else (),
        git=refs,
        changes=changes_of(net),
        subjects=_subjects(changes),
        passages=passages,
        stacks=True,
        builds_on=view.topmost(changes.expects or view.cards_under(*changes.places)),
    )
    return preview.showing(_lines(changes, without_diff), [*losses, *_cautions(changes, view, context)])


def _lines(changes: ChangeSet, without_diff: int) -> Iterator[Step]:
    yield from (line for each in changes.git for line in git_lines(each))
    lines, is_whole = summary(changes.net)
    yield from lines
    see_all = suggest("See", "diff", changes.card)
    if not is_whole:
        yield Omission(
            of="paths",
            count=len(changes.net.file_by_file) + sum(len(each.stamps) for each in changes.parcels.values()),
            next_step=see_all,
        )
    if without_diff:
        yield Omission(of="diffs", count=without_diff, next_step=see_all)


def _cautions(changes: ChangeSet, view: FileView, context: Context) -> Iterator[Note]:
    denylist = context.clearing(changes.cleared).policy.denylist
    yield from (Note(text=line) for each in changes.git for line in git_warnings(each))
    yield from hazards(changes.net, view, context.policy)
    yield from naming("Denied, and moves unread with its folder to", [new for _, new in changes.hidden_moves], 20)
    moved = {end for pair in changes.hidden_moves for end in pair}
    in_git = {each.edit.path for change in changes.git for each in change.stored}
    stale = sorted(path for path in in_git - moved if denylist.why(path) and view.status(path))
    yield from naming("Changes in git, but is denied and so stays as it is. For git's version, use git restore", stale)
    yield from changes.caveats


def impact_of(changes: ChangeSet) -> str:
    return "; ".join(filter(None, [*git_summary(changes.git), tally(changes.net).words()]))


def diffs_of(
    net: NetChange, repository: SnapshotRepository, git: Sequence[RepositoryChange] = ()
) -> tuple[tuple[Passage, ...], int]:
    """The most important diffs, and how many were left out. A deleted file's contents are not shown."""
    files = [edit for edit in net.file_by_file if not is_git_bookkeeping(edit, net)]
    files = [edit for edit in files if edit.path not in net.ignored or runs_later(edit, net)]
    files.sort(key=lambda edit: (not runs_later(edit, net), edit.before is None))
    titled = [(edit.path, edit, net) for edit in files]
    stored = (each for change in git for each in change.stored if not each.is_intermediate)
    titled += ((f"{each.edit.path}, {each.where}", each.edit, NetChange([])) for each in stored)
    wanted = [(title, edit, its_net) for title, edit, its_net in titled if edit.after and has_diff(edit, its_net)]
    passages: list[Passage] = []
    room = _MOST_DIFF_CHARACTERS
    for title, edit, its_net in wanted[:_MOST_DIFFS]:
        # A diff is at least about as long as the change in size, so one that cannot fit is not worked out.
        if abs(bytes_of([edit.after]) - bytes_of([old_side(edit, its_net)])) > 4 * room:
            continue
        try:
            text = diff_of(edit, its_net, repository)
        except Unreadable:
            continue
        if len(text) <= room:
            room -= len(text)
            passages.append(Passage(kind="diff", title=title, text=text))
    return tuple(passages), len(wanted) - len(passages)


def _subjects(changes: ChangeSet) -> tuple[Subject, ...]:
    def state(side: int) -> str:
        found: list[object] = [(edit.path, (node := edit[1:][side]) and node[:3]) for edit in changes.edits]
        found += ((move.name, move[1:][side]) for change in changes.git for move in change.moves)
        found += (change.stash[side] for change in changes.git if any(change.stash))
        found += ((entry.path, entry[2:][side]) for change in changes.git for entry in change.staging)
        found += filter(None, [changes.net.parcel_states if side else ""])
        return sha256(lossless.dumps(found).encode()).hexdigest()

    return (
        Subject(name="What it replaces", identity="", state=state(0)),
        Subject(name="What it writes", identity="", state=state(1)),
    )
