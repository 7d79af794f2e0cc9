"""Keeping all the contents that a card will need until it has run."""

from collections.abc import Iterable, Iterator, Sequence

from ...engine.core.limits import MAX_EDITED_BYTES
from .change_set import ChangeSet
from .contents import Source
from .file_view import FileView
from .net_change import NetChange
from .nodes import Edit, Node, is_a
from .snapshots.repository import Batch
from .snapshots.saving import save_after


def keep_contents(work: ChangeSet, source: Source, batch: Batch, view: FileView) -> None:
    net, git, withheld = work.net, work.git, work.withheld
    others = [edit.after for edit in (*withheld, *(edit for change in git for edit in change.lfs))]
    for node in _files([*net.written.values(), *others]):
        if not batch.has(node.content):
            batch.add_chunks(source.chunks(node.content), node.size)
    stored = (node for change in git for each in change.stored for node in each.edit[1:])
    committed = [node for change in git for each in change.commits for edit in each.edits for node in edit[1:]]
    packs = (pack for change in git for pack in (*change.packs, *change.old_packs))
    old = _keep_old_contents(net, withheld, batch, view)
    files = (node.content for node in _files([*others, *stored, *committed]))
    save_after(batch, work.card, net, [*old, *packs, *files, *filter(None, [work.manifest, work.stage])])


def _files(nodes: Iterable[Node | None]) -> Iterator[Node]:
    return (node for node in nodes if node and node.kind == "file")


def _keep_old_contents(net: NetChange, withheld: Sequence[Edit], batch: Batch, view: FileView) -> Iterator[str]:
    """Keep what a diff, a merge or an undo will need, and what may be gone from the disk by then."""

    def is_needed(step: Edit) -> bool:
        can_merge = is_a(step.after, "file") and bool(step.before and step.before.size <= MAX_EDITED_BYTES)
        return step.path in view.planned or (can_merge and step.path not in net.ignored)

    # A git folder's settings can hold logins, so the old ones are kept only if a waiting card made them.
    planned = (edit for edit in withheld if edit.path in view.planned)
    for path, before, _ in (*filter(is_needed, net.steps), *net.renamed_and_edited, *planned):
        if before and before.kind == "file":
            if not batch.has(before.content) and (status := view.status(path)):
                with view.open(path) as file:
                    batch.add_file(file, status.st_size)
            yield before.content
