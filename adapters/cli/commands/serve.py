"""`serve`, `token` and `webhook`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ....engine.agent.loop import Bounds
from ....engine.core.wording import timestamp
from ...filters import LAST_POSITION
from ...settings import load_settings
from ...wiring import Operator, open_operator
from ..card_view import styled
from ..common import JsonFlag, connected
from ..model_options import BaseUrl, ModelOption, Seconds, Steps, Tools, listed, model_for
from ..output import finish, local_time, say, table

if TYPE_CHECKING:
    from ...credentials import Credentials
    from ...feed.webhooks import Webhooks

DEFAULT_PORT = 7297
token = typer.Typer(help="Make, list and revoke access tokens for the server.")
webhook = typer.Typer(help="Have the server send every event to a URL.")


def serve(
    port: Annotated[int, typer.Option(min=0, max=65_535, help="0 takes any free one.")] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    certificate: Annotated[str | None, typer.Option("--tls-cert", metavar="FILE", help="A certificate chain.")] = None,
    key: Annotated[str | None, typer.Option("--tls-key", metavar="FILE", help="Its private key.")] = None,
    allow_plain_http: Annotated[
        bool, typer.Option("--allow-plain-http", help="Serve beyond loopback with no TLS.")
    ] = False,
    spec: ModelOption = None,
    base_url: BaseUrl = None,
    tools: Tools = None,
    steps: Steps = Bounds.steps,
    seconds: Seconds = int(Bounds.seconds),
) -> None:
    """Start the web app, the HTTP API and the feed, and print a sign-in link."""
    from ...web import server
    from ...web.chats import Crew
    from ...web.site import Site

    settings, address = load_settings(), server.Address(host, port, certificate, key, allow_plain_http)
    address.check(settings.public_url)
    if spec is not None:
        model_for(settings, spec, base_url)
    with open_operator(settings) as operator:
        operator.bench.journal.check_head()
        site = Site(operator, lambda: Crew(model_for(settings, spec, base_url), listed(tools), Bounds(steps, seconds)))

        def announce(url: str) -> None:
            say(f"Serving on {url}. Ctrl-C stops it. This link signs in one browser, within an hour:")
            print(url + site.credentials.new_link(), flush=True)

        server.serve(site, address, announce, lambda warning: say((warning, "yellow"), error=True))


def _credentials(operator: Operator) -> "Credentials":
    from ...credentials import Credentials

    return Credentials(operator.settings.home, operator.bench.journal)


def _webhooks(operator: Operator) -> "Webhooks":
    from ...feed.webhooks import Webhooks

    return Webhooks(operator.settings.home, operator.bench)


@token.command("create")
def create_token(
    name: Annotated[str, typer.Argument(metavar="NAME", help="It becomes the actor in the log.")],
    role: Annotated[Literal["agent", "reviewer", "auditor"], typer.Option(help="What it may do.")],
    as_json: JsonFlag = False,
) -> None:
    """Make a token. It is shown once, and only its hash is kept."""
    with connected() as operator:
        secret = _credentials(operator).create(name, role)
    key = None
    if role == "reviewer" and operator.settings.is_shared:
        from ...keys import token_key

        key = token_key(secret).key

    def show() -> None:
        say(f"Keep this token safe. It acts as {role}:{name}, and is not shown again.", error=True)
        say(secret)
        if key:
            say(f"On each host that should obey it: sayso policy trust {name} {key}", error=True)

    finish(as_json, {"token": secret, "name": name, "role": role, "key": key}, show)


@token.command("list")
def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens that work, signed-in browsers included."""
    with connected() as operator:
        found = _credentials(operator).listed()
    views = [
        each.model_dump(include={"name", "role", "actor"})
        | {"created_at": timestamp(each.created_at), "expires_at": each.expires_at and timestamp(each.expires_at)}
        for each in found
    ]

    def show() -> None:
        if not found:
            return say("No tokens. To make one: sayso token create NAME --role ROLE")
        rows = [[each.name, each.role, each.actor, local_time(each.created_at)] for each in found]
        return table(["name", "role", "acts as", "created"], rows)

    finish(as_json, {"tokens": views}, show)


@token.command()
def revoke(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: JsonFlag = False) -> None:
    """End a token at once, open streams included."""
    with connected() as operator:
        _credentials(operator).revoke(name)
    finish(as_json, {"revoked": name}, lambda: say(f"Revoked {name}."))


@token.command()
def link(
    url: Annotated[str | None, typer.Option(help="The server's address, if not public_url or the default.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a link that signs in one browser as you, within an hour."""
    with connected() as operator:
        base = url or operator.settings.public_url or f"http://127.0.0.1:{DEFAULT_PORT}"
        made = base.rstrip("/") + _credentials(operator).new_link()
    finish(as_json, {"link": made}, lambda: say(made))


@webhook.command("add")
def add_webhook(
    url: Annotated[str, typer.Argument(metavar="URL", help="The receiver.")],
    after: Annotated[
        int | None, typer.Option(metavar="POSITION", min=0, max=LAST_POSITION, help="Start after this, and not now.")
    ] = None,
    allow_http: Annotated[bool, typer.Option("--allow-http", help="Send beyond loopback with no TLS.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Add a receiver, and print the secret that it verifies signatures with."""
    with connected() as operator:
        name, hook = _webhooks(operator).add(url, after, allow_http=allow_http)

    def show() -> None:
        say(f"Added {name}. While sayso serve runs, it gets every event after {hook.position}. Its secret:", error=True)
        say(hook.secret)

    finish(as_json, {"id": name, "secret": hook.secret, "position": hook.position}, show)


@webhook.command("list")
def list_webhooks(as_json: JsonFlag = False) -> None:
    """Show how far each receiver has got, and why it is failing if it is."""
    with connected() as operator:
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
    with connected() as operator:
        _webhooks(operator).remove(name)
    finish(as_json, {"removed": name}, lambda: say(f"Removed {name}."))
