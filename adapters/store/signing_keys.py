"""Ed25519 keys."""

import os
import secrets
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ...engine.core.errors import Failure
from ...engine.log.signing import KEY_PREFIX, Trust
from ...engine.ports.host import Clock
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


def trust_for(home: str, clock: Clock) -> Trust:
    key = home_key(home)
    return Trust(key, key, verify, SpentTokens(home, clock).spend)
