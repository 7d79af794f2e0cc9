"""`policy` and `key`."""

from typing import Annotated

import typer

from ....engine.core.card_contents import RISKS
from ....engine.core.errors import BadInput
from ....engine.core.limits import MAX_REVIEWERS
from ....engine.views.policy import PolicyView
from ...app.access_tokens import own_public_key, write_new_key
from ...app.journal import person
from ...app.wiring import build_operator, open_runtime
from ...config.settings import load_settings
from ..common import JsonFlag, inspecting, operating
from ..output import finish, say
from .setup import show_allowed, show_exposed

policy = typer.Typer()

Action = Annotated[str | None, typer.Option(metavar="NAME", help="For cards of this action.")]
Risk = Annotated[str | None, typer.Option(metavar="NAME", help=f"For cards with this risk: {', '.join(RISKS)}.")]
When = Annotated[
    str | None, typer.Option(metavar="CONDITION", help="Only where an argument meets this, such as 'cents > 10000'.")
]
Everything = Annotated[bool, typer.Option("--all", help="For every card.")]


def _report(found: PolicyView, as_json: bool) -> None:
    def show() -> None:
        show_allowed(found.allowed, found.hosts, found.token_from)
        if found.exposed:
            show_exposed(found.exposed)
        say("Rules:" if found.rules else "No rules: one approval is enough.")
        for rule in found.rules:
            doubt = "" if rule.is_known else " (not defined here)"
            cards = f"{rule.subject} when {rule.when}" if rule.when else rule.subject
            source = f" (set on {rule.set_on}, and binds only services)" if rule.set_on else ""
            say(f"{cards} needs {rule}{source}", (doubt, "yellow"), margin="    ")
        if found.keys or load_settings().is_shared:
            say("Pinned keys, beside this host's own:" if found.keys else "No key is pinned but this host's own.")
        for pinned in found.keys:
            say(
                f"{pinned.name}  {pinned.key}",
                ", and the people who sign in there" if pinned.for_people else "",
                margin="    ",
            )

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
    when: When = None,
    named: Annotated[
        list[str] | None,
        typer.Option(
            "--from", metavar="REVIEWER", help="The approvals must come from these people. Repeat it for each."
        ),
    ] = None,
    elsewhere: Annotated[
        bool,
        typer.Option("--elsewhere", help="The action or the risk is another program's on this host, or a service's."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Require more approvals for some cards. If several rules fit a card, the strictest holds."""
    with operating() as operator:
        _report(
            operator.add_rule(
                action, risk, everything, reviewers, not_own, when=when, named=named or (), elsewhere=elsewhere
            ),
            as_json,
        )


@policy.command()
def drop(
    action: Action = None,
    risk: Risk = None,
    everything: Everything = False,
    when: When = None,
    as_json: JsonFlag = False,
) -> None:
    """Drop a rule. Cards that were prepared while it was in force still need its approvals."""
    with operating() as operator:
        _report(operator.drop_rule(action, risk, everything, when), as_json)


@policy.command()
def trust(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The key's owner. One person's keys share a name.")],
    key: Annotated[
        str, typer.Argument(metavar="KEY", help="The public key, as sayso key or sayso token create prints it.")
    ],
    for_people: Annotated[
        bool, typer.Option("--for-people", help="The key is a server's. Accept each person who has signed in there.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Pin a reviewer's key, so that this host runs what they approve."""
    with operating() as operator:
        _report(operator.trust(name, key, for_people=for_people), as_json)


@policy.command()
def distrust(name: Annotated[str, typer.Argument(metavar="NAME|KEY")], as_json: JsonFlag = False) -> None:
    """Unpin a key, or all of a person's keys. Cards that they approved but that have not run will not run."""
    with operating() as operator:
        _report(operator.distrust(name), as_json)


def key(
    new: Annotated[
        str | None, typer.Option(metavar="FILE", help="Make a key for a service's replicas to share, in a new file.")
    ] = None,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Give this host's and service's names to this key, as theirs is lost.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    if new is not None and take_over:
        raise BadInput("bad_usage", "--new and --take-over are two steps.", "Make the key, and set key_file to it.")
    settings = load_settings()
    public = own_public_key(settings) if new is None else write_new_key(new)
    remark = f"Keep {new} secret, and set key_file to it on each replica. Its public key is:" if new else ""
    if take_over:
        with open_runtime(settings, person(), checks_names=False) as runtime:
            names = " and ".join(build_operator(settings, runtime).take_over_names())
        remark = f"This key now has the name of {names}. Set its rules and pinned keys again: sayso policy"

    def show() -> None:
        if remark:
            say(remark, error=True)
        say(public)

    finish(as_json, {"key": public}, show)
