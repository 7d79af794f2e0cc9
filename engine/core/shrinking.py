"""Making a result small enough for a model. The text always says what was left out."""

import json
from typing import Any, cast

from . import lossless
from .values import JsonObject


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


def payload(result: JsonObject, budget: int, items: int = 256) -> str:
    characters = budget
    while len(text := compact_json(_shrink(result, items, characters))) > budget and (items > 1 or characters > 80):
        items, characters = max(1, items * 2 // 3), max(80, characters * 4 // 5)
    return text


def compact_json(value: object) -> str:
    return lossless.escape(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _shrink(value: Any, items: int, characters: int, name: str = "") -> Any:
    if isinstance(value, dict):
        fields = cast("dict[str, Any]", value)
        return {
            key: _shrink(item, items, characters, key)
            for key, item in fields.items()
            if item is not None and not (key == "name" and "path" in fields)
        }
    if isinstance(value, list):
        every = cast("list[Any]", value)
        rest = [f"({len(every) - items} more not shown)"] if len(every) > items else []
        return [_shrink(item, items, characters, name) for item in every[:items]] + rest
    if isinstance(value, str) and name.endswith("_at"):
        return value[:10]
    if isinstance(value, str) and name == "output":
        return shortened(value, characters)
    # Only free text is shortened. A shortened path would name a different file.
    if isinstance(value, str) and name in ("text", "command", "evidence"):
        most = min(characters, 200) if name == "command" else characters
        return value if len(value) <= most else f"{value[:most]}… ({len(value) - most} more characters not shown)"
    return value
