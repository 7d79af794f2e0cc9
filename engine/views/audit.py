"""The results of verifying, replaying, erasing and recovering the log."""

from pydantic import Field

from ..core.errors import Refusal, stale_projections
from ..core.record import Head
from ..core.transitions import Status
from .base import NotInJson, View, is_absent


class Verification(View):
    ok: bool = True
    events: int
    head: Head
    attachments: int
    attachments_absent: int  # These were erased, or were left out of an export.
    caveat: str | None = None


class ReplayedCard(View):
    id: str
    plan: str
    action: str
    status: Status
    target: str


class Replay(Verification):
    position: int
    differences: list[str] | None  # This is null unless the whole of a store's log was replayed.
    cards: list[ReplayedCard] | None = Field(default=None, exclude_if=is_absent)

    @property
    def error(self) -> Refusal | None:
        return stale_projections("; ".join(self.differences), Refusal) if self.differences else None


class Erasure(View):
    erased: int
    dry_run: bool
    spared: list[str]  # These cards are still open, so their attachments stay.
    ends_undo_of: list[str]
    scrubbed: bool  # This is false if another reader kept the database from dropping its old pages.


class Acceptance(View):
    found_position: int
    expected_position: int | None
    expected_hash: str | None
    expired: list[str]
    message: NotInJson[str]
