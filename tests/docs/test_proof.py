"""The script that verifies a receipt with nothing of Sayso's."""

import json
import runpy
import sys

import pytest
from cryptography.exceptions import InvalidSignature

from support.documents import examples
from support.proofs import LONG_TEXT, STRANGER, key_of, mutations, saved, signed_again

[SCRIPT] = examples("reference/receipts.md", "python")
FAILS = (InvalidSignature, SystemExit, ValueError, TypeError, KeyError, IndexError)


def test_it_accepts_a_receipt_and_no_altered_one(world, cli, capsys, monkeypatch):
    def run(document, key):
        monkeypatch.setattr(sys, "argv", ["verify.py", str(saved(world.root / "receipt", document)), key.key])
        runpy.run_path(str(script))

    (script := world.root / "verify.py").write_text(SCRIPT)
    card = world.do("write_file", path="café\udce9", content=LONG_TEXT)
    receipt, key = json.loads(cli("audit", "receipt", card.id).out), key_of(world)
    for name in [name for name in sys.modules if name.partition(".")[0] == "sayso"]:
        monkeypatch.setitem(sys.modules, name, None)
    run(receipt, key)
    assert capsys.readouterr().out.splitlines() == receipt["summary"]
    altered = [(each, key) for _, each in mutations(receipt)]
    for document, signer in (*altered, (receipt, STRANGER), (signed_again(receipt, STRANGER), STRANGER)):
        with pytest.raises(FAILS):
            run(document, signer)
    first, *rest = receipt["events"]
    for lie in ({"actor": "user:other"}, {"proof": first["proof"][::-1]}):
        with pytest.raises(SystemExit):
            run(signed_again(receipt | {"events": [first | lie, *rest]}, key), key)
