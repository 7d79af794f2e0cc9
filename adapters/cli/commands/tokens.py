"""`token`."""

from typing import Annotated

import typer

from ....engine.api.operator import Operator
from ....engine.core.wording import timestamp
from ...app.access_tokens import Credentials, Role, signer_for
from ...config.filters import parse_seconds
from ...config.settings import DEFAULT_PORT, load_settings
from ..common import JsonFlag, operating
from ..output import finish, local_time, say, table

token = typer.Typer()


def _credentials(operator: Operator) -> Credentials:
    return Credentials(load_settings().home, operator)


@token.command("create")
def create_token(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The token's name, which is its actor in the log.")],
    role: Annotated[Role, typer.Option(help="What it may do.")],
    expires: Annotated[str | None, typer.Option(metavar="TIME", help="How long it lasts, such as 12h or 90d.")] = None,
    tools: Annotated[
        list[str] | None, typer.Option("--tool", metavar="NAME", help="Let it use only this tool. It can be repeated.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a token. It is shown once, and only its hash is kept."""
    with operating() as operator:
        secret = _credentials(operator).create(name, role, seconds=parse_seconds("--expires", expires), tools=tools)
    key = None
    if role == "reviewer" and operator.is_shared:
        key = signer_for(secret).key

    def show() -> None:
        say(f"Keep this token safe. It acts as {role}:{name}, and is not shown again.", error=True)
        say(secret)
        if key:
            say(f"On each host that should accept its approvals: sayso policy trust {name} {key}", error=True)

    finish(as_json, {"token": secret, "name": name, "role": role, "key": key}, show)


@token.command("list")
def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens that work, signed-in browsers included."""
    with operating() as operator:
        found = _credentials(operator).listed()
    views = [
        each.model_dump(include={"name", "role", "actor", "tools"})
        | {"created_at": timestamp(each.created_at), "expires_at": each.expires_at and timestamp(each.expires_at)}
        for each in found
    ]

    def show() -> None:
        if not found:
            return say("No tokens. To make one: sayso token create NAME --role ROLE")
        rows = [
            [
                each.name,
                each.role,
                each.actor,
                local_time(each.created_at),
                local_time(each.expires_at) if each.expires_at else "never",
                "all" if each.tools is None else ", ".join(each.tools),
            ]
            for each in found
        ]
        return table(["name", "role", "acts as", "created", "expires", "tools"], rows)

    finish(as_json, {"tokens": views}, show)


@token.command()
def revoke(name: Annotated[str, typer.Argument(metavar="NAME")], as_json: JsonFlag = False) -> None:
    """End a token at once, open streams included."""
    with operating() as operator:
        _credentials(operator).revoke(name)
    finish(as_json, {"revoked": name}, lambda: say(f"Revoked {name}."))


@token.command()
def link(
    url: Annotated[str | None, typer.Option(help="The server's address, if not public_url or the default.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a link that signs in one browser as you, within an hour."""
    with operating() as operator:
        base = url or load_settings().public_url or f"http://127.0.0.1:{DEFAULT_PORT}"
        made = base.rstrip("/") + _credentials(operator).new_link()
    finish(as_json, {"link": made}, lambda: say(made))
