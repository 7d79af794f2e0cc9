"""Signing a receipt, and checking one. Neither needs a store."""

import json
from collections.abc import Iterator, Mapping
from hashlib import sha256
from typing import Any

from pydantic import ValidationError

from ...core import events, lossless
from ...core.errors import BadInput, Refusal
from ...core.merkle import earlier_root_from, root_from
from ...core.record import Record
from ...core.wording import timestamp
from ...log.signing import Signer, Verifier
from ...views.base import View
from ...views.proofs import ReceiptVerification
from ...views.receipts import FORMAT, Leaf, ProvenEvent, Receipt
from .account import carried_to, course_of, hosts_in, shown_by, summary_of
from .checkpoint import Checkpoint, wrong_signer
from .history import SIGNER_UNCHECKED


def sign_receipt(fields: Mapping[str, object], signer: Signer) -> Receipt:
    """`fields` are all but the format, the key and the signature."""
    unsigned = _as_written({"sayso_receipt": FORMAT, **fields, "key": signer.key})
    return Receipt.model_validate(unsigned | {"signature": signer.sign(_message(unsigned))})


def _as_written(value: object) -> Any:
    """Plain JSON, in which a file name that is not UTF-8 is escaped as it is in the log."""
    return json.loads(lossless.dumps(value))


def _message(unsigned: Mapping[str, object]) -> bytes:
    # What is signed is the values and not the file's bytes, so indenting it again or changing its encoding is harmless.
    text = json.dumps(unsigned, sort_keys=True, separators=(",", ":"))
    return f"sayso receipt {sha256(text.encode()).hexdigest()}".encode()


def verify_receipt(
    document: Mapping[str, Any], verify: Verifier, held: Checkpoint | None, key: str | None
) -> ReceiptVerification:
    """`held` is a checkpoint that the verifier got some other way. `key` must have signed both."""
    receipt = _signed_receipt(document, verify)
    if key and key != receipt.key:
        raise wrong_signer("The receipt", key)
    try:
        checkpoint = Checkpoint.parse(receipt.checkpoint)
        checkpoint.require_signer(receipt.key, verify)
        fault = next(_faults(receipt, checkpoint), None)
    except (BadInput, Refusal) as error:
        raise _invalid(f"what was signed does not hold together ({error.message.removesuffix('.')})") from error
    except UnicodeError as error:
        raise _invalid("an event is not Unicode text") from error
    if fault:
        raise _invalid(fault)
    if held:
        if key:
            held.require_signer(key, verify)
        _require_same_history(receipt, checkpoint, held)
    witnessed = held and sum(event.position <= held.size for event in receipt.events)
    return ReceiptVerification(
        card=receipt.card.id,
        summary=[*map(lossless.unescape, receipt.summary)],
        events=len(receipt.events),
        checkpoint=checkpoint.view(),
        witnessed=witnessed,
        signer=receipt.key,
        signer_checked=key is not None,
        unproven=[*_unproven(receipt, witnessed), *([] if key else [SIGNER_UNCHECKED.format("receipt")])],
    )


def _invalid(finding: str) -> Refusal:
    return Refusal("bad_proof", f"The receipt is not valid: {finding}.", "Ask its signer for an intact copy.")


def _signed_receipt(document: Mapping[str, Any], verify: Verifier) -> Receipt:
    if isinstance(version := document.get("sayso_receipt"), int) and version > FORMAT:
        message = f"The receipt says that it has format {version}, and this release reads only format {FORMAT}."
        raise Refusal("bad_proof", message, "Upgrade Sayso to check it.")
    try:
        receipt = Receipt.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        raise _invalid(f"{'.'.join(map(str, problem['loc']))[:200]}: {problem['msg'].lower()}") from error
    unsigned = {name: value for name, value in document.items() if name != "signature"}
    if not verify(receipt.key, receipt.signature, _message(unsigned)):
        raise _invalid("it was altered after it was signed")
    return receipt


