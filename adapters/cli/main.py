"""The entry point. It imports little, so that the help and completion are quick."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import pairwise

from ..system.terminal import prepare_process


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8" and os.environ.get("PYTHONUTF8") != "1":
        # A stored path must mean the same bytes in every locale. Python chooses its encoding at start-up, so restart it
        # in UTF-8 mode.
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    prepare_process()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Importing, and listing a large install, make many objects and little garbage. Collecting would only slow them.
    gc.set_threshold(700_000)
    try:
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    except SystemExit as leaving:
        # Typer leaves this way when a pipe is broken, which must not skip the care below.
        status = leaving.code
    try:
        sys.stdout.flush()
    except OSError:
        # Standard output is broken. Point it at the null device, or Python would report the error again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = status or 1
    gc.freeze()
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    # Modules are imported here and not at the top, so that Ctrl-C while they load gives no traceback either.
    from .app import build_app, command_named_in, own_words

    options = own_words(arguments)
    is_json = bool({"--json", "--format=json"} & {*options}) or ("--format", "json") in pairwise(options)
    try:
        with _only_json() if is_json and not {"-h", "--help"} & {*options} else nullcontext():
            app = build_app(command_named_in(arguments))
            status = app(args=list(arguments) or ["--help"], prog_name="sayso", standalone_mode=False)
        sys.stdout.flush()
    except Exception as caught:
        from .failing import report

        return report(caught, is_json)
    return status if isinstance(status, int) else 0


def _only_json() -> AbstractContextManager[None]:
    from .output import only_json

    return only_json()
