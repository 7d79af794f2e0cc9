"""Finding out what bubblewrap can do on this system, which only trying it tells."""

import os
import subprocess
from functools import cache

from ...system.host import IS_LINUX
from ...system.programs import find_program
from ..interface import Support
from . import mounts


def bubblewrap_support() -> Support:
    if not IS_LINUX:
        return Support(False, False, "only Linux has a sandbox", "Read each command with care before approving it.")
    if not (bwrap := find_program("bwrap")):
        hint = "Install bubblewrap 0.11 or later. On Debian or Ubuntu: apt install bubblewrap"
        return Support(False, False, "bubblewrap is not installed", hint)
    return _try(bwrap)


@cache
def _try(bwrap: str) -> Support:
    def fault(*extra: str) -> str | None:
        command = [
            bwrap,
            *mounts.ISOLATION,
            *mounts.system(),
            "--proc",
            "/proc",
            *extra,
            find_program("true") or "true",
        ]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env={}, check=False)
        return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None

    # The trial overlay needs a folder with no mount inside it, and this package's own folder will do.
    if not (no_overlay := fault("--overlay-src", os.path.dirname(__file__), "--tmp-overlay", "/overlay")):
        return Support(True, True, "bubblewrap confines and rehearses commands")
    if no_sandbox := fault():
        hint = "It needs unprivileged user namespaces, which containers and some distributions switch off."
        return Support(False, False, f"bubblewrap cannot start ({no_sandbox})", hint)
    hint = "Rehearsing needs bubblewrap 0.11 and Linux 5.11, or later ones."
    return Support(True, False, f"bubblewrap cannot make an overlay ({no_overlay})", hint)
