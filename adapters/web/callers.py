"""Who is calling, and which facade their role gives a route."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from ...engine.api.agent import Session
from ...engine.api.observer import Observer
from ...engine.api.operator import Operator
from ...engine.api.service import Service
from ..app.access_tokens import Credential, Role, for_reviewer, require_role
from .admission import bearer
from .site import Site


@dataclass(frozen=True)
class Caller:
    site: Site
    credential: Credential

    @property
    def observer(self) -> Observer:
        """The log, with cards worded for this caller."""
        return self.site.operator.acting_as(self.credential.actor)

    @property
    def viewer(self) -> Operator:
        """For pages that show cards and their diffs. Only a reviewer sees the secrets in them."""
        operator = self.site.operator.acting_as(self.credential.actor)
        return operator if self.credential.role == "reviewer" else operator.without_secrets()


def _admit(request: Request, *roles: Role) -> Caller:
    credential: Credential = request.state.credential
    require_role(credential, *roles)
    return Caller(request.app.state.site, credential)


def _with_role(*roles: Role) -> Callable[[Request], Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        return _admit(request, *roles)

    return caller


async def _reviewer(request: Request) -> Operator:
    caller = _admit(request, "reviewer")
    return for_reviewer(caller.site.operator, caller.credential, bearer(request))


async def _runner(request: Request) -> Service | Operator:
    caller = _admit(request, "service", "reviewer")
    is_service = caller.credential.role == "service"
    return (
        caller.site.operator.service(caller.credential.actor, caller.credential.tools)
        if is_service
        else await _reviewer(request)
    )


async def _proposer(request: Request) -> Session | Service | Operator:
    caller = _admit(request, "agent", "service", "reviewer")
    return caller.site.session(caller.credential) if caller.credential.role == "agent" else await _runner(request)


async def _viewer(request: Request) -> Operator:
    caller = _admit(request, "reviewer", "auditor")
    return caller.viewer


async def _card_reader(request: Request) -> Session | Service | Operator:
    return await (_viewer if request.state.credential.role == "auditor" else _proposer)(request)


Viewer = Annotated[Operator, Depends(_viewer)]
CardReader = Annotated[Session | Service | Operator, Depends(_card_reader)]
Anyone = Annotated[Caller, Depends(_with_role("agent", "service", "reviewer", "auditor"))]
LogReader = Annotated[Caller, Depends(_with_role("reviewer", "auditor"))]
Person = Annotated[Caller, Depends(_with_role("reviewer"))]
Reviewer = Annotated[Operator, Depends(_reviewer)]
Runner = Annotated[Service | Operator, Depends(_runner)]
Proposer = Annotated[Session | Service | Operator, Depends(_proposer)]
