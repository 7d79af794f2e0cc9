"""An action's form, from its arguments."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

from ....engine.core.wording import visible
from ....engine.views.tools import ToolView

# In a built-in action, the arguments with these names are paths.
_PATHS = ("path", "paths", "cwd", "to", "exclude", "include", "folder", "repository")
_MOST_ROWS = 100


@dataclass(frozen=True)
class FormField:
    name: str
    help: str
    kind: Literal["line", "text", "crlf", "list", "flag", "json", "pairs"]
    value: str
    required: bool
    is_path: bool = False
    pairs: list[Any] = field(default_factory=list[Any])


def _is_plain(text: object, *allowed: str) -> bool:
    """Whether a browser would show this text as it is, and send it back unchanged."""
    return isinstance(text, str) and visible(rest := text.translate(dict.fromkeys(map(ord, allowed), " "))) == rest


def fields_of(action: ToolView | None, values: Mapping[str, Any], reason: str) -> list[FormField]:
    schema: dict[str, Any] = action.arguments.model_json_schema() if action else {}
    described: dict[str, Any] = schema.get("properties") or {name: {} for name in values}
    fields = (
        _field(name, each, values.get(name, each.get("default")), name in schema.get("required", ()))
        for name, each in described.items()
    )
    has_paths = action is not None and not action.is_custom
    why = _field("reason", {"type": "string", "description": "Why, in your own words."}, reason, False)
    return [*(replace(each, is_path=has_paths and each.name in _PATHS) for each in fields), why]


def _field(name: str, schema: dict[str, Any], value: Any, required: bool) -> FormField:
    kind = next((option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"), schema)
    # For an action of another program there is no schema, so the value gives the type.
    wanted, about = kind.get("type", "string" if isinstance(value, str) else None), schema.get("description", "")
    if wanted == "boolean":
        return FormField(name, about, "flag", "on" if value else "", False)
    items = cast("list[Any]", value or [])
    if wanted == "array" and kind.get("items", {}).get("type") == "string" and all(_is_plain(each) for each in items):
        return FormField(name, f"{about} One to a line.", "list", "\n".join(items), required)
    is_of_pairs = name == "pairs" and kind.get("items", {}).get("maxItems") == 2 and len(items) <= _MOST_ROWS
    if is_of_pairs and all(_is_plain(each) for pair in items for each in pair):
        return FormField(name, about, "pairs", "", required, pairs=items)
    text = "" if value is None else str(value)
    if wanted == "string" and 0 < text.count("\r\n") == text.count("\n") and _is_plain(text.replace("\r\n", " "), "\t"):
        return FormField(name, f"{about} Its lines keep their CRLF endings.", "crlf", text, required)
    if wanted in ("string", "integer", "number") and _is_plain(text, "\n", "\t"):
        is_long = "\n" in text or name in ("command", "content", "old", "new")
        return FormField(name, about, "text" if is_long else "line", text, required)
    return FormField(name, f"{about} As JSON.", "json", "" if value is None else json.dumps(value), required)
