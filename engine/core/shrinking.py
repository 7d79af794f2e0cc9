"""Making a result small enough for a model. The text always says what was left out."""

import json
import os
import re
import sys
from typing import Any, cast

from . import lossless
from .values import JsonObject

_SHORTEST_TABLE = 5
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)")


def within_budget(tool: str, arguments: JsonObject, budget: int) -> JsonObject:
    """Limit `read_file` to what fits the model's budget, so that the offset it reports for reading on is right."""
    asked, most = arguments.get("length", budget), budget * 2 // 3
    if tool == "read_file" and isinstance(asked, int) and asked > most:
        return arguments | {"length": most}
    return arguments


def shortened(output: str, most: int) -> str:
    """Shorten a command's output, keeping mostly its end, where a build or a test run says how it went."""
    if len(output) <= most:
        return output
    return f"{output[: most // 4]}… ({len(output) - most} characters not shown) …{output[-(most - most // 4) :]}"


def payload(result: JsonObject, budget: int, items: int = 256, *, may_tabulate: bool = False) -> str:
    """Tables hold about twice as much as records do, but they suit only a model, since they change the JSON's shape."""
    characters, tabulates = budget, False
    while True:
        shrunk = _shrink(_counting_cuts(result, items), items, characters)
        text = compact_json(_as_tables(shrunk) if tabulates else shrunk)
        if len(text) <= budget or (items == 1 and characters <= 80):
            return text
        if tabulates == may_tabulate:
            items, characters = max(1, items * 7 // 8), max(80, characters * 9 // 10)
        tabulates = may_tabulate


def whole_payloads(result: JsonObject) -> tuple[str, str]:
    """Both forms that a payload can take when nothing is left out."""
    whole = _shrink(result, sys.maxsize, sys.maxsize)
    return compact_json(whole), compact_json(_as_tables(whole))


def _counting_cuts(result: JsonObject, items: int) -> JsonObject:
    """A listing whose own figures allow for its being cut to so many items."""
    cut = max((len(value) for value in result.values() if isinstance(value, list)), default=0) - items
    omitted, total = result.get("omitted"), result.get("total")
    if cut <= 0 or not isinstance(omitted, int) or not isinstance(total, int):
        return result
    if "next_offset" not in result:
        return result | {"omitted": omitted + cut}
    end = result["next_offset"]
    return result | {"omitted": omitted + cut, "next_offset": (end if isinstance(end, int) else total) - cut}


def _as_tables(result: dict[str, Any]) -> dict[str, Any]:
    """Give each long list of records as rows under one line of names, with paths relative to the result's own."""
    tables, folder = dict(result), f"{result.get('path')}{os.sep}"
    for name, value in result.items():
        items = cast("list[Any]", value) if isinstance(value, list) else []
        records = [cast("dict[str, Any]", each) for each in items if isinstance(each, dict)]
        if len(records) < _SHORTEST_TABLE or len(records) < len(items) - 1:
            continue
        columns = list(dict.fromkeys(column for record in records for column in record))
        if all(str(record.get("path")).startswith(folder) for record in records):
            records = [record | {"path": record["path"].removeprefix(folder)} for record in records]
            tables["paths_are_relative_to"] = folder
        rows = [[record.get(column) for column in columns] for record in records]
        tables[name] = {"columns": columns, "rows": rows + [each for each in items if not isinstance(each, dict)]}
    return tables


def compact_json(value: object) -> str:
    return lossless.escape(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def path_ends_in_name(record: JsonObject) -> bool:
    """Whether a record's `name` only repeats its `path`. In a user's own read, the two may be unrelated."""
    path = record.get("path")
    return isinstance(path, str) and os.path.basename(path) == record.get("name")


def _shrink(value: Any, items: int, characters: int, name: str = "") -> Any:
    if isinstance(value, dict):
        fields = cast("dict[str, Any]", value)
        return {
            key: _shrink(item, items, characters, key)
            for key, item in fields.items()
            if item is not None and not (key == "name" and path_ends_in_name(fields))
        }
    if isinstance(value, list):
        every = cast("list[Any]", value)
        rest = [f"({len(every) - items} more not shown)"] if len(every) > items else []
        return [_shrink(item, items, characters, name) for item in every[:items]] + rest
    if isinstance(value, str) and name.endswith("_at") and _TIMESTAMP.fullmatch(value):
        return value[:10]
    if isinstance(value, str) and name == "output":
        return shortened(value, characters)
    # Only free text is shortened. A shortened path would name a different file.
    if isinstance(value, str) and name in ("text", "command", "evidence"):
        most = min(characters, 200) if name == "command" else characters
        return value if len(value) <= most else f"{value[:most]}… ({len(value) - most} more characters not shown)"
    return value
