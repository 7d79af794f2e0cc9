"""`policy` and `key`."""

from typing import Annotated

import typer

from ....engine.core.card_contents import RISKS
from ....engine.core.limits import MAX_REVIEWERS
from ....engine.views.policy import PolicyView
from ...app.access_tokens import own_public_key
from ...config.settings import load_settings
from ..common import JsonFlag, inspecting, operating
from ..output import finish, say
from .setup import show_allowed, show_exposed

policy = typer.Typer()

Action = Annotated[str | None, typer.Option(metavar="NAME", help="For cards of this action.")]
Risk = Annotated[str | None, typer.Option(metavar="NAME", help=f"For cards with this risk: {', '.join(RISKS)}.")]
Everything = Annotated[bool, typer.Option("--all", help="For every card.")]


def _report(found: PolicyView, as_json: bool) -> None:
    def show() -> None:
        show_allowed(found.allowed, found.hosts, found.token_from)
        if found.exposed:
            show_exposed(found.exposed)
        say("Rules:" if found.rules else "No rules: one approval is enough.")
        for rule in found.rules:
            doubt = "" if rule.is_known else " (not defined here)"
            say(f"{rule.subject} needs {rule}", (doubt, "yellow"), margin="    ")
        if found.keys or load_settings().is_shared:
            say("Pinned keys, beside this host's own:" if found.keys else "No key is pinned but this host's own.")
        for pinned in found.keys:
            say(f"{pinned.name}  {pinned.key}", margin="    ")

    finish(as_json, found, show)


@policy.callback(invoke_without_command=True)
def show_policy(context: typer.Context, as_json: JsonFlag = False) -> None:
    if not context.invoked_subcommand:
        with inspecting() as operator:
            _report(operator.policy(), as_json)


@policy.command()
def require(
    action: Action = None,
    risk: Risk = None,
    everything: Everything = False,
    reviewers: Annotated[
        int, typer.Option(min=1, max=MAX_REVIEWERS, help="How many different people must approve.")
    ] = 1,
    not_own: Annotated[
        bool, typer.Option("--not-own", help="Whoever proposed or edited a card may not approve it.")
    ] = False,
    elsewhere: Annotated[
        bool, typer.Option("--elsewhere", help="The action or the risk is another program's or host's.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Require more approvals for some cards. If several rules fit a card, the strictest holds."""
    with operating() as operator:
        _report(operator.add_rule(action, risk, everything, reviewers, not_own, elsewhere=elsewhere), as_json)


@policy.command()
def drop(action: Action = None, risk: Risk = None, everything: Everything = False, as_json: JsonFlag = False) -> None:
    """Drop a rule. Cards that were prepared while it was in force still need its approvals."""
    with operating() as operator:
        _report(operator.drop_rule(action, risk, everything), as_json)


@policy.command()
def trust(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The key's owner. One person's keys share a name.")],
    key: Annotated[
        str, typer.Argument(metavar="KEY", help="The public key, as sayso key or sayso token create prints it.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Pin a reviewer's key, so that this host runs what they approve."""
    with operating() as operator:
        _report(operator.trust(name, key), as_json)


@policy.command()
def distrust(name: Annotated[str, typer.Argument(metavar="NAME|KEY")], as_json: JsonFlag = False) -> None:
    """Unpin a key, or all of a person's keys. Cards that they approved but that have not run will not run."""
    with operating() as operator:
        _report(operator.distrust(name), as_json)


def key(as_json: JsonFlag = False) -> None:
    public = own_public_key(load_settings())
    finish(as_json, {"key": public}, lambda: say(public))
