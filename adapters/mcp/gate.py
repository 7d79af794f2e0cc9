"""`sayso mcp gate`. The model's side is handed a session; only the worker's thread forwards an action."""

import json
import os
import shlex
import sys
import threading
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from mcp import types

from ...engine.core import lossless
from ...engine.core.arguments import Arguments
from ...engine.core.errors import BadInput, SaysoError
from ...engine.core.record import digest_of
from ...engine.core.redaction import redact_arguments
from ...engine.core.wording import some
from ...engine.ports.tools import Action, Context, Reading, ReadTool
from ..app.wiring import Operator, forwarding_effect, open_operator
from ..app.worker import keep_working
from ..config.settings import Settings
from ..reports.json_views import Json
from ..tools.upstream.connection import Upstream
from ..tools.upstream.forwarding import ForwardedArgs, Forwarding
from .backends import Local
from .cards import WAIT_TOOL, Desk
from .stdio import serve_tools, unknown_tool

# A proposal needs a read first, and the user may have listed none.
_LOOK = types.Tool(
    name="list_gated_tools",
    description="Say which tools run at once, and which become cards. Like any read, it must come before a card.",
    input_schema={"type": "object", "properties": {}},
    annotations=types.ToolAnnotations(read_only_hint=True),
)
_INSTRUCTIONS = (
    "Sayso stands in front of this server. Its reads run at once. Any other tool does not run when you call it: it "
    "becomes a card that the person must approve and run. Read before you propose, then call wait_for_card."
)


class _Gate:
    def __init__(self, operator: Operator, forwarding: Forwarding, reads: Collection[str]) -> None:
        self._operator = operator
        self._forwarding = forwarding
        self._reads = reads
        self._known: set[str] = set()
        name = forwarding.name_of(_LOOK.name)
        operator.bench.catalogue.reads[name] = ReadTool(name, "", Arguments, self._look)

    def _look(self, args: Arguments, context: Context) -> Reading:
        names = sorted(self._known)
        reads, cards = ([name for name in names if (name in self._reads) == wanted] for wanted in (True, False))
        return Reading({"reads": [*reads], "cards": [*cards]}, "answered")

    def tools(self) -> list[types.Tool]:
        theirs = [
            tool for name, tool in self._forwarding.upstream.tools().items() if name not in (_LOOK.name, WAIT_TOOL.name)
        ]
        return [*map(self._adopt, theirs), _LOOK]

    def _adopt(self, tool: types.Tool) -> types.Tool:
        forwarding, catalogue, is_read = self._forwarding, self._operator.bench.catalogue, tool.name in self._reads
        name = forwarding.name_of(tool.name)
        if is_read:
            catalogue.reads[name] = ReadTool(name, "", ForwardedArgs, partial(forwarding.read, tool.name))
        else:
            self._operator.effects[name] = forwarding_effect(forwarding.upstream)
            prepare = partial(forwarding.prepare, tool.name)
            catalogue.actions[name] = Action(name, "", ForwardedArgs, prepare, forwarding, owner=forwarding.owner)
        self._known.add(tool.name)
        # With no output schema: a card does not fit it, and a redacted result may not.
        return types.Tool(
            name=tool.name,
            description=(tool.description or "") + ("" if is_read else " (It only proposes a card.)"),
            input_schema=tool.input_schema,
            annotations=types.ToolAnnotations(read_only_hint=is_read),
        )

    def call(self, desk: Desk, tool: str, args: dict[str, Any]) -> Json | types.CallToolResult:
        name = self._forwarding.name_of(tool)
        if tool == _LOOK.name:
            return desk.backend.read(name, {}, None)
        if tool not in self._known:
            raise unknown_tool(tool)
        if tool not in self._reads:
            return desk.propose(name, {"arguments": args})
        return types.CallToolResult.model_validate(
            json.loads(lossless.dumps(desk.backend.read(name, {"arguments": args}, None)))
        )


def serve_gate(settings: Settings, name: str, command: Sequence[str], reads: Collection[str], seconds: float) -> None:
    # The same name with another command, or in another folder, is another server.
    place = f"{shlex.join(redact_arguments(command))}, in {os.getcwd()}"
    owner = f"the MCP gate {name} ({digest_of(ascii([command, os.getcwd()]))[:8]})"
    with open_operator(settings.model_copy(update={"modules": ()})) as operator, Upstream(command, seconds) as upstream:
        gate, session = (
            _Gate(operator, Forwarding(name, owner, place, upstream), reads),
            operator.session(f"agent:{name}"),
        )
        offered = [tool.name for tool in gate.tools()]
        if unknown := [each for each in reads if each not in offered]:
            raise BadInput(
                "bad_argument", f"--read: {name} has no tool {unknown[0]!r}.", f"It has: {some(offered, 100)}"
            )
        desk, stop = Desk(Local(session), settings.public_url), threading.Event()
        worker = threading.Thread(target=_work, args=[operator, stop])
        worker.start()
        try:
            instructions = f"{_INSTRUCTIONS}\n\n{upstream.instructions()}".strip()
            serve_tools(f"sayso-{name}", instructions, desk, gate.tools, partial(gate.call, desk))
        finally:
            stop.set()
            worker.join()
            session.end_turn()


def _work(operator: Operator, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            keep_working(operator, stop.is_set)
        except SaysoError as error:
            print(f"sayso: {error}", file=sys.stderr)
            stop.wait(5)
