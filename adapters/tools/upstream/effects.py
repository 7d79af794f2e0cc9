"""Sending an approved call to another MCP server. If no answer comes, the exception leaves the card `unknown`."""

from ....engine.core.card_contents import Ending, Outcome
from ....engine.ports.tools import Context
from ..functions.effects import with_result
from .connection import Upstream, json_of, text_of
from .forwarding import UpstreamCall


def forward(upstream: Upstream, work: UpstreamCall, context: Context) -> Ending:
    result = upstream.call(work.tool, work.arguments)
    status = "failed" if result.is_error else "done"
    outcome = Outcome(code="done", message=f"{work.tool} answered.")
    if result.is_error:
        outcome = Outcome(code="failed", message=f"{work.tool} reported an error.", hint="See its output on the card.")
    return status, with_result(outcome, json_of(result), text_of(result))
