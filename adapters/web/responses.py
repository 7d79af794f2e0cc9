"""The CLI's JSON and errors, as HTTP."""

from collections.abc import Mapping

from fastapi import Response

from ...engine.core import lossless
from ...engine.core.errors import BadInput, Refusal, SaysoError
from ..reports.json_views import error_json

_STATUSES = {
    "unauthorized": 401,
    "forbidden": 403,
    "unknown_id": 404,
    "unknown_read": 404,
    "unknown_route": 404,
    "too_large": 413,
    "rate_limited": 429,
    "store_busy": 503,
}


def status_of(error: SaysoError) -> int:
    return _STATUSES.get(error.code, 409 if isinstance(error, Refusal) else 400 if isinstance(error, BadInput) else 500)


def answer(payload: Mapping[str, object], error: SaysoError | None = None, status: int | None = None) -> Response:
    body = lossless.printable({**payload, "error": error_json(error)} if error else payload)
    return Response(body, status or (status_of(error) if error else 200), media_type="application/json")
