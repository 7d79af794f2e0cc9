"""An action's form, from its arguments."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, cast

from ....engine.core.arguments import Arguments
from ....engine.core.wording import visible


@dataclass(frozen=True)
class FormField:
    name: str
    help: str
    kind: Literal["line", "text", "list", "flag", "json"]
    value: str
    required: bool


def _is_plain(text: object, *allowed: str) -> bool:
    """Whether a browser would show this text as it is, and send it back unchanged."""
    return isinstance(text, str) and visible(rest := text.translate(dict.fromkeys(map(ord, allowed), " "))) == rest


def fields_of(arguments: type[Arguments] | None, values: Mapping[str, Any]) -> list[FormField]:
    schema: dict[str, Any] = arguments.model_json_schema() if arguments else {}
    described: dict[str, Any] = schema.get("properties") or {name: {} for name in values}
    return [
        _field(name, each, values.get(name, each.get("default")), name in schema.get("required", ()))
        for name, each in described.items()
    ]


def _field(name: str, schema: dict[str, Any], value: Any, required: bool) -> FormField:
    kind = next((option for option in schema.get("anyOf", [schema]) if option.get("type") != "null"), schema)
    wanted, about = kind.get("type"), schema.get("description", "")
    if wanted == "boolean":
        return FormField(name, about, "flag", "on" if value else "", False)
    items = cast("list[Any]", value or [])
    if wanted == "array" and kind.get("items", {}).get("type") == "string" and all(_is_plain(each) for each in items):
        return FormField(name, f"{about} One to a line.", "list", "\n".join(items), required)
    text = "" if value is None else str(value)
    if wanted in ("string", "integer", "number") and _is_plain(text, "\n", "\t"):
        is_long = "\n" in text or name in ("command", "content", "old", "new")
        return FormField(name, about, "text" if is_long else "line", text, required)
    return FormField(name, f"{about} As JSON.", "json", "" if value is None else json.dumps(value), required)
