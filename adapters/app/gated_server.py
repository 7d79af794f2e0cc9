"""Adding another MCP server's tools to the catalogue, for `sayso mcp gate`."""

import os
import shlex
from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from functools import partial

from mcp import types

from ...engine.api.operator import Operator
from ...engine.core.arguments import Arguments
from ...engine.core.record import digest_of
from ...engine.core.redaction import redact_arguments
from ...engine.ports.tools import Action, Catalogue, Context, Handler, ReadTool
from ...engine.views.tools import Reading
from ..config.settings import Settings
from ..tools.upstream.connection import Upstream
from ..tools.upstream.forwarding import ForwardedArgs, Forwarding, UpstreamCall
from .catalogue import build_catalogue, effect_named
from .wiring import open_operator

# Every gate offers this read, because an agent must read before it proposes and the user may have listed no reads.
LIST_TOOL = "list_gated_tools"


class GatedServer:
    def __init__(self, catalogue: Catalogue, forwarding: Forwarding, reads: Collection[str]) -> None:
        self.name_of = forwarding.name_of
        self.instructions = forwarding.upstream.instructions
        self.known: set[str] = set()  # These are the other server's names for the tools that are in the catalogue.
        self._catalogue, self._forwarding, self._reads = catalogue, forwarding, reads
        catalogue.add(ReadTool(forwarding.name_of(LIST_TOOL), "", Arguments, self._list))

    def _list(self, args: Arguments, context: Context) -> Reading:
        reads, cards = (
            [name for name in sorted(self.known) if (name in self._reads) == wanted] for wanted in (True, False)
        )
        return Reading({"reads": [*reads], "cards": [*cards]}, "answered")

    def adopt_tools(self, reserved: Collection[str]) -> list[types.Tool]:
        """Put the other server's tools, as they are now, in the catalogue. Those with reserved names are left out."""
        forwarding = self._forwarding
        handler = Handler(UpstreamCall, forwarding, effect_named("tools.upstream.effects:forward", forwarding.upstream))
        tools = [tool for name, tool in forwarding.upstream.tools().items() if name not in reserved]
        for tool in tools:
            name, prepare = forwarding.name_of(tool.name), partial(forwarding.prepare, tool.name)
            self._catalogue.add(
                ReadTool(name, "", ForwardedArgs, partial(forwarding.read, tool.name))
                if tool.name in self._reads
                else Action(name, "", ForwardedArgs, prepare, handler, owner=forwarding.owner)
            )
            self.known.add(tool.name)
        return tools


@contextmanager
def open_gated_server(
    settings: Settings, name: str, command: Sequence[str], reads: Collection[str], seconds: float
) -> Generator[tuple[Operator, GatedServer]]:
    place = f"{shlex.join(redact_arguments(command))}, in {os.getcwd()}"
    # The same name with another command, or in another folder, is another server and so another owner.
    owner = f"the MCP gate {name} ({digest_of(ascii([command, os.getcwd()]))[:8]})"
    catalogue = build_catalogue(settings)
    with open_operator(settings, catalogue=catalogue) as operator, Upstream(command, seconds) as upstream:
        yield operator, GatedServer(catalogue, Forwarding(name, owner, place, upstream), reads)
