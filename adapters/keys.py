"""Ed25519 keys, and this host's own memory of the tokens that it has spent."""

import os
import re
import secrets
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from filelock import FileLock

from ..engine.core.errors import BadInput, Failure
from ..engine.core.token import SECOND, Token
from ..engine.ports import Clock
from ..engine.signing import Trust
from .disk import sync_folder, write_privately

_PREFIX = "ed25519:"


class Key:
    def __init__(self, seed: bytes) -> None:
        self._private = Ed25519PrivateKey.from_private_bytes(seed)
        self.key = _PREFIX + self._private.public_key().public_bytes_raw().hex()

    def sign(self, message: bytes) -> str:
        return self._private.sign(message).hex()


def home_key(home: str) -> Key:
    """It signs for this host, and for the person whose state folder this is."""
    path = os.path.join(home, "signing-key")
    with FileLock(os.path.join(home, "locks", "key"), mode=0o600):
        if not os.path.exists(path):
            write_privately(path, secrets.token_hex(32).encode())
        with open(path) as file, suppress(ValueError):
            return Key(bytes.fromhex(file.read()))
    raise Failure("store_corrupt", f"{path} is damaged.", "Restore it from a backup, or move it aside for a new key.")


def token_key(token: str) -> Key:
    """A server can sign for a token's holder only while they are presenting it."""
    return Key(sha256(f"signing key {token}".encode()).digest())


def checked_key(text: str) -> str:
    if not re.fullmatch(f"{_PREFIX}[0-9a-f]{{64}}", key := text.strip().lower()):
        raise BadInput("bad_argument", "That is not a public key.", "Its owner gets it from: sayso key")
    return key


@lru_cache(maxsize=4_096)
def verify(key: str, signature: str, message: bytes) -> bool:
    try:
        public = Ed25519PublicKey.from_public_bytes(bytes.fromhex(key.removeprefix(_PREFIX)))
        public.verify(bytes.fromhex(signature), message)
    except (InvalidSignature, ValueError):
        return False
    return True


class SpentTokens:
    def __init__(self, home: str, clock: Clock) -> None:
        self._folder = os.path.join(home, "spent")
        self._clock = clock
        self._next_sweep = 0

    def spend(self, card: str, token: Token) -> bool:
        if not os.path.isdir(self._folder):
            os.makedirs(self._folder, mode=0o700, exist_ok=True)
            sync_folder(os.path.dirname(self._folder))
        self._forget_the_dead()
        try:
            name = f"{card}.{token.expires_at_uptime}.{token.boot}"
            os.close(os.open(os.path.join(self._folder, name), os.O_CREAT | os.O_EXCL, 0o600))
        except FileExistsError:
            return False
        sync_folder(self._folder)
        # Or a claim that was held up could follow a sweep that had just forgotten this token.
        return self._clock().uptime < token.expires_at_uptime + 3_600 * SECOND

    def _forget_the_dead(self) -> None:
        """By the clock that neither the database nor anyone else can set."""
        if (now := self._clock()).uptime < self._next_sweep:
            return
        self._next_sweep = now.uptime + 600 * SECOND
        for name in os.listdir(self._folder):
            with suppress(ValueError, FileNotFoundError):
                _, deadline, boot = name.split(".", 2)
                if boot != now.boot or int(deadline) + 3_600 * SECOND < now.uptime:
                    os.unlink(os.path.join(self._folder, name))


def trust_for(home: str, clock: Clock) -> Trust:
    key = home_key(home)
    return Trust(key, key, verify, SpentTokens(home, clock).spend)
