"""A receipt. Its fields are a stored format: to change one, raise `FORMAT` and go on reading the earlier ones.

Only `first_proposed` and `carried` may be absent, and the signature covers them where they are there. No field is a
fraction or above 2**53, so any JSON tool can rewrite a receipt without changing a value.
"""

from typing import Annotated

from pydantic import Field

from ..core.card_lines import ChangeKind
from ..core.events import Hash, PublicKey, Signature
from ..core.transitions import Status
from .base import View, is_absent

FORMAT = 1

_Number = Annotated[int, Field(ge=0, lt=2**53)]


class Shown(View):
    """A card as the feed has it: redacted, and without its diffs and output."""

    action: str
    arguments: str  # This is JSON.
    title: str
    target: str
    impact: str
    undo: str
    steps: list[str]
    refs: list[str]
    risks: list[str]
    warnings: list[str]
    reason: str
    proposed_by: str
    host: str
    time: str
    original: str | None  # If the card showed more than this, here is the salted digest of all of it, with its work.


class Decision(View):
    by: str
    time: str
    note: str
    key: str | None  # On a shared store, this key signed the decision.


class Course(View):
    """What became of a card."""

    status: Status
    approvals: list[Decision]  # Approvals that were withdrawn are left out.
    rejection: Decision | None
    finished: str | None
    outcome: str | None
    resolution: Decision | None


class AppliedFile(View):
    path: str
    kind: ChangeKind
    moved_from: str | None
    size: _Number | None  # Only a regular file that the card leaves in place has a size or a digest.
    digest: str | None  # This is the SHA-256 of `blob SIZE`, a zero byte and the contents, as in git.


class Applied(View):
    files: list[AppliedFile]
    unlisted: _Number  # The card changed this many more paths.


class UndoAccount(View):
    card: str
    whole: bool  # It is false for an undo of only some paths.
    reversed: bool  # This undo was undone in its turn.
    status: Status
    approved_by: list[str]


class FirstProposal(View):
    card: str
    time: str


class Account(View):
    id: str
    shown: Shown
    # If the card is a refresh, as after a late approval, this is the card that was first proposed.
    first_proposed: FirstProposal | None = Field(default=None, exclude_if=is_absent)
    # These approvals were given for an equal card that had expired, and were counted when this one ran.
    carried: tuple[Decision, ...] = Field(default=(), exclude_if=is_absent)
    course: Course
    unpinned: list[str | None]  # These are the keys of approvals that the card's host did not accept.
    applied: Applied | None  # This is null unless the log has the card's change set, and knows that it was applied.
    hosts: list[str] | None  # This is null unless the card applies a workspace.
    undos: list[UndoAccount]


class Leaf(View):
    position: _Number
    hash: Hash
    proof: list[Hash]


class ProvenEvent(Leaf):
    type: str
    version: _Number
    time: _Number
    actor: str
    stream: str
    sequence: _Number
    # Both of these are null if the event tells of another card. Its hash cannot then be worked out from the receipt.
    previous: Hash | None
    data: str | None  # This is the stored text, exactly.


class Receipt(View):
    sayso_receipt: int
    summary: list[str]
    issued: str
    card: Account
    events: list[ProvenEvent]
    checkpoint: str
    earlier: list[Leaf]  # Each is the last event of an earlier checkpoint, and ties that one to this.
    key: PublicKey
    signature: Signature
