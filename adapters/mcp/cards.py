"""What both MCP servers do with a proposal: put it in the connection's plan, describe its card, and wait for it."""

import asyncio
import threading
import time
from collections.abc import Mapping
from typing import Any, Literal

from mcp import types
from pydantic import Field

from ...engine.api.agent import Cancellation
from ...engine.core.arguments import Arguments, Text
from ...engine.core.errors import SaysoError
from ...engine.core.shrinking import shortened
from ...engine.views.cards import WAITING
from .backends import Backend, Json

_MOST_LISTED = 30
_MOST_OUTPUT = 12_000
_FOR_A_MODEL = (
    "id plan action status title target impact risks warnings proposed_by expires_at decided_by note supersedes dropped"
)


class WaitArgs(Arguments):
    card: Text = Field(description="Its whole id.")
    until: Literal["decided", "finished"] = "finished"
    seconds: float = Field(45, ge=0, le=300, description="How long to wait. 0 only looks.")


WAIT_TOOL = types.Tool(
    name="wait_for_card",
    description="Wait for the person to decide and run a card. Gives its status, their note and its outcome.",
    input_schema=WaitArgs.model_json_schema(),
    annotations=types.ToolAnnotations(read_only_hint=True, open_world_hint=False),
)
# Calling an action only makes a card. Both hints default to true, and a client that sees either asks the person too.
ONLY_PROPOSES = types.ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)


class CardTools:
    def __init__(self, backend: Backend, pages: str | None) -> None:
        """`pages` is the web app's address, if it is known."""
        self.backend = backend
        self._pages = pages
        self._plan: str | None = None
        self._told: set[object] = set()  # A wait ends early for a conflict only once, so that a model can wait again.
        self._proposing = threading.Lock()

    def open_plan(self) -> str | None:
        """The plan that new cards join.

        A connection keeps one plan, so that its change sets stack, until that plan is finished.
        """
        try:
            return plan if (plan := self._plan) and self.backend.plan_status(plan) != "finished" else None
        except SaysoError as error:
            # The plan is unknown to this agent if its proposal was answered with another proposer's identical card.
            if error.code != "unknown_id":
                raise
            return None

    def propose(self, action: str, args: Mapping[str, Any], cancellation: Cancellation) -> Json:
        with self._proposing:
            plan = self.open_plan()
            made = self.backend.propose(action, args, plan, cancellation)
            self._plan = plan or made["plan"]
        if not made["cards"]:
            return {"cards": [], "result": made["result"]}
        # A job that is too large for one card is several.
        first, *rest = map(self._described, made["cards"])
        return first | {"cards": [card for each in (first, *rest) for card in each["cards"]]}

    async def wait(self, given: Mapping[str, Any]) -> Json:
        args = WaitArgs.parse(WAIT_TOOL.name, given)
        wanted, deadline = args.card, time.monotonic() + args.seconds
        while True:
            card = await asyncio.to_thread(self.backend.card, wanted)
            if card["superseded_by"]:
                wanted = card["superseded_by"]
            elif (news := (wanted, card.get("conflict"))) not in self._told and card.get("conflict"):
                self._told.add(news)
                return self._described(card)
            elif card["status"] in WAITING[args.until] and time.monotonic() < deadline:
                await asyncio.sleep(0.2)
            else:
                return self._described(card)

    def _described(self, card: Json) -> Json:
        link = f" or at {self._pages}/plans/{card['plan']}" if self._pages else ""
        note = f"Card {card['id']} is {card['status']}."
        if card["status"] in ("pending", "approved", "expired"):
            note += (
                f" It has NOT run, and nothing has changed. Ask the person to review it with"
                f" `sayso review {card['plan']}`{link}, then call wait_for_card."
            )
        if conflict := card.get("conflict"):
            note += f" {conflict} The person can leave those paths out, or reject the cards for you to start afresh."
        if card.get("combines"):
            note += (
                " It is the net change of your cards, which the person combined. Its warnings name any path left out."
            )
        elif card["supersedes"]:
            note += f" It replaces card {card['supersedes']}, so check its args."
        return {"note": note, "cards": [_brief(card)], "plan": card["plan"]}


def _brief(card: Json) -> Json:
    view = {name: card[name] for name in _FOR_A_MODEL.split()} | _listed(card, "changes") | _listed(card, "git")
    view |= {name: card[name] for name in ("combines", "conflict", "needs", "resolution") if name in card}
    view |= {"exit_code": card["figures"]["exit_code"]} if "exit_code" in card["figures"] else {}
    # The model has seen what each step of a combined card printed.
    view |= {} if "combines" in card else _printed(card)
    view["args"] = {
        name: shortened(value, 2_000) if isinstance(value, str) else value for name, value in card["args"].items()
    }
    outcome: Json | None = card["outcome"]
    kept = ("code", "message", "before", "after", "exit_code")
    view["outcome"] = outcome and {name: outcome[name] for name in kept} | _listed(outcome, "changes") | _printed(
        outcome
    )
    return view


def _listed(part: Json, name: str) -> Json:
    every = part.get(name) or ()
    rest = {f"{name}_not_shown": len(every) - _MOST_LISTED} if len(every) > _MOST_LISTED else {}
    return {name: every[:_MOST_LISTED], **rest} if every else {}


def _printed(part: Json) -> Json:
    text = "".join(each["text"] for each in part["passages"] if each["kind"] == "output")
    return {"output": shortened(text, _MOST_OUTPUT)} if text else {}
