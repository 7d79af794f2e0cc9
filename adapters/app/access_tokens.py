"""Access tokens for the server.

Their hashes are kept outside the log, so restoring a backup never revives a revoked one.
"""

import hmac
import os
import re
import secrets
from collections.abc import Sequence
from hashlib import sha256
from typing import Literal

from pydantic import ConfigDict

from ...engine.api.operator import Operator
from ...engine.core.arguments import check_text, tool_name
from ...engine.core.errors import BadInput, Refusal, unknown_name
from ...engine.core.host_policy import SIGNED_IN
from ...engine.core.next_step import suggest
from ...engine.core.token import SECOND
from ...engine.core.values import Frozen
from ...engine.log.signing import Signer
from ..config.settings import Settings
from ..store.state_file import StateFile
from ..store.state_folder import make_home
from .new_files import new_file

Role = Literal["agent", "service", "reviewer", "auditor"]
LINK_SECONDS = 3_600
BROWSER_SECONDS = 30 * 86_400
SIGNED_IN_SECONDS = 12 * 3_600  # Someone who is taken out of their group keeps their role for at most this long.
_LONGEST_SECONDS = 3_653 * 86_400
_PREFIX = "sayso_"  # Redaction recognises an access token by this prefix.


class Credential(Frozen):
    model_config = ConfigDict(extra="ignore")  # A stored token may also hold the digest of a cookie.

    name: str
    role: Role
    actor: str
    digest: str
    created_at: int
    expires_at: int | None = None
    tools: tuple[str, ...] | None = None  # If this is set, its holder can use only these tools.

    @property
    def is_a_browsers(self) -> bool:
        """Whether a sign-in made the token, so that it belongs to one browser alone."""
        return self.actor != f"{self.role}:{self.name}"


class _Link(Frozen):
    actor: str
    expires_at: int


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()


class Credentials:
    def __init__(self, home: str, operator: Operator) -> None:
        self._file = StateFile(home, "tokens", dict[str, Credential])
        self._links = StateFile(home, "links", dict[str, _Link])
        self._operator = operator

    def _now(self) -> int:
        return self._operator.clock().wall

    def listed(self) -> list[Credential]:
        return [each for each in self._file.read().values() if each.expires_at is None or self._now() < each.expires_at]

    def create(
        self,
        name: str,
        role: Role,
        actor: str | None = None,
        seconds: int | None = None,
        tools: Sequence[str] | None = None,
    ) -> str:
        if not re.fullmatch(r"[A-Za-z0-9][\w.@-]{0,63}", name, re.ASCII):
            message = f"{name[:100]!r} cannot name a token."
            raise BadInput("bad_argument", message, "Use up to 64 letters, digits and . _ @ -")
        if seconds is not None and not 0 < seconds <= _LONGEST_SECONDS:
            raise BadInput("bad_argument", "A token must last between a second and ten years.", "Give such a time.")
        limited = None if tools is None else self._known_tools(tools, role)
        token, now = _PREFIX + secrets.token_hex(32), self._now()
        with self._file.changing() as held:
            for dead in held.keys() - {each.name for each in self.listed()}:
                del held[dead]
            if name.lower() in map(str.lower, held):
                hint = suggest("Choose another name, or first", "token revoke", name)
                raise BadInput("bad_argument", f"There is a token named {name} already.", hint)
            self._operator.record_token_created(name, role)
            held[name] = Credential(
                name=name,
                role=role,
                actor=actor or f"{role}:{name}",
                digest=_digest(token),
                created_at=now,
                expires_at=seconds and now + seconds * SECOND,
                tools=limited,
            )
        return token

    def _known_tools(self, tools: Sequence[str], role: Role) -> tuple[str, ...]:
        if role not in ("agent", "service"):
            raise BadInput("bad_usage", f"A {role}'s token cannot be limited to some tools.", "Leave them out.")
        known = {tool.name for tool in (*self._operator.tools().tools, *self._operator.offered_tools())}
        for name in (names := tuple(map(tool_name, tools))):
            if name not in known:
                raise unknown_name("tool", name, known, "unknown_tool", "A service's tools are known once it has run.")
        return names

    def revoke(self, name: str, *, keeps_approvals: bool = False) -> None:
        # The token is removed before the event is written, so that it stops working even if the log cannot be written.
        with self._file.changing() as held:
            if (revoked := held.pop(name, None)) is None:
                raise BadInput("unknown_id", f"There is no token named {name[:100]!r}.", suggest("See", "token list"))
        self._operator.record_token_revoked(name, None if keeps_approvals else revoked.actor)

    def is_valid(self, credential: Credential) -> bool:
        return any(each.digest == credential.digest for each in self.listed())

    def by_token(self, token: str) -> Credential | None:
        digest = _digest(token)
        return next((each for each in self.listed() if hmac.compare_digest(each.digest, digest)), None)

    def holder(self, token: str, role: Role) -> Credential:
        if (credential := self.by_token(check_text("token", token).strip())) is None:
            step = suggest("To make one", "token create", "NAME", "--role", role)
            raise Refusal("unauthorized", "That token is unknown, revoked or out of date.", step)
        require_role(credential, role)
        return credential

    def new_link(self) -> str:
        """The path of a link that signs one browser in, as the person who asked for it."""
        code, now = _PREFIX + secrets.token_hex(32), self._now()
        with self._links.changing() as links:
            for dead in [digest for digest, link in links.items() if link.expires_at <= now]:
                del links[dead]
            links[_digest(code)] = _Link(actor=self._operator.actor, expires_at=now + LINK_SECONDS * SECOND)
        return f"/sign-in?code={code}"

    def redeem(self, code: str) -> str | None:
        with self._links.changing() as links:
            link = links.pop(_digest(code), None)
        if link is None or link.expires_at <= self._now():
            return None
        return self._for_a_browser("reviewer", link.actor, BROWSER_SECONDS)

    def sign_in(self, person: str, role: Role) -> str:
        """A token for someone whom a company's provider has named."""
        return self._for_a_browser(role, SIGNED_IN + person, SIGNED_IN_SECONDS)

    def _for_a_browser(self, role: Role, actor: str, seconds: int) -> str:
        return self.create(f"browser-{secrets.token_hex(3)}", role, actor, seconds)


def require_role(credential: Credential, *roles: Role) -> None:
    if credential.role not in roles:
        message = f"The token {credential.name} has the role {credential.role}, which cannot do this."
        raise Refusal("forbidden", message, f"It needs the role {' or '.join(roles)}.")


def for_reviewer(operator: Operator, credential: Credential, token: str) -> Operator:
    # A browser that was signed in by link or by a provider signs with the host's key.
    has_own_key = operator.is_shared and credential.actor.startswith("reviewer:")
    return operator.acting_as(credential.actor, signer_for(token) if has_own_key else None, credential.expires_at)


def signer_for(token: str) -> Signer:
    """The key that a reviewer's token signs with on a shared store."""
    # Importing cryptography is slow, and only a shared store needs it.
    from ..store.signing_keys import token_key

    return token_key(token)


def own_public_key(settings: Settings) -> str:
    from ..store.signing_keys import own_key

    make_home(settings.home)
    return own_key(settings).key


def write_new_key(path: str) -> str:
    """Make a key for replicas to share, and return its public half."""
    from ..store.signing_keys import new_key

    private, public = new_key()
    with new_file(os.path.expanduser(path)) as file:
        file.write(private)
    return public
