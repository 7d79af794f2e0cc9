"""This machine's folders and Trash, behind the engine's `Files` port."""

import os
from collections.abc import Sequence

from ....engine.core.card import Card
from ....engine.core.path_policy import is_within
from ....engine.views.files import TrashedItem
from ...changes.moved_items import MovedItem, MoveKind
from ...system.status import is_link
from ...system.trash import TrashCan
from .listing import FolderArgs
from .trash_usage import trash_sizes


class LocalFiles:
    def spellings(self, written: str) -> tuple[str, str]:
        resolved = FolderArgs.parse("This command", {"path": written}).path
        return os.path.abspath(os.path.expanduser(written)), resolved

    def link_and_target(self, written: str) -> list[str]:
        absolute, resolved = self.spellings(written)
        itself = os.path.join(os.path.realpath(os.path.dirname(absolute)), os.path.basename(absolute))
        return [itself, resolved] if is_link(itself) else [resolved]

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def trash_bytes(self, folders: Sequence[str]) -> int:
        return sum(trash_sizes(folders).values())

    def trashed_by(self, cards: Sequence[Card]) -> list[TrashedItem]:
        found: list[TrashedItem] = []
        # For each place in the Trash, this holds what a later card did with it.
        next_use: dict[str, MoveKind] = {}
        for card in reversed(cards):
            for item in reversed(card.outcome.items if card.outcome else ()):
                if item.status != "done" or not item.detail:
                    continue
                moved = MovedItem.model_validate(item.detail)
                if moved.kind == "restore":
                    next_use[moved.source] = "restore"
                elif moved.kind == "trash" and moved.can:
                    found.append(_view(card, moved, moved.can, next_use.get(moved.location)))
                    next_use[moved.location] = "trash"
        return found[::-1]


def _view(card: Card, moved: MovedItem, can: TrashCan, next_use: MoveKind | None) -> TrashedItem:
    if next_use:
        state = "restored" if next_use == "restore" else "gone"
    elif can.holds(moved.location, moved.source):
        state = "in_trash"
    else:
        state = "unknown" if card.redacted else "gone"
    return TrashedItem(
        path=moved.source,
        location=moved.location,
        size_bytes=moved.size_bytes,
        state=state,
        kept_days=can.kept_days if is_within(moved.location, can.folder) else None,
        card=card.id,
        proposed_by=card.proposal.proposed_by,
        approved_by=tuple(each.by for each in card.approvals),
        time=card.changed_at,
    )
