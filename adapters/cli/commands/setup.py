"""`allow`, `expose` and `doctor`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated

import typer

from ....engine.core.errors import BadInput, Failure
from ....engine.core.next_step import suggest
from ...app.doctor import diagnose
from ...system.places import warning_about
from ..common import JsonFlag, inspecting, operating
from ..output import finish, say, warn


def allow(
    path: Annotated[
        str | None, typer.Argument(metavar="PATH", help="A folder. Without one, list those allowed.")
    ] = None,
    host: Annotated[
        str | None, typer.Option(metavar="NAME[:PORT]", help="A host that every workspace may reach.")
    ] = None,
    token_from: Annotated[
        str | None, typer.Option(metavar="VARIABLE", help="Add the token in this variable to reads of that host.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Stop allowing it.")] = False,
    as_json: JsonFlag = False,
) -> None:
    if remove and path is None and host is None:
        raise BadInput("bad_usage", "--remove needs a folder or a host.", suggest("Use", "allow", "PATH", "--remove"))
    if token_from is not None and (remove or host is None):
        step = suggest("Use", "allow", "--host", "NAME", "--token-from", "VARIABLE")
        raise BadInput("bad_usage", "--token-from needs a host to allow.", step)
    with inspecting() if path is None and host is None else operating() as operator:
        if host is not None:
            operator.disallow_host(host) if remove else operator.allow_host(host, token_from)
        if path is not None:
            (operator.disallow if remove else operator.allow)(path)
        policy = operator.policy()
    found: dict[str, object] = {"allowed": policy.allowed}
    found |= {"hosts": policy.hosts} if policy.hosts or host else {}
    found |= {"token_from": policy.token_from} if policy.token_from else {}
    warn(filter(None, map(warning_about, policy.allowed)))
    warn(
        [f"Whatever the token in {token_from} can read at {host} is now readable in every workspace."]
        * bool(token_from)
    )
    finish(as_json, found, lambda: show_allowed(policy.allowed, policy.hosts, policy.token_from))


def show_allowed(folders: tuple[str, ...], hosts: tuple[str, ...] = (), tokens: Mapping[str, str] = {}) -> None:
    say("Sayso may work in:" if folders else "No folder is allowed. To allow one: sayso allow PATH")
    for folder in folders:
        say(folder, margin="    ")
    if hosts:
        say("Every workspace may reach:")
    for host in hosts:
        say(f"{host}, to read, with the token in {tokens[host]}" if host in tokens else host, margin="    ")


def expose(
    file: Annotated[
        str | None, typer.Argument(metavar="FILE", help="A file such as .env. Without one, list those exposed.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Deny it again.")] = False,
    as_json: JsonFlag = False,
) -> None:
    if remove and file is None:
        raise BadInput("bad_usage", "--remove needs a file.", suggest("Use", "expose", "FILE", "--remove"))
    with inspecting() if file is None else operating() as operator:
        if file is not None:
            (operator.hide if remove else operator.expose)(file)
        files = operator.policy().exposed
    finish(as_json, {"exposed": files}, lambda: show_exposed(files))


def show_exposed(files: tuple[str, ...]) -> None:
    lead = "Commands and agents may use these files. Only the secrets that Sayso recognises are redacted:"
    say(lead if files else "No file is exposed.")
    for file in files:
        say(file, margin="    ")


def doctor(as_json: JsonFlag = False) -> None:
    checks = list(diagnose())
    failed = [check for check in checks if check.status == "failed"]

    def show() -> None:
        for check in checks:
            style = {"ok": "green", "warning": "yellow", "failed": "bold red"}[check.status]
            say((f"{check.status:8}", style), (f"{check.name:9}", "bold"), check.detail)
            if check.status == "warning":
                say(check.hint, margin=" " * 17)

    error = Failure("unhealthy", f"The {failed[0].name} check failed.", failed[0].hint) if failed else None
    finish(as_json, {"ok": not failed, "checks": [asdict(check) for check in checks]}, show, error)
