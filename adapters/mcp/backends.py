"""Where an MCP server's calls go: to the store on this machine, or to a Sayso server. Both answer in the CLI's JSON."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, cast
from urllib.parse import quote, urlsplit

import httpx2

from ...engine.api.agent import Cancellation, Session
from ...engine.core import lossless
from ...engine.core.arguments import Request
from ...engine.core.errors import BadInput, Failure, Refusal, describe
from ...engine.core.next_step import suggest
from ...engine.views.cards import Cards
from ..config.urls import check_url, is_loopback

Json = dict[str, Any]


class Backend(Protocol):
    def tools(self) -> Json: ...
    def read(self, tool: str, args: Mapping[str, Any], plan: str | None, cancellation: Cancellation) -> Json: ...
    def propose(self, action: str, args: Mapping[str, Any], plan: str | None, cancellation: Cancellation) -> Json: ...
    def card(self, card: str) -> Json: ...
    def plan_status(self, plan: str) -> str: ...


class Local:
    def __init__(self, session: Session) -> None:
        self._session = session

    def tools(self) -> Json:
        offered = self._session.tools()
        return offered.as_json() | {"tools": [tool.as_json() | {"is_custom": tool.is_custom} for tool in offered.tools]}

    def read(self, tool: str, args: Mapping[str, Any], plan: str | None, cancellation: Cancellation) -> Json:
        return self._session.read(tool, args, plan, cancellation).result

    def propose(self, action: str, args: Mapping[str, Any], plan: str | None, cancellation: Cancellation) -> Json:
        return Cards.of(self._session.propose([Request(action, args)], plan=plan, cancellation=cancellation)).as_json()

    def card(self, card: str) -> Json:
        return self._session.card(card).as_json()

    def plan_status(self, plan: str) -> str:
        return self._session.plan(plan).status


class Remote:
    def __init__(self, url: str, token: str) -> None:
        self.url = check_url(url)
        is_near = is_loopback(urlsplit(url).hostname)
        if not is_near and not url.startswith("https"):
            raise BadInput("bad_argument", "Over plain HTTP, anyone on the network could read the token.", "Use https.")
        if not (token.isascii() and token.isprintable() and token):
            hint = suggest("Make one with", "token create", "NAME", "--role", "agent")
            raise BadInput("missing_key", "--url needs a token, in SAYSO_TOKEN or --token-file.", hint)
        self._client = httpx2.Client(
            base_url=f"{self.url}/api/v1",
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            # Only connecting has a time-out, because a rehearsal can take minutes.
            timeout=httpx2.Timeout(None, connect=10),
            trust_env=not is_near,
        )

    def close(self) -> None:
        self._client.close()

    def _ask(self, path: str, keys: Sequence[str], body: object = None, **query: str) -> Json:
        """The answer, which has all of `keys` if it is Sayso's. A wrong address may answer with any JSON."""
        try:
            method, content = ("GET", None) if body is None else ("POST", lossless.to_ascii(lossless.canonical(body)))
            answer = lossless.loads(self._client.request(method, path, content=content, params=query).text)
        except (httpx2.HTTPError, ValueError) as error:
            raise self._unusable(describe(error)) from error
        match answer:
            case {"error": {"code": str(code), "message": str(message)}, "next_step": step}:
                raise Refusal(code, message, suggest(step["advice"], step["operation"], *step["arguments"]))
            case {} if all(key in answer for key in keys):
                return cast("Json", answer)
            case _:
                raise self._unusable("its JSON is not Sayso's")

    def _unusable(self, why: str) -> Failure:
        message = f"No usable answer from {self.url} ({why})."
        return Failure("server_unreachable", message, "Check that sayso serve is running there.")

    def tools(self) -> Json:
        answer = self._ask("/tools", ["role", "tools", "allowed"])
        if (role := answer["role"]) != "agent":
            power = "run" if role == "service" else "approve"
            message = f"That is a {role}'s token, and whoever holds it can {power} cards."
            raise Refusal("forbidden", message, suggest("Use one made with", "token create", "NAME", "--role", "agent"))
        return answer

    def read(self, tool: str, args: Mapping[str, Any], plan: str | None, cancellation: Cancellation) -> Json:
        return self._ask(f"/reads/{_segment(tool)}", ["result"], args, **({"plan": plan} if plan else {}))["result"]

    def propose(self, action: str, args: Mapping[str, Any], plan: str | None, cancellation: Cancellation) -> Json:
        # The HTTP API cannot call a request back, so this is the last moment at which cancelling has any effect.
        cancellation.check()
        return self._ask("/plans", ["plan", "cards"], {"plan": plan, "cards": [{"action": action, "args": args}]})

    def card(self, card: str) -> Json:
        return self._ask(f"/cards/{_segment(card)}", ["cards"])["cards"][0]

    def plan_status(self, plan: str) -> str:
        return self._ask(f"/plans/{_segment(plan)}", ["status"])["status"]


def _segment(text: str) -> str:
    return quote(lossless.escape(text), safe="").replace(".", "%2E") or "-"