def _faults(receipt: Receipt, checkpoint: Checkpoint) -> Iterator[str]:
    """What is wrong with a receipt whose signature is good. Only its signer could have caused any of this."""
    positions = [event.position for event in receipt.events]
    if positions != sorted({*positions}):
        yield "its events are out of order"
    for leaf in (*receipt.events, *receipt.earlier):
        if root_from(*_place(leaf, checkpoint)) != checkpoint.root:
            yield f"event {leaf.position} is not in the history that its checkpoint signed"
    for event in receipt.events:
        if event.data is not None and _record(event).hash_after(event.previous or "") != event.hash:
            yield f"event {event.position} does not match its hash"
    yield from (f"its events do not agree with {what}" for what in _misreported(receipt))
    if receipt.summary != summary_of(receipt.card, receipt.issued):
        yield "its summary does not agree with the rest of it"


def _misreported(receipt: Receipt) -> Iterator[str]:
    card = receipt.card
    proposal, *later = [event for event in receipt.events if event.stream == card.id] or [None]
    if proposal is None or proposal.type != events.CardProposed.type:
        yield "the card's id"
    elif proposal.data is not None:
        event = _record(proposal).event()
        if not (isinstance(event, events.CardProposed) and _is(card.shown, shown_by(_record(proposal), event))):
            yield "what was shown"
    proposals = (
        (each.stream, timestamp(each.time)) for each in receipt.events if each.type == events.CardProposed.type
    )
    if (first := card.first_proposed) and (first.card, first.time) not in proposals:
        yield "when it was first proposed"
    if not _is(card.course, course_of(_record(event) for event in later if event)):
        yield "what became of the card"
    carried = carried_to(card.id, [_record(event) for event in receipt.events if event.data is not None])
    if len(carried) != len(card.carried) or not all(map(_is, card.carried, carried)):
        yield "the approvals that carried over"
    if (card.hosts or []) != hosts_in(_record(event) for event in receipt.events if event.data is not None):
        yield "the hosts that were reached"
    for undo in card.undos:
        its_events = [event for event in receipt.events if event.stream == undo.card][1:]
        if all(event.data is not None for event in its_events):
            course = course_of(map(_record, its_events))
            if (undo.status, undo.approved_by) != (course.status, [each.by for each in course.approvals]):
                yield f"the undo by card {undo.card}"


def _is(stated: View, derived: View) -> bool:
    return stated.as_json() == _as_written(derived.as_json())


def _record(event: ProvenEvent) -> Record:
    return Record._make(getattr(event, name) for name in Record._fields)._replace(data=event.data or "")


def _place(leaf: Leaf, checkpoint: Checkpoint) -> tuple[bytes, int, int, list[bytes]]:
    return bytes.fromhex(leaf.hash), leaf.position - 1, checkpoint.size, [*map(bytes.fromhex, leaf.proof)]


def _require_same_history(receipt: Receipt, own: Checkpoint, held: Checkpoint) -> None:
    roots = {leaf.position: earlier_root_from(*_place(leaf, own)) for leaf in (*receipt.events, *receipt.earlier)}
    roots[own.size] = own.root
    if held.origin != own.origin or roots.get(held.size, held.root) != held.root:
        message = "The receipt and the checkpoint are of different histories."
        raise Refusal("history_differs", message, "If they should be of the same log, keep both as evidence.")
    if held.size not in roots:
        sizes = ", ".join(map(str, sorted({own.size, *(leaf.position for leaf in receipt.earlier)})))
        message = f"The receipt has no proof for a checkpoint of {held.size} events, only for those of {sizes}."
        hint = "Give one of those, or verify an export against this checkpoint and against the receipt's own."
        raise Refusal("unrelated_checkpoint", message, hint)


def _unproven(receipt: Receipt, witnessed: int | None) -> Iterator[str]:
    if withheld := [f"{event.type} of {event.stream}" for event in receipt.events if event.data is None]:
        yield f"These events tell of other cards, so what they say is only the signer's word: {', '.join(withheld)}."
    yield "The digests, and that no event or undo was left out, are only the signer's word."
    if witnessed is None:
        yield "With no checkpoint that was held elsewhere, the signer could have rewritten the history before signing."
    elif witnessed < len(receipt.events):
        yield f"The checkpoint is older than {len(receipt.events) - witnessed} of the events, and does not cover them."
