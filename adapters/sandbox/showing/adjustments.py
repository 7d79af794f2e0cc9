"""The few settings that must differ inside a sandbox, so that tools behave as they do outside."""

import os
import shlex
from collections.abc import Collection, Iterator, Mapping

from ...system.places import home
from ...system.users import group_id, user_id, user_name
from .places import in_home
from .tool_settings import read_small


def adjustments(copies: Mapping[str, bytes], path: str, commands: Collection[str], pnpm_store: str) -> dict[str, bytes]:
    """The files to show in place of the real ones, or of the copies that have been made of them."""

    def contents(file: str) -> bytes | None:
        return copies[file] if file in copies else read_small(file)

    additions = {
        # A login shell starts PATH afresh, and then counts on the person's own start-up files, which are not shown.
        "/etc/profile": f"export PATH={shlex.quote(path)}",
        # Chromium's own sandbox needs a user namespace, and Sayso's allows none.
        "/etc/chromium.d/default-flags": 'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"',
    }
    found = {file: old + os.fsencode(f"\n{line}\n") for file, line in additions.items() if (old := contents(file))}
    if "pnpm" in commands:
        file = in_home(".config/pnpm/rc")
        found[file] = copies.get(file, b"") + os.fsencode(f"\nstore-dir={pnpm_store}\n")
    return found | {"/etc/passwd": os.fsencode("".join(_accounts()))}


def _accounts() -> Iterator[str]:
    """Java takes the home folder from the password file, which may not even list a user of a company's directory."""
    own = str(user_id())
    yield f"{user_name()}:x:{own}:{group_id()}::{home()}:{os.environ.get('SHELL', '/bin/sh')}\n"
    lines = os.fsdecode(read_small("/etc/passwd") or b"").splitlines(keepends=True)
    yield from (line for line in lines if line.split(":")[2:3] != [own])
