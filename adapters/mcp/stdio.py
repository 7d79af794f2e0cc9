"""Serving a set of tools over standard input and output, with the official SDK."""

import asyncio
import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from ...engine.api.agent import Cancellation
from ...engine.core import lossless
from ...engine.core.arguments import tool_name
from ...engine.core.errors import BadInput, SaysoError, system_failure
from ...engine.views.base import error_json, with_error
from .backends import Json
from .cards import WAIT_TOOL, CardTools

Call = Callable[[str, dict[str, Any], Cancellation], Json | types.CallToolResult]


def unknown_tool(name: str) -> BadInput:
    return BadInput("unknown_tool", f"There is no tool named {name[:100]!r}.", "List the tools again.")


def _redacted(error: SaysoError | OSError) -> SaysoError:
    return (system_failure(error) if isinstance(error, OSError) else error).redacted()


def _error_for_a_model(error: SaysoError) -> Json:
    """A model has no shell here, so its next step is a tool to call or something to ask of the person."""
    step, hint = error.next_step, error.hint
    if step.operation:
        group, _, tool = step.operation.partition(" ")
        is_tool = tool and group in ("read", "plan")
        call = " ".join([f"call {tool_name(tool)}", *step.arguments])
        hint = f"{step.advice}: {call if is_tool else f'ask the person to run `{step.command}`'}"
    return with_error({"cards": []}, error) | {"error": error_json(error) | {"hint": hint}}


def _result(answer: Json | types.CallToolResult, *, is_error: bool = False) -> types.CallToolResult:
    if isinstance(answer, types.CallToolResult):
        return answer
    text = lossless.escape(json.dumps(answer, ensure_ascii=False, separators=(",", ":")))
    return types.CallToolResult(
        content=[types.TextContent(text=text)], structured_content=json.loads(text), is_error=is_error
    )


def serve_tools(
    name: str,
    instructions: str,
    cards: CardTools,
    tools: Callable[[], list[types.Tool]],
    call: Call,
    attachments: Callable[[str], list[types.ContentBlock]] = lambda card: [],
) -> None:
    """Serve tools until the client closes the connection. `attachments` gives a finished card's images and the like."""

    async def wait(given: Json) -> types.CallToolResult:
        result = _result(answer := await cards.wait(given))
        if (card := answer["cards"][0])["outcome"]:
            result.content += await asyncio.to_thread(attachments, card["id"])
        return result

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        try:
            return types.ListToolsResult(tools=[*await asyncio.to_thread(tools), WAIT_TOOL])
        except (SaysoError, OSError) as error:
            raise MCPError(code=types.INTERNAL_ERROR, message=str(_redacted(error))) from error

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        given, cancellation = params.arguments or {}, Cancellation()
        try:
            if params.name == WAIT_TOOL.name:
                return await wait(given)
            return _result(await asyncio.to_thread(call, params.name, given, cancellation))
        except asyncio.CancelledError:
            # The client has cancelled the call or hung up. That ends only this task, so the thread must be told.
            cancellation.set()
            raise
        except (SaysoError, OSError) as error:
            return _result(_error_for_a_model(_redacted(error)), is_error=True)

    server = Server(
        name, version=version("sayso"), instructions=instructions, on_list_tools=list_tools, on_call_tool=call_tool
    )

    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    try:
        asyncio.run(run())
    except* ConnectionError:
        # A client may hang up without reading its answers, as when it tires of waiting for the server to start.
        pass
