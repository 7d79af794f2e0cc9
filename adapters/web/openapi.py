"""What FastAPI cannot work out for the OpenAPI description: the token, and the shape of answers."""

from copy import deepcopy
from typing import Any

_DESCRIPTION = """Answers are the CLI's JSON, to which keys may be added.
An `agent` token reads and proposes, a `reviewer` also decides and runs, and an `auditor` only sees the log."""
_TEXT = {"type": "string"}


def _object(**properties: object) -> dict[str, Any]:
    return {"type": "object", "properties": properties}


def _list(items: object) -> dict[str, Any]:
    return {"type": "array", "items": items}


def _answer(description: str, name: str) -> dict[str, Any]:
    return {
        "description": description,
        "content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}},
    }


_OUTCOME = _object(code=_TEXT, message=_TEXT, before=_object(), after=_object()) | {"type": ["object", "null"]}
_CARD = _object(
    **dict.fromkeys(
        ("id", "plan", "action", "status", "title", "target", "impact", "proposed_by", "expires_at"), _TEXT
    ),
    args=_object(),
    risks=_list(_TEXT),
    changes=_list(_object(path=_TEXT, kind={"enum": ["added", "modified", "deleted"]})),
    outcome=_OUTCOME,
)
_SCHEMAS = {
    "Cards": _object(cards=_list(_CARD), plan={"type": ["string", "null"]}, result=_object()),
    "Error": _object(cards=_list(_CARD), error=_object(code=_TEXT, message=_TEXT, hint=_TEXT)),
}


def described(generated: dict[str, Any]) -> dict[str, Any]:
    schema = deepcopy(generated)
    schema["info"]["description"], schema["security"] = _DESCRIPTION, [{"token": []}]
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    ours = {name: each for name, each in schema["components"]["schemas"].items() if "ValidationError" not in name}
    schema["components"]["schemas"] = ours | _SCHEMAS
    for path, verbs in schema["paths"].items():
        for operation in verbs.values():
            has_cards = path.split("/")[3] in ("cards", "plans", "reads") and operation["operationId"] != "list_plans"
            done = _answer("Done", "Cards") if has_cards else operation["responses"]["200"]
            operation["responses"] = {"200": done, "default": _answer("A refusal or an error", "Error")}
    return schema
