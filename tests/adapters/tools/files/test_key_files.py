"""A file that is named like a private key is judged by its contents too."""

import io
import zipfile
from datetime import UTC, datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from support.sandbox import look, rehearses
from support.world import refused, tree


def zipped(name, contents):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, contents)
    return data.getvalue()


_key, _name, _day = Ed25519PrivateKey.generate(), x509.Name([]), datetime(2020, 1, 1, tzinfo=UTC)
_certificate = x509.CertificateBuilder(_name, _name, _key.public_key(), 1, _day, _day).sign(_key, None)
CERTIFICATE = _certificate.public_bytes(Encoding.PEM)
KEY, DER_KEY = (_key.private_bytes(each, PrivateFormat.PKCS8, NoEncryption()) for each in (Encoding.PEM, Encoding.DER))
HARMLESS = {
    "Speech.key": zipped("Index/Slide.iwa", b"slides"),
    "cert.pem": CERTIFICATE,
    "chain.pem": b"\xef\xbb\xbf" + 2 * CERTIFICATE.replace(b"\n", b"\r\n"),
    "der.pem": _certificate.public_bytes(Encoding.DER),
}
DENIED = {
    "server.key": KEY,
    "der.key": DER_KEY,
    "both.pem": CERTIFICATE + KEY,
    "trailing.pem": CERTIFICATE + b"hunter2",
    "mislabelled.pem": KEY.replace(b"PRIVATE KEY", b"CERTIFICATE"),
    "zipped.key": zipped("notes.txt", KEY),
    "named.key": zipped("id_rsa", DER_KEY),
    "master.key": b"0a9f" * 8,
    ".env": CERTIFICATE,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_one_that_is_known_to_hold_no_key_can_be_moved_trashed_and_brought_back(world, name):
    world.file(name).write_bytes(HARMLESS[name])
    before = tree(world.folder)
    cards = [world.do("move", paths=[name], to="sorted/"), world.do("trash", paths=[f"sorted/{name}"])]
    for card in reversed(cards):
        world.do("undo", card=card.id)
    assert tree(world.folder) == before


@pytest.mark.parametrize("name", DENIED)
def test_any_other_stays_denied(world, name):
    world.file(name).write_bytes(DENIED[name])
    with refused("denied"):
        world.read("read_file", path=name)
    with refused("denied"):
        world.propose("trash", paths=[name])


def test_a_certificate_that_gains_a_key_is_denied_from_then_on(world):
    (path := world.file("cert.pem")).write_bytes(CERTIFICATE)
    assert world.read("read_file", path=path)["text"] == CERTIFICATE.decode()
    path.write_bytes(CERTIFICATE + KEY)
    with refused("denied"):
        world.read("read_file", path=path)


@rehearses
def test_a_command_can_sort_them_and_still_cannot_read_a_key(world):
    for name, contents in (HARMLESS | {"server.key": KEY}).items():
        world.file(name).write_bytes(contents)
    assert look(world, "cat server.key")["exit_code"] != 0
    card = world.do("command", command="mkdir sorted; mv Speech.key *.pem sorted/")
    assert {*tree(world.folder / "sorted")} == {*HARMLESS}
    world.do("undo", card=card.id)
    assert {*tree(world.folder)} == {*HARMLESS, "server.key"}


@rehearses
def test_a_new_file_with_such_a_name_is_flagged_and_never_overwrites_a_real_one(world):
    command = "mkdir -p fixtures; echo made > fixtures/test.pem"
    card = world.do("command", command=command)
    assert card.warnings == (f"New, and named like a private key: {world.folder}/fixtures/test.pem",)
    world.do("undo", card=card.id)
    card = world.approved("command", command=command)
    (real := world.file("fixtures/test.pem")).write_bytes(KEY)
    assert world.run(card).error.code in ("denied", "file_changed")
    with refused("denied"):
        world.propose("command", command="rm -f fixtures/test.pem; " + command)
    assert real.read_bytes() == KEY
