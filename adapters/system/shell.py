"""The shell that runs a command's text: bash, or on Windows cmd, which every Windows has."""

import os
import re
import sys
from typing import Literal

from ...engine.core.errors import BadInput, Refusal
from .programs import find_program

SHELL: Literal["bash", "cmd"] = "cmd" if sys.platform == "win32" else "bash"

_MOST_CMD_CHARACTERS = 8_000  # cmd takes a line of 8,191, which has to hold its own path and options too.
# Programs on Windows cannot start, or cannot find each other, without these.
_WINDOWS_VARIABLES = (
    "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS USERNAME USERPROFILE "
    "HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PSMODULEPATH"
)
# Windows looks for a program in the current folder first, where a card may have left a `git.bat`.
NOT_FROM_THE_CURRENT_FOLDER = {"NoDefaultCurrentDirectoryInExePath": "1"}


def check_runnable(command: str, cwd: str) -> None:
    """Refuse a command that the shell would not run as its card shows it."""
    if SHELL != "cmd":
        return
    if re.search("[\r\n]", command.strip()) or len(command) > _MOST_CMD_CHARACTERS:
        message = f"cmd runs only one line, of up to {_MOST_CMD_CHARACTERS:,} characters."
        raise BadInput("bad_argument", message, "Join the lines with &&, or write them to a .cmd file and run that.")
    if cwd.startswith("\\\\"):
        message = f"{cwd} is on a network share, and cmd would run the command in the Windows folder instead."
        raise Refusal("unsupported", message, "Work in a folder on this machine.")


def bash_arguments(command: str) -> list[str]:
    if not (bash := find_program("bash")):
        raise Refusal("unsupported", "Commands are run by bash, which is not installed.", "Install bash.")
    return [bash, "-c", command]


def cmd_line(command: str) -> str:
    """`/d` skips the registry's AutoRun, and with `/s` cmd drops only the outer quotes."""
    cmd = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    return f'"{cmd}" /d /s /c "{command.strip()}"'


def system_variables(temporary: str) -> dict[str, str]:
    """What this system needs in a command's environment, beyond what every system does."""
    if sys.platform != "win32":
        return {}
    own = {"TEMP": temporary, "TMP": temporary, "PYTHONIOENCODING": "utf-8"}
    return windows_variables() | NOT_FROM_THE_CURRENT_FOLDER | own


def windows_variables() -> dict[str, str]:
    """Those of Windows' own variables that a command is given. None of them is a secret."""
    return {name: os.environ[name] for name in _WINDOWS_VARIABLES.split() if name in os.environ}
