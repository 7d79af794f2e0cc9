"""The entry point: every way of ending becomes one message and the right exit status."""

import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import pairwise


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and os.environ.get("PYTHONUTF8") != "1":
        # A stored path must mean the same bytes in every locale, and Python fixes that choice as it starts.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Loading makes many objects and little garbage, and collecting that often would add a tenth to a short command.
    gc.set_threshold(100_000)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    try:
        sys.stdout.flush()
    except OSError:
        # Or Python reports the same broken output again, as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = status or 1
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    # Imported here, so that Ctrl-C while they load is quiet too.
    import typer

    from ...engine.core.errors import BadInput, Failure, SaysoError
    from . import output
    from .app import build_app

    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    is_json = bool({"--json", "--format=json"} & {*options}) or ("--format", "json") in pairwise(options)
    try:
        with output.only_json() if is_json and not {"-h", "--help"} & {*options} else nullcontext():
            app = build_app(arguments[0] if arguments else "")
            status = app(args=list(arguments) or ["--help"], prog_name="sayso", standalone_mode=False)
        sys.stdout.flush()
    except SaysoError as caught:
        error = caught
    except typer.Abort:
        return 130
    except typer.TyperException as caught:
        command = getattr(getattr(caught, "ctx", None), "command_path", "sayso")
        message = caught.format_message().replace("Value error, ", "")
        advice = "Put a value that has spaces in quotes. " if "unexpected extra argument" in message else ""
        error = BadInput("bad_usage", message, f"{advice}See: {command} --help")
    except BrokenPipeError:
        return 1
    except OSError as caught:
        is_full = caught.errno in (errno.ENOSPC, errno.EDQUOT)
        error = Failure(
            "disk_full" if is_full else "system_error",
            f"{caught.strerror or caught}{f': {caught.filename}' if caught.filename else ''}.",
            "Free some space and try again." if is_full else "To check this system: sayso doctor",
        )
    except Exception as caught:
        if os.environ.get("SAYSO_DEBUG"):
            raise
        error = Failure(
            "internal_error",
            f"Sayso hit a fault of its own ({type(caught).__name__}: {caught}).",
            "See what was recorded with: sayso activity. Set SAYSO_DEBUG=1 for a traceback to report.",
        ).redacted()
    else:
        return status if isinstance(status, int) else 0
    with suppress(OSError):
        if is_json:
            output.print_json({"cards": []}, error)
            sys.stdout.flush()
            return output.exit_status(error)
    # Also where the JSON could not be written.
    with suppress(OSError):
        output.print_error(error)
    return output.exit_status(error)
