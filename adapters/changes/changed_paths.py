"""A change set's paths, as `sayso diff` and the diff page show them."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...engine.core.card_contents import ChangeKind
from ...engine.core.limits import MAX_EDITED_BYTES
from ...engine.views.files import ChangedPath
from ..config.settings import Settings
from .diffs import NoDiff, diff_of, has_contents
from .listing import change_kind, line_for
from .nodes import Edit
from .snapshots.repository import SnapshotRepository


@dataclass(frozen=True)
class _ChangedPath:
    edit: Edit
    repository: SnapshotRepository

    @property
    def path(self) -> str:
        return self.edit.path

    @property
    def kind(self) -> ChangeKind:
        return change_kind(self.edit)

    @property
    def line(self) -> str:
        return line_for(self.edit)

    def diff(self) -> tuple[str | None, str | None]:
        try:
            return diff_of(self.edit, self.repository, MAX_EDITED_BYTES) if has_contents(self.edit) else None, None
        except NoDiff as why:
            return None, str(why)


def changed_paths(settings: Settings, edits: Iterable[Edit]) -> list[ChangedPath]:
    repository = SnapshotRepository(settings.snapshots)
    return [_ChangedPath(edit, repository) for edit in edits]
