"""Asking a company's OpenID Connect provider who someone is.

Sayso sets no cookie. The browser keeps a secret while it is at the provider, and the state, the nonce and the PKCE
verifier all derive from that. So only the tab that began a sign-in can finish it.
"""

import hmac
import re
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from hashlib import sha256
from typing import Any, NamedTuple, cast

import httpx2

from ...engine.core.errors import BadInput, Failure, Refusal
from ..app.access_tokens import Role
from ..config.extras import missing_extra
from ..config.settings import Settings

# A provider signs with a private key. With any other algorithm, whoever has the client's secret could sign too.
_ALGORITHMS = ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "Ed25519")
_TIMEOUT_SECONDS = 10
_CLOCK_SLACK_SECONDS = 60
_TRY_AGAIN = "Sign in again."


class Person(NamedTuple):
    name: str
    role: Role


class Provider:
    def __init__(self, settings: Settings) -> None:
        try:
            from authlib.integrations.httpx_client import OAuth2Client  # pyright: ignore[reportUnknownVariableType]
        except ImportError as error:
            raise missing_extra("Signing in by OpenID Connect", "oidc") from error
        if not settings.oidc_client_id or not (settings.oidc_reviewers or settings.oidc_auditors):
            hint = "Set oidc_client_id, and name some groups in oidc_reviewers or oidc_auditors."
            raise BadInput("bad_setting", "oidc_issuer is set, and nobody could sign in with it.", hint)
        self._settings, self._client_type = settings, cast("Any", OAuth2Client)

    @contextmanager
    def _client(self, return_to: str) -> Generator[tuple[Any, dict[str, Any]]]:
        from authlib.common.errors import AuthlibBaseError
        from joserfc.errors import JoseError

        settings, issuer = self._settings, self._settings.oidc_issuer or ""
        options = {"scope": " ".join(settings.oidc_scopes), "redirect_uri": return_to, "code_challenge_method": "S256"}
        try:
            with self._client_type(
                settings.oidc_client_id, settings.oidc_client_secret, timeout=_TIMEOUT_SECONDS, **options
            ) as client:
                described = _fetched(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
                if described["issuer"].rstrip("/") != issuer.rstrip("/"):
                    message = f"The provider calls itself {described['issuer'][:200]}."
                    raise BadInput("bad_setting", message, "Set oidc_issuer to that.")
                yield client, described
        except (AuthlibBaseError, JoseError) as error:
            raise Refusal("unauthorized", f"The sign-in was not accepted ({error}).", _TRY_AGAIN).redacted() from error
        except (httpx2.HTTPError, ValueError, KeyError) as error:
            message = f"The provider {issuer} did not answer as it should ({type(error).__name__})."
            raise Failure("server_unreachable", message, "Check oidc_issuer, and try again.") from error

    def address_for(self, secret: str, return_to: str) -> str:
        derived = {name: _derived(name, secret) for name in ("state", "nonce", "code_verifier")}
        with self._client(return_to) as (client, described):
            return client.create_authorization_url(described["authorization_endpoint"], **derived)[0]

    def person(self, secret: str, answer: Mapping[str, str], return_to: str) -> Person:
        """`answer` is the query with which the provider sent the browser back."""
        if not hmac.compare_digest(answer.get("state", "").encode(), _derived("state", secret).encode()):
            raise Refusal("unauthorized", "That sign-in was not begun in this tab.", _TRY_AGAIN)
        if "code" not in answer:
            raise Refusal("unauthorized", f"The provider refused ({answer.get('error', '')[:100]}).", _TRY_AGAIN)
        with self._client(return_to) as (client, described):
            verifier = _derived("code_verifier", secret)
            tokens = client.fetch_token(described["token_endpoint"], code=answer["code"], code_verifier=verifier)
            claims = self._verified(tokens["id_token"], described, _derived("nonce", secret))
            wanted = {self._settings.oidc_name_claim, self._settings.oidc_groups_claim}
            if wanted - claims.keys() and "userinfo_endpoint" in described:
                more = client.get(described["userinfo_endpoint"]).raise_for_status().json()
                claims = more | claims if more["sub"] == claims["sub"] else claims
        return self._person_in(claims)

    def _verified(self, id_token: str, described: Mapping[str, Any], nonce: str) -> dict[str, Any]:
        from authlib.oidc.core import CodeIDToken
        from joserfc import jwt
        from joserfc.jwk import KeySet

        client = self._settings.oidc_client_id
        token = jwt.decode(id_token, KeySet.import_key_set(_fetched(described["jwks_uri"])), [*_ALGORITHMS])
        expected = {
            "iss": {"essential": True, "value": described["issuer"]},
            "aud": {"essential": True, "value": client},
        }
        checked = cast("Any", CodeIDToken)(token.claims, token.header, expected, {"nonce": nonce, "client_id": client})
        checked.validate(leeway=_CLOCK_SLACK_SECONDS)
        return token.claims

    def _person_in(self, claims: Mapping[str, Any]) -> Person:
        settings, claim = self._settings, self._settings.oidc_name_claim
        name, given = claims.get(claim), claims.get(settings.oidc_groups_claim)
        if not (isinstance(name, str) and re.fullmatch(r"[\w.@+'|-]{1,200}", name)):
            hint = "Its administrator can release that claim, or set oidc_name_claim to another."
            raise Refusal("unauthorized", f"The provider gave no {claim} that can name you.", hint)
        # Otherwise anyone who can type their own address could be a named reviewer, or count as two people.
        if claim == "email" and claims.get("email_verified") not in (True, "true"):
            hint = (
                "Verify it there. If the provider never says so, set oidc_name_claim to a claim that nobody can edit."
            )
            raise Refusal("unauthorized", f"The provider does not say that {name} is verified.", hint)
        groups: list[Any] = cast("list[Any]", given) if isinstance(given, list) else [given]
        roles: dict[Role, tuple[str, ...]] = {"reviewer": settings.oidc_reviewers, "auditor": settings.oidc_auditors}
        for role, members in roles.items():
            if any(group in members for group in groups):
                return Person(name.casefold(), role)
        raise Refusal("unauthorized", f"{name} is in no group that may use Sayso.", "Ask to be added to one.")


def _fetched(url: str) -> Any:
    return httpx2.get(url, timeout=_TIMEOUT_SECONDS).raise_for_status().json()


def _derived(purpose: str, secret: str) -> str:
    return sha256(f"{purpose} {secret}".encode()).hexdigest()
