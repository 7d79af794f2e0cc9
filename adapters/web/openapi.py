"""What FastAPI cannot work out for the OpenAPI description: the token, errors, and room for new keys."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, cast

from ...engine.views.base import View
from ...engine.views.cards import CardView

_DESCRIPTION = """Answers are the CLI's JSON, to which keys may be added.
An `agent` token reads and proposes, a `reviewer` also decides and runs, and an `auditor` only sees the log."""

Responses = dict[int | str, dict[str, Any]]


class Problem(View):
    code: str
    message: str
    hint: str


class NextStep(View):
    advice: str
    operation: str | None
    arguments: list[str]
    words: str  # This is the advice for a page, where `link` follows it as a link to `page`.
    link: str
    page: str | None


class Error(View):
    """If a request got part of the way, as a run can, this also has the keys of its usual answer."""

    cards: list[CardView] = []
    error: Problem
    next_step: NextStep


ERRORS: Responses = {"default": {"model": Error, "description": "A refusal or an error"}}


def json_document(description: str, *keys: str) -> Responses:
    """The answer of a route that gives JSON in a standard format, by the keys that it always has."""
    schema = {"type": "object", "required": list(keys)}
    return {200: {"description": description, "content": {"application/json": {"schema": schema}}}}


def described(generated: dict[str, Any]) -> dict[str, Any]:
    schema = deepcopy(generated)
    schema["info"]["description"], schema["security"] = _DESCRIPTION, [{"token": []}]
    components = schema["components"]
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    models = components["schemas"]
    operations = [operation for verbs in schema["paths"].values() for operation in verbs.values()]
    for operation in operations:
        # FastAPI gives a route's errors the media type of its answer, but an error is always JSON.
        error = operation["responses"]["default"]
        error["content"] = {"application/json": next(iter(error["content"].values()))}
    responses = [response for operation in operations for response in operation["responses"].values()]
    # A view refuses unknown fields, but a client that did so would break at the next release.
    for name in _models_within(responses, models):
        if models[name].get("additionalProperties") is False:
            del models[name]["additionalProperties"]
    return schema


def _models_named_in(part: object) -> Iterator[str]:
    if isinstance(part, dict):
        for key, value in cast("dict[str, object]", part).items():
            yield from [str(value).rpartition("/")[2]] if key == "$ref" else _models_named_in(value)
    elif isinstance(part, list):
        for item in cast("list[object]", part):
            yield from _models_named_in(item)


def _models_within(part: object, models: dict[str, Any]) -> set[str]:
    """The models that a part of the description names, those that they name, and so on."""
    found = set[str]()
    while new := set(_models_named_in(part)) - found:
        found, part = found | new, [models[name] for name in new]
    return found
