"""Running the person's own git, with their settings and their logins, to talk to a remote."""

import os
import subprocess
from collections.abc import Sequence

from .program import git_for

# These would point git at another repository than the one that is meant.
_OF_A_REPOSITORY = ("DIR", "WORK_TREE", "INDEX_FILE", "OBJECT_DIRECTORY", "COMMON_DIR", "NAMESPACE")


def persons_variables() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name.removeprefix("GIT_") not in _OF_A_REPOSITORY or name[:4] != "GIT_"
    }


def run_as_the_person(top: str, arguments: Sequence[str], seconds: float = 60) -> subprocess.CompletedProcess[str]:
    """A git that has run out of time counts as one that failed."""
    command = [git_for(f"{top}/.git", {}), "-c", "core.fsmonitor=", *arguments]
    env = persons_variables() | {"GIT_NO_REPLACE_OBJECTS": "1", "LANGUAGE": "en"}
    try:
        return subprocess.run(
            command,
            cwd=top,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, -1, "", f"No answer came in {seconds:g} seconds.")
