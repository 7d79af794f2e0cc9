"""Times and filters as people write them, in the CLI and in a URL alike."""

import os
import re
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from ...engine.core.arguments import check_text, tool_name
from ...engine.core.errors import BadInput
from ...engine.core.wording import to_microseconds
from ...engine.views.history import OUTCOMES, ActivityFilter, ClockTime, Point, QueueFilter, Scope

LAST_POSITION = 2**62
_DAYS_AGO = {"tomorrow": -1, "today": 0, "yesterday": 1}
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def parse_time(option: str, text: str | None, zone: tzinfo | None = None) -> int | None:
    """An ISO date or time, `today`, `yesterday`, or an age such as `2h`. The zone is this machine's, unless given."""
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+) ?([smhdw])", text.strip()):
            return to_microseconds(datetime.now(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])}))
        days = _DAYS_AGO.get(text.strip().lower())
        written = text.strip() if days is None else str(datetime.now(UTC).astimezone(zone).date() - timedelta(days))
        moment = datetime.fromisoformat(written)
        return to_microseconds(moment.replace(tzinfo=moment.tzinfo or zone).astimezone())
    except (ValueError, OverflowError):
        hint = "Give a date (2026-01-31), a time (2026-01-31T14:00), an age (30m, 2h, 7d), today or yesterday."
        raise BadInput("bad_argument", f"{option}: {text!r} is not a time.", hint) from None


def parse_seconds(option: str, text: str | None) -> int | None:
    """A length of time such as `12h` or `90d`."""
    if text is None:
        return None
    if not (length := re.fullmatch(r"([0-9]{1,8}) ?([smhdw])", text.strip().lower())):
        raise BadInput(
            "bad_argument", f"{option}: {text[:100]!r} is not a length of time.", "Give one like 12h or 90d."
        )
    return int(timedelta(**{_UNITS[length[2]]: int(length[1])}).total_seconds())


def queue_filter(action: str | None, status: str | None, proposed_by: str | None) -> QueueFilter:
    action, status, proposed_by = (
        check_text("filter", each or "").strip() or None for each in (action, status, proposed_by)
    )
    return QueueFilter(action and tool_name(action), status, proposed_by)


def parse_point(option: str, text: str | int, zone: tzinfo | None = None) -> Point:
    """A position in the log, or a time."""
    if re.fullmatch(r"\s*\+?[0-9]{1,19}\s*", str(text)) and int(text) <= LAST_POSITION:
        return int(text)
    return ClockTime(parse_time(option, str(text), zone) or 0)


def _between(since: str | None, until: str | None, zone: tzinfo | None) -> tuple[int | None, int | None]:
    # Until today means to the end of today.
    until = {"today": "tomorrow", "yesterday": "today"}.get((until or "").strip().lower(), until)
    return parse_time("since", since, zone), parse_time("until", until, zone)


def export_scope(plan: str | None, since: str | None, until: str | None, zone: tzinfo | None = None) -> Scope:
    return Scope(plan, *_between(since, until, zone))


def activity_filter(
    newest: int,
    *,
    action: str | None = None,
    outcome: str | None = None,
    path: str | None = None,
    since: str | None = None,
    until: str | None = None,
    zone: tzinfo | None = None,
    in_any_folder: bool = False,
    **as_given: Any,
) -> ActivityFilter:
    """`in_any_folder` is for a caller that has no current folder for a bare name to be in."""
    if outcome is not None and outcome not in OUTCOMES:
        raise BadInput("bad_argument", f"There is no outcome {outcome!r}.", f"Use one of: {', '.join(OUTCOMES)}.")
    first, last = _between(since, until, zone)
    # A space at either end is more often a slip than part of the name, so both readings count.
    readings = () if path is None else dict.fromkeys((path, path.strip() or path))
    paths = tuple(dict.fromkeys(spelling for each in readings for spelling in _spellings(each)))
    name = path.strip() if path and in_any_folder and not re.search(r"[/\\]|^\s*(?:~|\.\.?\s*$)", path) else None
    return ActivityFilter(
        newest,
        action and action.replace("-", "_"),
        outcome=outcome,
        paths=paths,
        name=name or None,
        since=first,
        until=last,
        **as_given,
    )


def _spellings(path: str) -> tuple[str, ...]:
    """Cards hold resolved paths. A link may have changed since, or be what a card moved, so it counts as well."""
    if not check_text("path", path) or "\0" in path:
        raise BadInput("bad_argument", f"{path!r} is not a path.", "Give a file or a folder, such as ~/Downloads.")
    folder, name = os.path.split(absolute := os.path.abspath(os.path.expanduser(path)))
    return tuple(dict.fromkeys((absolute, os.path.join(os.path.realpath(folder), name), os.path.realpath(absolute))))
