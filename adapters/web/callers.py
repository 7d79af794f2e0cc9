"""Who is calling, and which facade their role gives a route."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from ...engine.api.agent import Session
from ...engine.api.observer import Observer
from ...engine.api.operator import Operator
from ...engine.core.errors import Refusal
from ..app.access_tokens import Credential, Role, signer_for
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


def _admit(request: Request, *roles: Role) -> Caller:
    credential: Credential = request.state.credential
    if credential.role not in roles:
        message = f"The token {credential.name} has the role {credential.role}, which cannot do this."
        raise Refusal("forbidden", message, f"It needs the role {' or '.join(roles)}.")
    return Caller(request.app.state.site, credential)


def _with_role(*roles: Role) -> Callable[[Request], Awaitable[Caller]]:
    async def caller(request: Request) -> Caller:
        return _admit(request, *roles)

    return caller


async def _reviewer(request: Request) -> Operator:
    caller = _admit(request, "reviewer")
    operator, signer = caller.site.operator, None
    # A browser that was signed in by link is this host's own person, and signs with the host's key.
    if operator.is_shared and caller.credential.actor.startswith("reviewer:"):
        signer = signer_for(bearer(request))
    return operator.acting_as(caller.credential.actor, signer)


async def _proposer(request: Request) -> Session | Operator:
    caller = _admit(request, "agent", "reviewer")
    return caller.site.session(caller.credential) if caller.credential.role == "agent" else await _reviewer(request)


Anyone = Annotated[Caller, Depends(_with_role("agent", "reviewer", "auditor"))]
LogReader = Annotated[Caller, Depends(_with_role("reviewer", "auditor"))]
Person = Annotated[Caller, Depends(_with_role("reviewer"))]
Reviewer = Annotated[Operator, Depends(_reviewer)]
Proposer = Annotated[Session | Operator, Depends(_proposer)]
