"""Wording how two versions of an action's code differ. Each is a JSON pair of its sources and its version."""

from difflib import unified_diff

from . import lossless
from .redaction import redact
from .shrinking import shortened

_MOST_LINES, _LONGEST_LINE = 12, 200


def change_in_code(old: str | None, new: str | None) -> str:
    """The lines that differ, as a sentence to follow another. It is empty if either version is not on record."""
    if old is None or new is None:
        return ""
    before, after = _lines(old), _lines(new)
    changed = [line for line in [*unified_diff(before, after, n=0)][2:] if line[0] in "+-"]
    shown = [f"{line[0]} {shortened(line[1:].strip(), _LONGEST_LINE)}" for line in changed[:_MOST_LINES]]
    rest = [f"and {len(changed) - _MOST_LINES:,} more lines"] if changed[_MOST_LINES:] else []
    return f" In its code: {' | '.join([*shown, *rest]) or 'a secret'}"


def _lines(code: str) -> list[str]:
    sources, version = lossless.loads(code)
    return [*redact("\n".join(filter(None, sources))).splitlines(), f"version {version}"]
