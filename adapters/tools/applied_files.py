"""What a card's change set did to each path, as its receipt lists it."""

from ...engine.core.card import Card
from ...engine.core.work import kind_of_work
from ...engine.views.receipts import AppliedFile
from ..changes.change_set import ChangeSet
from ..changes.listing import change_kind
from ..changes.net_change import NetChange
from ..changes.nodes import Edit
from .commands.observing import recorded_change
from .commands.unrehearsed import CommandRun


def applied_files(card: Card) -> list[AppliedFile] | None:
    """What git ignores comes last, since a receipt lists only so many."""
    if (net := _applied_change(card)) is None:
        return None
    return [_file(edit, net) for edit in sorted(net.file_by_file, key=lambda edit: edit.path in net.ignored)]


def _applied_change(card: Card) -> NetChange | None:
    kind = kind_of_work(card.proposal.work)
    if kind == ChangeSet.kind and card.seen_status == "done":
        return ChangeSet.as_logged(card.proposal.work).net
    if kind == CommandRun.kind and (observed := recorded_change(card, as_logged=True)).edits:
        return observed
    return None


def _file(edit: Edit, net: NetChange) -> AppliedFile:
    file = edit.after if edit.after and edit.after.kind == "file" else None
    return AppliedFile(
        path=edit.path,
        kind=change_kind(edit),
        moved_from=net.origins.get(edit.path),
        size=file and file.size,
        digest=file and (file.content or None),
    )
