"""What FastAPI cannot work out for the OpenAPI description: the token, and the shape of an error."""

from copy import deepcopy
from typing import Any

from ...engine.core.next_step import NextStep
from ...engine.views.base import View
from ...engine.views.cards import CardView

_DESCRIPTION = """Answers are the CLI's JSON, to which keys may be added.
An `agent` token reads and proposes, a `reviewer` also decides and runs, and an `auditor` only sees the log."""


class Problem(View):
    code: str
    message: str
    hint: str


class Error(View):
    cards: list[CardView]
    error: Problem
    next_step: NextStep


ERRORS: dict[int | str, dict[str, Any]] = {"default": {"model": Error, "description": "A refusal or an error"}}


def described(generated: dict[str, Any]) -> dict[str, Any]:
    schema = deepcopy(generated)
    schema["info"]["description"], schema["security"] = _DESCRIPTION, [{"token": []}]
    schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return schema
