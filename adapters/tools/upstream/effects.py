"""Sending an approved call to another MCP server. With no answer, the error leaves the card `unknown`."""

from typing import cast

from ....engine.core.card_contents import FinalStatus, Outcome
from ....engine.core.values import JsonObject
from ....engine.ports.tools import Context
from ..functions.effects import with_result
from .connection import Upstream, json_of, text_of


def forward(work: JsonObject, context: Context, upstream: Upstream) -> tuple[FinalStatus, Outcome]:
    result = upstream.call(str(work["tool"]), cast("JsonObject", work["arguments"]))
    status = "failed" if result.is_error else "done"
    outcome = Outcome(code="done", message=f"{work['tool']} answered.")
    if result.is_error:
        outcome = Outcome(
            code="failed", message=f"{work['tool']} reported an error.", hint="See its output on the card."
        )
    return status, with_result(outcome, json_of(result), text_of(result))
