"""Proof that the log is what it was."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field

from ....engine.views.proofs import LogVerification, NewCheckpoint, ReceiptVerification
from ....engine.views.receipts import Receipt
from ...app.proof_files import Expected, receipt_text, verify_document
from ...app.wiring import open_proofs
from ..callers import LogReader, Person
from ..responses import answer
from .inputs import RequestBody

router = APIRouter(tags=["The log"])


class Expectation(RequestBody):
    checkpoint: str | None = Field(None, description="A checkpoint's note, or its event's line from the feed.")
    key: str | None = Field(None, description="The signer's public key. Without one, the signer is unchecked.")


class ReceiptToVerify(Expectation):
    receipt: dict[str, Any]


@router.post("/audit/verify", response_model=LogVerification)
def verify(caller: LogReader, body: Expectation | None = None) -> Response:
    """Verify the whole log. Given no checkpoint or key, also check that the projections agree with it."""
    expected = Expected.from_text(body.checkpoint, body.key) if body else Expected()
    if not any(expected):
        return answer(caller.site.verify(replays=True))
    # A caller's wrong checkpoint is no fault of the log's, so this result is not the one that the pages show.
    with open_proofs(caller.site.settings) as proofs:
        return answer(proofs.verify(*expected))


@router.post("/audit/checkpoint", response_model=NewCheckpoint)
def create_checkpoint(caller: Person) -> Response:
    """Sign the log as it stands with this server's key, and publish that on the feed."""
    with open_proofs(caller.site.settings, caller.credential.actor) as proofs:
        return answer(proofs.checkpoint())


@router.get("/cards/{card}/receipt", response_model=Receipt)
def get_receipt(caller: LogReader, card: str) -> Response:
    """One card's signed receipt. An auditor's has no digests of files."""
    with open_proofs(caller.site.settings, shows_secrets=caller.credential.role == "reviewer") as proofs:
        receipt = proofs.receipt(card)
    headers = {"Content-Disposition": f'attachment; filename="sayso-receipt-{receipt.card.id}.json"'}
    return Response(receipt_text(receipt), media_type="application/json", headers=headers)


@router.post("/audit/verify-receipt", response_model=ReceiptVerification)
def verify_receipt(caller: LogReader, body: ReceiptToVerify) -> Response:
    """Verify a receipt from any log."""
    return answer(verify_document(body.receipt, Expected.from_text(body.checkpoint, body.key)))
