"""The CLI's JSON and errors, as HTTP."""

from collections.abc import Mapping

from fastapi import Response

from ...engine.core import lossless
from ...engine.core.errors import SaysoError
from ...engine.views.base import View, with_error
from .next_steps import step_on_a_page


def answer(
    payload: View | Mapping[str, object], error: SaysoError | None = None, status: int | None = None
) -> Response:
    body = with_error(payload.as_json() if isinstance(payload, View) else payload, error)
    if error:
        body["next_step"] |= step_on_a_page(error.next_step)._asdict()
    return document(body, status or (error.http_status if error else 200))


def document(contents: Mapping[str, object], status: int = 200) -> Response:
    return Response(lossless.printable(contents), status, media_type="application/json")
