"""What this system's sandbox can do. Only trying it tells."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

from ...config.settings import Settings
from ...system.host import IS_LINUX
from . import mounts as walls


@dataclass(frozen=True)
class Support:
    confines: bool
    rehearses: bool
    detail: str
    hint: str = ""


def find_program(name: str) -> str | None:
    # The system's own first: a folder on PATH may be one that cards can write to.
    on_path = filter(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(["/usr/bin", "/bin", "/usr/local/bin", *on_path]))


def sandbox_support(settings: Settings) -> Support:
    if settings.sandbox == "off":
        return Support(False, False, "the sandbox setting is off", "To rehearse commands, unset SAYSO_SANDBOX.")
    if not IS_LINUX:
        return Support(False, False, "only Linux has a sandbox", "Read each command with care before approving it.")
    if not (bwrap := find_program("bwrap")):
        hint = "Install bubblewrap 0.11 or later. On Debian or Ubuntu: apt install bubblewrap"
        return Support(False, False, "bubblewrap is not installed", hint)
    return _try(bwrap)


@cache
def _try(bwrap: str) -> Support:
    def fault(*extra: str) -> str | None:
        command = [bwrap, *walls.ISOLATION, *walls.system(), "--proc", "/proc", *extra, find_program("true") or "true"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, env={}, check=False)
        return (done.stderr.strip() or f"exit status {done.returncode}") if done.returncode else None

    # Any folder with no mount inside it will do.
    if not (no_overlay := fault("--overlay-src", os.path.dirname(__file__), "--tmp-overlay", "/overlay")):
        return Support(True, True, "bubblewrap confines and rehearses commands")
    if no_sandbox := fault():
        hint = "It needs unprivileged user namespaces, which containers and some distributions switch off."
        return Support(False, False, f"bubblewrap cannot start ({no_sandbox})", hint)
    hint = "Rehearsing needs bubblewrap 0.11 and Linux 5.11, or later ones."
    return Support(True, False, f"bubblewrap cannot make an overlay ({no_overlay})", hint)
