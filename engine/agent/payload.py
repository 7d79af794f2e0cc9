"""Making a read's result small enough for a model. Whatever is left out is said to be."""

import json
from typing import Any, cast

from ..core import lossless
from ..core.values import JsonObject


def payload(result: JsonObject, budget: int) -> str:
    items, characters = 256, budget
    while len(text := _dumps(_shrink(result, items, characters))) > budget and (items > 1 or characters > 80):
        items, characters = max(1, items * 2 // 3), max(80, characters * 4 // 5)
    return text


def _dumps(value: object) -> str:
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
    # Never a path: half of one names something else.
    if isinstance(value, str) and name in ("text", "command", "evidence"):
        most = min(characters, 200) if name == "command" else characters
        return value if len(value) <= most else f"{value[:most]}… ({len(value) - most} more characters not shown)"
    return value
