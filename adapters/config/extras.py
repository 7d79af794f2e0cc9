"""Saying how to install an optional part."""

import shlex
import sys

from ...engine.core.errors import BadInput


def missing_extra(what: str, extra: str) -> BadInput:
    hint = f"In your clone of Sayso, run: {shlex.quote(sys.executable)} -m pip install '.[{extra}]'"
    return BadInput("missing_extra", f"{what} needs libraries that are not installed.", hint)
