"""Making a change to a folder survive a power cut."""

import os
from contextlib import suppress


def sync_folder(path: str) -> None:
    # Windows and some network file systems cannot, and give no other way.
    with suppress(OSError):
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
