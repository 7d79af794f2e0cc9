"""The copy of the log's head, in a file beside the database."""

import json
import os

from ...engine.core.errors import Failure
from ...engine.core.record import Head
from ..disk import sync_folder

# Always the same length, within one sector, and written in place: whole after a crash, and no new space needed.
_LENGTH = 128


class HeadFile:
    def __init__(self, path: str) -> None:
        self.path = path

    def read(self) -> Head | None:
        try:
            with open(self.path, "rb") as file:
                head = Head(**json.loads(file.read(_LENGTH)))
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return head if type(head.position) is int and head.position >= 0 else None

    def write(self, head: Head, *, durable: bool) -> None:
        text = json.dumps({"position": head.position, "hash": head.hash}).ljust(_LENGTH - 1) + "\n"
        try:
            is_new = not os.path.exists(self.path)
            with open(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(text.encode())
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            if is_new:
                sync_folder(os.path.dirname(self.path))
        except OSError as error:
            raise Failure(
                "disk_error",
                f"Cannot write {self.path} ({error.strerror}).",
                "Free some space there or fix its permissions, then check with: sayso doctor",
            ) from error
