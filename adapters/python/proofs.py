"""The methods of `Sayso` that prove what the log holds."""

import os

from ...engine.api.operator import Operator
from ..app.proof_files import Expected, checkpoint_to_file, receipt_to_file, verify_file
from .asynchrony import async_form
from .errors import validated
from .values import Json, PathLike, plain


class Proofs:
    _operator: Operator

    @validated
    def verify(
        self, export: PathLike | None = None, *, checkpoint: PathLike | None = None, key: str | None = None
    ) -> Json:
        """Verify this store's log, or the export or receipt in a file. This raises at the first fault.

        The log must begin with the history in the file `checkpoint`. Without a `key`, the signer is unchecked.
        """
        expected = Expected.from_file(None if checkpoint is None else os.fspath(checkpoint), key)
        if export is None:
            return plain(self._operator.proofs.verify(*expected))
        return plain(verify_file(os.fspath(export), expected))

    @validated
    def checkpoint(self, output: PathLike | None = None) -> Json:
        """Sign the log as it stands, and publish that on the feed. `output` names a new file for the note."""
        proofs = self._operator.proofs
        return plain(proofs.checkpoint() if output is None else checkpoint_to_file(proofs, os.fspath(output)))

    @validated
    def receipt(self, card: str, output: PathLike | None = None) -> Json:
        """The signed receipt of the card with this id. `output` names a new file for it."""
        proofs = self._operator.proofs
        return plain(proofs.receipt(card) if output is None else receipt_to_file(proofs, card, os.fspath(output)))

    verify_async = async_form(verify)
    checkpoint_async = async_form(checkpoint)
    receipt_async = async_form(receipt)
