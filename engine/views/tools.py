"""The reads and actions that are on offer, and what a read returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer

from ..core.arguments import Arguments, Target
from ..core.card_contents import Finding
from ..core.values import JsonObject
from .base import NotInJson, View


class ToolView(View):
    name: str
    kind: Literal["read", "action"]
    summary: str
    arguments: Annotated[
        type[Arguments], PlainSerializer(lambda model: model.model_json_schema(), return_type=dict[str, Any])
    ]
    is_custom: NotInJson[bool]  # The tool is not built in: it is a user's function, or another server's tool.
    sees_plan: NotInJson[bool]


class OfferedTool(View):
    """A tool as another process knows it, with a JSON Schema of its arguments."""

    name: str
    kind: Literal["read", "action"]
    summary: str
    arguments: dict[str, Any]
    service: NotInJson[str]


class Tools(View):
    tools: list[ToolView]
    allowed: tuple[str, ...]


@dataclass(frozen=True)
class Reading:
    result: JsonObject
    summary: str
    targets: Sequence[Target] = ()  # After this read, an agent may propose these targets.
    findings: Sequence[Finding] = ()
    bytes: int = 0  # This counts the bytes of file contents that were read.
    position: int = 0  # Once the read is on record, this is the position of its event.
