"""Sayso's state folder."""

import os
import re

from ...engine.core.errors import Failure
from ..system.syncing import make_folders
from ..system.users import is_open_to_others, is_ours

_OUR_FILES = re.compile(
    r"sayso\.db.*|(?:head.*|tokens|links|logins|webhooks|cursors|notified)\.json|config\.toml|signing-key|host-name|spent|locks"
    r"|snapshots\.git|kept|rehearsals|workspaces|agents"
)


def make_home(home: str) -> None:
    try:
        make_folders(home, 0o700)
        status = os.stat(home)
        if not is_ours(status):
            hint = "Run Sayso as that user, or set SAYSO_HOME to a folder of your own."
            raise Failure("store_unwritable", f"Sayso's state folder {home} belongs to another user.", hint)
        # The folder is made private only if it holds nothing but Sayso's files. Those files are private in any case.
        if is_open_to_others(status) and all(map(_OUR_FILES.fullmatch, os.listdir(home))):
            os.chmod(home, 0o700)
        os.makedirs(os.path.join(home, "locks"), mode=0o700, exist_ok=True)
    except OSError as error:
        message = f"Cannot use {home} as Sayso's state folder ({error.strerror})."
        hint = "Set SAYSO_HOME to a folder that you can write to, on a disk with free space."
        raise Failure("store_unwritable", message, hint) from error
