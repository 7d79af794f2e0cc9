"""Ed25519 keys."""

import os
import secrets
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ...engine.core.errors import BadInput, Failure
from ...engine.core.next_step import suggest
from ...engine.log.signing import KEY_PREFIX, Trust
from ...engine.ports.host import Clock
from ..config import documents
from ..config.settings import Settings
from ..system.locks import locked
from ..system.syncing import write_privately
from .spent_tokens import SpentTokens


class Key:
    def __init__(self, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = KEY_PREFIX + self._private.public_key().public_bytes_raw().hex()

    def sign(self, message: bytes) -> str:
        return self._private.sign(message).hex()


def home_key(home: str) -> Key:
    """The key in a state folder, made on first use. It signs both for the host and for the folder's owner."""
    path = os.path.join(home, "signing-key")
    with locked(os.path.join(home, "locks", "key")):
        if not os.path.exists(path):
            write_privately(path, secrets.token_hex(32).encode())
        with open(path) as file, suppress(ValueError):
            return Key(bytes.fromhex(file.read()))
    raise Failure("store_corrupt", f"{path} is damaged.", "Restore it from a backup, or move it aside for a new key.")


def own_key(settings: Settings) -> Key:
    return _key_in(settings.key_file) if settings.key_file else home_key(settings.home)


def _key_in(path: str) -> Key:
    """The key that `new_key` made, or a copy of a state folder's own."""
    text = documents.read_path(path).strip()
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if "PRIVATE KEY" not in text:
            return Key(bytes.fromhex(text))
        if isinstance(private := serialization.load_pem_private_key(text.encode(), None), Ed25519PrivateKey):
            return Key(private.private_bytes_raw())
    message = f"key_file: {path} is not a private Ed25519 key without a passphrase."
    raise BadInput("bad_setting", message, suggest("To make one", "key", "--new", "FILE"))


def new_key() -> tuple[str, str]:
    """A private key as PEM, in which form redaction knows it for a secret, and its public key."""
    private = Ed25519PrivateKey.generate()
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return private.private_bytes(*form).decode(), Key(private.private_bytes_raw()).key


def token_key(token: str) -> Key:
    """A key derived from an access token, so that a server can sign for its holder only during their request."""
    return Key(sha256(f"signing key {token}".encode()).digest())


@lru_cache(maxsize=4_096)
def verify(key: str, signature: str, message: bytes) -> bool:
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.removeprefix(KEY_PREFIX)))
        public.verify(bytes.fromhex(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


def trust_for(settings: Settings, clock: Clock) -> Trust:
    key = own_key(settings)
    return Trust(key, key, verify, SpentTokens(settings.home, clock).spend)
