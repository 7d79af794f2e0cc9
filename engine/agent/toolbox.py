"""The tools as a model sees them: terse, since a small model pays for every word."""

from collections.abc import Iterable, Sequence
from typing import Any

from ..core.errors import BadInput
from ..ports.model import ToolSpec
from ..ports.tools import tool_name
from ..propose.turns import Tool
from . import strict_json


class Toolbox:
    def __init__(self, tools: Iterable[Tool], only: Sequence[str] = ()) -> None:
        available = {tool.name: tool for tool in tools}
        wanted = [tool_name(name) for name in only]
        if unknown := [name for name in wanted if name not in available]:
            raise BadInput("bad_argument", f"There is no tool named {unknown[0]!r}.", f"Use: {', '.join(available)}.")
        self.tools = {name: tool for name, tool in available.items() if not wanted or name in wanted}
        if all(tool.is_action for tool in self.tools.values()):
            raise BadInput("bad_argument", "An agent must read before it can propose.", "Give it a read tool too.")
        self.specs = {name: _spec(tool) for name, tool in self.tools.items()}

    def coerce(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Change a value's type where the schema leaves one reading of it. Never its meaning."""
        if name not in self.specs:
            return arguments
        schema = self.specs[name].parameters
        optional = schema["properties"].keys() - set(schema["required"])
        return {
            key: _as_type(value, schema["properties"].get(key, {}).get("type"))
            for key, value in arguments.items()
            if not (key in optional and value in (None, ""))
        }


def _spec(tool: Tool) -> ToolSpec:
    schema = tool.arguments.model_json_schema()
    # Of a user's own tool, nothing is known to be safe to leave out.
    properties: dict[str, Any] = dict(schema["properties"]) if tool.is_custom else {}
    for name, field in () if tool.is_custom else schema["properties"].items():
        if name == "limit":  # what a model is sent has its own bound
            continue
        kind = next(option for option in field.get("anyOf", [field]) if option.get("type") != "null")
        properties[name] = {key: kind[key] for key in ("type", "items") if key in kind}
        if name not in ("path", "paths", "pid", "port"):
            properties[name]["description"] = field["description"]
    if tool.is_action:
        properties["reason"] = {"type": "string"}
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return ToolSpec(tool.name, tool.summary, parameters | {key: schema[key] for key in ("$defs",) if key in schema})


def _as_type(value: Any, kind: str | None) -> Any:
    if not isinstance(value, str) or kind in (None, "string"):
        return value
    parsed = strict_json.parse(value)
    if type(parsed) is {"integer": int, "boolean": bool, "array": list}.get(kind):
        return parsed
    return [value] if kind == "array" else value
