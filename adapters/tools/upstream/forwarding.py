"""Another server's tools as reads and actions of ours."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for
from mcp import MCPError, types
from pydantic import BeforeValidator, Field
from referencing import Registry

from ....engine.core import lossless
from ....engine.core.arguments import Arguments, check_text
from ....engine.core.card_contents import Preview, Subject
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_CONTENT_CHARACTERS
from ....engine.core.record import digest_of
from ....engine.core.redaction import MARKER
from ....engine.core.values import Figures, JsonObject
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Prepared, Probe
from ....engine.views.tools import Reading
from ...config import documents
from ..functions.preparing import arguments_passage
from .connection import Upstream, json_of, text_of


def _from_text(value: Any) -> Any:
    return documents.parse_json(value, "arguments") if isinstance(value, str) else value


class ForwardedArgs(Arguments):
    arguments: Annotated[JsonObject, BeforeValidator(_from_text)] = Field(description="The tool's own arguments.")

    def withheld(self) -> tuple[str, ...]:
        return ("arguments",)


class UpstreamCall(Work):
    kind = "upstream_call"

    tool: str
    arguments: JsonObject
    # This is the fingerprint of the tool's description and schemas. Pydantic reserves the name that it is stored under.
    fingerprint: str = Field(alias="schema")


def fingerprint(tool: types.Tool) -> str:
    return digest_of(lossless.dumps([tool.name, tool.description, tool.input_schema, tool.output_schema]))


@dataclass(frozen=True)
class Forwarding(Probe[UpstreamCall]):
    gate: str
    owner: str
    place: str  # This describes the server in words, for the card.
    upstream: Upstream

    def name_of(self, tool: str) -> str:
        """A tool's name in the log. Sayso's names ignore case and dashes, so a digest keeps two similar names apart."""
        plain = re.sub(r"[^a-z0-9_]", "_", tool.lower())[:50]
        return f"{self.gate}.{plain}" + ("" if plain == tool else f".{digest_of(ascii(tool))[:6]}")

    def read(self, tool: str, args: ForwardedArgs, context: Context) -> Reading:
        try:
            result = self.upstream.call(tool, args.arguments)
        except MCPError as error:
            raise self.upstream.refusal(error) from error
        if result.is_error:
            raise Refusal("upstream_error", text_of(result)[:4_000], "That is the other server's answer.")
        return Reading(json_of(result), "answered", bytes=len(text_of(result)))

    def prepare(self, name: str, args: ForwardedArgs, context: Context) -> Prepared[UpstreamCall]:
        tool, text = self._current(name), lossless.canonical(args.arguments)
        if MARKER in check_text("arguments", text, MAX_CONTENT_CHARACTERS):
            message = f"That would send {MARKER}, probably in place of a secret that was hidden from you."
            raise Refusal("redacted_content", message, "Leave that part out.")
        _validate(tool, args.arguments)
        preview = Preview(
            title=f"Call {name} on {self.gate}",
            target=f"{self.gate}: {name}",
            impact="not measured: it is another server's tool",
            steps=(f"Sent to: {self.place}",),
            undoable=False,
            undo="cannot be undone",
            risks=("unconfined",),
            subjects=(Subject(name=f"The tool {name}", identity=fingerprint(tool)),),
            passages=(arguments_passage(args.arguments),),
        )
        return Prepared(
            args, preview, UpstreamCall(tool=name, arguments=args.arguments, schema=fingerprint(tool)), self.owner
        )

    def _current(self, name: str) -> types.Tool:
        if (tool := self.upstream.tools().get(name)) is None:
            raise Refusal("tool_changed", f"{self.gate} no longer has the tool {name}.", "List its tools again.")
        return tool

    def revalidate(self, work: UpstreamCall, context: Context) -> Figures:
        if fingerprint(self._current(work.tool)) != work.fingerprint:
            raise Refusal("tool_changed", f"The tool {work.tool} has changed since the card was prepared.", "")
        return {}


def _validate(tool: types.Tool, arguments: JsonObject) -> None:
    try:
        # The registry is empty so that a `$ref` in the other server's schema cannot make Sayso fetch anything.
        kind: Any = validator_for(tool.input_schema, Draft202012Validator)
        fault: Any = next(kind(tool.input_schema, registry=Registry[Any]()).iter_errors(arguments), None)
    except Exception as error:
        message = f"The schema of {tool.name} cannot be used ({type(error).__name__})."
        raise Refusal("upstream_error", message, "Tell that server's makers.") from error
    if fault:
        raise BadInput("bad_argument", f"{tool.name}: {fault.message[:500]}.", "Follow the tool's schema.")
