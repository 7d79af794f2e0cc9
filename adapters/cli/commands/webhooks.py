"""`webhook`."""

from typing import Annotated

import typer

from ....engine.api.operator import Operator
from ...config.filters import LAST_POSITION
from ...config.settings import load_settings
from ...feed.webhooks import Webhooks
from ..card_view import styled
from ..common import JsonFlag, operating
from ..output import finish, say, table

webhook = typer.Typer(help="Have the server send every event to a URL.")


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
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Send beyond loopback with no TLS.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add a receiver, and print the secret that it verifies signatures with."""
    with operating() as operator:
        name, hook = _webhooks(operator).add(url, after, allow_http=allow_http)

    def show() -> None:
        say(f"Added {name}. While sayso serve runs, it gets every event after {hook.position}. Its secret:", error=True)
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
        return table(["webhook", "receiver", "state", "behind", "last error"], rows)

    finish(as_json, {"webhooks": states}, show)


@webhook.command("remove")
def remove_webhook(name: Annotated[str, typer.Argument(metavar="WEBHOOK")], as_json: JsonFlag = False) -> None:
    """Stop sending to a receiver."""
    with operating() as operator:
        _webhooks(operator).remove(name)
    finish(as_json, {"removed": name}, lambda: say(f"Removed {name}."))
