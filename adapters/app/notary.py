"""What proof needs from the adapters. Each part is loaded when it is first used, because few commands use any."""

from ...engine.api.proofs import Notary
from ...engine.core.card import Card
from ...engine.log.signing import Signer
from ...engine.views.receipts import AppliedFile
from ..config.settings import Settings


def notary_for(settings: Settings) -> Notary:
    def signer() -> Signer:
        from ..store.signing_keys import own_key

        return own_key(settings)

    return Notary(signer, verify_signature, _applied_files)


def verify_signature(key: str, signature: str, message: bytes) -> bool:
    from ..store.signing_keys import verify

    return verify(key, signature, message)


def _applied_files(card: Card) -> list[AppliedFile] | None:
    from ..tools.applied_files import applied_files

    return applied_files(card)
