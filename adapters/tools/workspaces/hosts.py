"""Preparing and revalidating `allow_host`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field

from ....engine.core.arguments import Text
from ....engine.core.card_contents import Preview, Subject
from ....engine.core.hosts import is_public, parse_host
from ....engine.core.values import Figures
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Prepared, Probe
from ...config.settings import Settings
from ...workspaces.copy.workspace import Workspace
from .applying import WorkspaceArgs


class HostArgs(WorkspaceArgs):
    host: Annotated[Text, AfterValidator(lambda text: str(parse_host(text).as_asked))] = Field(
        description="NAME, for ports 80 and 443, or NAME:PORT."
    )
    name: Annotated[Text, AfterValidator(lambda text: parse_host(text).name)] | None = Field(
        None, description="The allowed name that leads to this address."
    )


class HostGrant(Work):
    kind = "host_grant"

    workspace: str
    host: str


def prepare_host(settings: Settings, args: HostArgs, context: Context) -> Prepared[HostGrant]:
    context.policy.check_read(folder := Workspace(settings, args.workspace).folder)
    program, address = context.history_of(args.workspace).program or "a program", parse_host(args.host).address
    warnings = ["Whatever runs in the workspace can send that host anything in the folder"]
    if address and not is_public(address):
        warnings.append("That is on this machine or a private network, where a service may trust whoever connects")
    preview = Preview(
        title=f"Let {program} reach {args.host}" + (f", the address of {args.name}" if args.name else ""),
        target=f"{args.host}, from workspace {args.workspace}",
        impact=f"for as long as this workspace of {folder} lasts",
        undoable=False,
        undo="what is sent cannot be taken back",
        risks=("network",),
        warnings=tuple(warnings),
        subjects=(Subject(name="The host", identity=args.host),),
    )
    return Prepared(args, preview, HostGrant(workspace=args.workspace, host=args.host))


@dataclass(frozen=True)
class HostProbe(Probe[HostGrant]):
    settings: Settings

    def revalidate(self, work: HostGrant, context: Context) -> Figures:
        context.policy.check_read(Workspace(self.settings, work.workspace).folder)
        return {}
