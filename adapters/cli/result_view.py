"""Showing any read's result: single values as lines, lists of records as tables."""

from contextlib import suppress
from datetime import datetime

from pydantic import JsonValue

from ...engine.core.shrinking import path_ends_in_name
from ...engine.core.values import JsonObject
from ...engine.core.wording import figure, figure_label, to_microseconds
from .output import local_time, say, table

# Columns of free text go last, where their length pushes no other column aside.
_LAST = ("name", "path", "paths", "subject", "note", "why", "evidence", "text", "command")


def _cell(name: str, value: JsonValue) -> str:
    if isinstance(value, list):
        return ", ".join(map(str, value)) or "none"
    if isinstance(value, str) and name.endswith("_at"):
        # A user's own read may put anything here: a place, or a date that has no time zone to convert it from.
        with suppress(ValueError, OverflowError, OSError):
            if (moment := datetime.fromisoformat(value)).tzinfo:
                return local_time(to_microseconds(moment))
    return figure(name, value)


def _label(name: str) -> str:
    return figure_label(name.removesuffix("_at"))


def show_result(result: JsonObject) -> None:
    tables: dict[str, list[JsonObject]] = {}
    for name, value in result.items():
        if isinstance(value, list) and (records := [each for each in value if isinstance(each, dict)]):
            tables[name] = records
        elif name == "omitted" and value:
            say((f"{value} more are not shown. To see them, raise --limit.", "yellow"))
        elif name in ("text", "output"):
            for line in str(value).removesuffix("\n").split("\n") if value else ():
                say(line.removesuffix("\r").expandtabs(4), margin="│ ")
        elif name not in ("omitted", "rehearsal") and not (name == "next_offset" and value is None):
            say((f"{_label(name)}: ", "dim"), _cell(name, value))
    for name, records in tables.items():
        present = dict.fromkeys(column for record in records for column in record)
        located = [record for record in records if "path" in record]
        # The names say as much as the paths only if they all start from one folder.
        folders = {str(each["path"]).removesuffix(str(each.get("name"))) for each in located}
        if all(map(path_ends_in_name, located)) and len(folders) < 2:
            present.pop("path", None)
        columns = [column for column in present if column not in _LAST] + [each for each in _LAST if each in present]
        say()
        say((_label(name).capitalize(), "bold"))
        rows = [[_cell(column, record[column]) if column in record else "" for column in columns] for record in records]
        table([_label(column) for column in columns], rows)
