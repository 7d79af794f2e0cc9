"""`sayso mcp gate`. The model can only read and propose, and a worker thread forwards the cards that a person runs."""

import sys
import threading
from collections.abc import Collection, Sequence
from functools import partial

from mcp import types

from ...engine.api.agent import Cancellation
from ...engine.api.operator import Operator
from ...engine.core.errors import BadInput, SaysoError
from ...engine.core.wording import some
from ..app.gated_server import LIST_TOOL, GatedServer, open_gated_server
from ..app.worker import keep_working
from ..config.settings import Settings
from .backends import Json, Local
from .cards import ONLY_PROPOSES, WAIT_TOOL, CardTools
from .forwarded import attachments, restored
from .stdio import serve_tools, unknown_tool

_INSTRUCTIONS = (
    "Sayso stands in front of this server. Its reads run at once. Any other tool does not run when you call it: it "
    "becomes a card that the person must approve and run. Read before you propose, then call wait_for_card."
)


_LIST = types.Tool(
    name=LIST_TOOL,
    description="Say which tools run at once, and which become cards. Like any read, it must come before a card.",
    input_schema={"type": "object", "properties": {}},
    annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
)


def _hints_of_read(tool: types.Tool) -> types.ToolAnnotations:
    is_closed = tool.annotations is not None and tool.annotations.open_world_hint is False
    return types.ToolAnnotations(read_only_hint=True, open_world_hint=not is_closed)


def _offered(server: GatedServer, reads: Collection[str]) -> list[types.Tool]:
    # The output schemas are left out, because a card does not fit them and a redacted result may not.
    theirs = [
        types.Tool(
            name=tool.name,
            description=(tool.description or "") + ("" if tool.name in reads else " (It only proposes a card.)"),
            input_schema=tool.input_schema,
            annotations=_hints_of_read(tool) if tool.name in reads else ONLY_PROPOSES,
        )
        for tool in server.adopt_tools(reserved=(LIST_TOOL, WAIT_TOOL.name))
    ]
    return [*theirs, _LIST]


def _call(
    server: GatedServer, reads: Collection[str], cards: CardTools, tool: str, args: Json, cancellation: Cancellation
) -> Json | types.CallToolResult:
    name = server.name_of(tool)
    if tool == LIST_TOOL:
        return cards.backend.read(name, {}, None, cancellation)
    if tool not in server.known:
        raise unknown_tool(tool)
    if tool not in reads:
        return cards.propose(name, {"arguments": args}, cancellation)
    cancellation.check()
    # What has been sent to the other server must be logged, so from here on the client cannot cancel the read.
    result = cards.backend.read(name, {"arguments": args}, None, Cancellation())
    return restored(result)


def _attachments(gate: str, cards: CardTools, card_id: str) -> list[types.ContentBlock]:
    card = cards.backend.card(card_id)
    # `sayso mcp` can have run under the same name, and its cards' results are not MCP content.
    is_forwarded = card["action"].startswith(f"{gate}.")
    return attachments(result) if is_forwarded and card["outcome"] and (result := card["outcome"]["result"]) else []


def serve_gate(settings: Settings, name: str, command: Sequence[str], reads: Collection[str], seconds: float) -> None:
    with open_gated_server(settings, name, command, reads, seconds) as (operator, server):
        offered = [tool.name for tool in _offered(server, reads)]
        if unknown := [each for each in reads if each not in offered]:
            message = f"--read: {name} has no tool {unknown[0]!r}."
            raise BadInput("bad_argument", message, f"It has: {some(offered, 100)}")
        session, stop = operator.session(f"agent:{name}"), threading.Event()
        cards, worker = (
            CardTools(Local(session), settings.public_url),
            threading.Thread(target=_work, args=[operator, stop]),
        )
        worker.start()
        try:
            instructions = f"{_INSTRUCTIONS}\n\n{server.instructions()}".strip()
            tools, call = partial(_offered, server, reads), partial(_call, server, reads, cards)
            serve_tools(f"sayso-{name}", instructions, cards, tools, call, partial(_attachments, name, cards))
        finally:
            stop.set()
            worker.join()
            session.end_turn()


def _work(operator: Operator, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            keep_working(operator, stop.is_set)
        except (SaysoError, OSError) as error:
            print(f"sayso: {error}", file=sys.stderr)
            stop.wait(5)
