"""Taking the digests of files, as jobs for `side_by_side`. Each of its processes imports this, so it imports little."""

import os

from ....engine.core.errors import Refusal
from ...system.bulk_copy import copy_with_mode_and_time
from ...system.files import Stamp, open_plain
from .repository import hash_file


def digest_of_file(path: str, tree: str) -> str | None:
    with open_plain(tree + path) as file:
        try:
            return hash_file(file, os.fstat(file.fileno()).st_size)
        except Refusal:
            return None


def copy_and_digest(path: str, trees: str) -> tuple[Stamp, Stamp, str | None]:
    """Copy a file from one tree to another, given with a NUL between them. The digest is that of the copy."""
    source, _, destination = trees.partition("\0")
    return *copy_with_mode_and_time(source + path, destination + path), digest_of_file(path, destination)
