"""`webhook`."""

from typing import Annotated

import typer

from ....engine.api.operator import Operator
from ....engine.views.feed import WebhookView
from ...config.filters import LAST_POSITION
from ...config.settings import load_settings
from ...feed.webhooks import Webhooks
from ..card_view import styled
from ..common import JsonFlag, operating
from ..feed_options import ActorOption, PlanOption, TypesOption
from ..output import finish, say, table

webhook = typer.Typer()

WebhookId = Annotated[str, typer.Argument(metavar="WEBHOOK", help="A webhook's id.")]
_STOPPED = {"paused": "is paused", "gone": "has stopped, because its receiver answered 410 Gone"}


def _webhooks(operator: Operator) -> Webhooks:
    return Webhooks(load_settings(), operator)


@webhook.command("add")
def add_webhook(
    url: Annotated[str, typer.Argument(metavar="URL", help="The receiver.")],
    after: Annotated[
        int | None,
        typer.Option(
            metavar="POSITION",
            min=0,
            max=LAST_POSITION,
            help="Send the events after this position too, and not only new ones.",
        ),
    ] = None,
    types: TypesOption = None,
    actor: ActorOption = None,
    plan: PlanOption = None,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Send beyond loopback with no TLS.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add a receiver, and print the secret that it verifies signatures with."""
    with operating() as operator:
        wanted = operator.event_filter(types or (), actor, plan)
        name, hook = _webhooks(operator).add(url, after, allow_http=allow_http, wanted=wanted)

    def show() -> None:
        say(f"Added {name}. While sayso serve runs, it gets the events after {hook.position}. Its secret:", error=True)
        say(hook.secret)

    finish(as_json, {"id": name, "secret": hook.secret, "position": hook.position}, show)


@webhook.command("list")
def list_webhooks(as_json: JsonFlag = False) -> None:
    """Show how far each receiver has got, and why it is failing if it is."""
    with operating() as operator:
        states = _webhooks(operator).states()

    def show() -> None:
        if not states:
            return say("No webhooks. To add one: sayso webhook add URL")
        rows = [
            [each["id"], each["receiver"], styled(each["state"]), f"{each['behind']:,}", each["last_error"] or ""]
            for each in states
        ]
        table(["webhook", "receiver", "state", "behind", "last error"], rows)
        for each in states:
            if each["state"] in _STOPPED:
                say(_how_to_resume(each["id"], each["state"]))
        return None

    finish(as_json, {"webhooks": states}, show)


@webhook.command("pause")
def pause_webhook(name: WebhookId, as_json: JsonFlag = False) -> None:
    """Send nothing to a receiver until it is resumed. It misses no event."""
    with operating() as operator:
        _report(_webhooks(operator).pause(name), as_json)


@webhook.command("resume")
def resume_webhook(name: WebhookId, as_json: JsonFlag = False) -> None:
    """Go on sending, at once, to a receiver that is paused, gone or failing."""
    with operating() as operator:
        _report(_webhooks(operator).resume(name), as_json)


@webhook.command("resend")
def resend_webhook(
    name: WebhookId,
    after: Annotated[
        int, typer.Option(metavar="POSITION", min=0, max=LAST_POSITION, help="Go on from after this event.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Send a receiver its events again, from a position."""
    with operating() as operator:
        _report(_webhooks(operator).resend(name, after), as_json)


def _report(hook: WebhookView, as_json: bool) -> None:
    def show() -> None:
        say(f"{hook.id} goes on after event {hook.position}.")
        if hook.state in _STOPPED:
            say(_how_to_resume(hook.id, hook.state))

    finish(as_json, {"webhooks": [hook.as_json()]}, show)


def _how_to_resume(name: str, state: str) -> str:
    return f"{name} {_STOPPED[state]}. To send to it again: sayso webhook resume {name}"


@webhook.command("remove")
def remove_webhook(name: WebhookId, as_json: JsonFlag = False) -> None:
    """Stop sending to a receiver."""
    with operating() as operator:
        _webhooks(operator).remove(name)
    finish(as_json, {"removed": name}, lambda: say(f"Removed {name}."))
