"""Validators that settings and tools' arguments share."""

from pathlib import PurePath
from typing import Any


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | PurePath) else value


def not_a_flag(value: Any) -> Any:
    # Python would take true for the number 1, and nobody who writes true means PID 1.
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value
