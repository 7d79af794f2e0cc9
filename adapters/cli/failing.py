"""Every way of failing becomes one message and the right exit status."""

import os
import sys
from contextlib import suppress

import typer

from ...engine.core.errors import BadInput, Failure, SaysoError, system_failure
from ...engine.core.next_step import suggest
from . import output


def report(caught: Exception, is_json: bool) -> int:
    if isinstance(caught, typer.Abort):
        return 130
    if isinstance(caught, BrokenPipeError):
        return 1
    error = _as_ours(caught)
    with suppress(OSError):
        if is_json:
            output.print_json({"cards": []}, error)
            sys.stdout.flush()
            return error.exit_status
    # The error is printed as text without `--json`, and also if writing the JSON failed.
    with suppress(OSError):
        output.print_error(error)
    return error.exit_status


def _as_ours(caught: Exception) -> SaysoError:
    if isinstance(caught, SaysoError):
        return caught
    if isinstance(caught, typer.TyperException):
        command = getattr(getattr(caught, "ctx", None), "command_path", "sayso")
        message = caught.format_message().replace("Value error, ", "")
        # Typer raises no particular class for extra arguments, so its message is the only way to tell.
        advice = "Put a value that has spaces in quotes. See" if "unexpected extra argument" in message else "See"
        return BadInput("bad_usage", message, suggest(advice, f"{command} --help".removeprefix("sayso ")))
    if isinstance(caught, OSError):
        return system_failure(caught)
    if os.environ.get("SAYSO_DEBUG"):
        raise caught
    return Failure(
        "internal_error",
        f"Sayso hit an internal error ({type(caught).__name__}: {caught}).",
        suggest("Set SAYSO_DEBUG=1 for a traceback to report. To see what was recorded", "activity"),
    ).redacted()
