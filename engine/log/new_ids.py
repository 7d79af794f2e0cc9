"""Drawing new ids at random."""

import secrets
from collections.abc import Callable

from ..core.ids import ID_ALPHABET, ID_LENGTH


def random_id(letter: str) -> str:
    number, base = secrets.randbits(64), len(ID_ALPHABET)
    return letter + "".join([ID_ALPHABET[number // base**place % base] for place in range(ID_LENGTH - 1)])


def new_id(letter: str, is_taken: Callable[[str], object]) -> str:
    while is_taken(candidate := random_id(letter)):
        pass
    return candidate
