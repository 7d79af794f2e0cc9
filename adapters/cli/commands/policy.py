"""`policy` and `key`."""

import re
from typing import Annotated

import typer

from ....engine.core.card_contents import Requirement
from ....engine.core.errors import BadInput
from ....engine.core.host_policy import EVERYTHING, plain_name
from ....engine.decide.rules import Rules
from ...app.wiring import Operator
from ...config.settings import load_settings
from ..common import JsonFlag, connected, looking
from ..output import finish, say
from .setup import show_allowed

policy = typer.Typer()
_RISKS = ("delete", "network", "spend", "unconfined", "unsaved_work")

Action = Annotated[str | None, typer.Option(metavar="NAME", help="For cards of this action.")]
Risk = Annotated[str | None, typer.Option(metavar="NAME", help=f"For cards with this risk: {', '.join(_RISKS)}.")]
Everything = Annotated[bool, typer.Option("--all", help="For every card.")]


def _subject(action: str | None, risk: str | None, everything: bool) -> str:
    if (action is not None) + (risk is not None) + everything != 1:
        raise BadInput("bad_usage", "Say which cards the rule is for.", "Give one of --action, --risk and --all.")
    name = plain_name(action or risk or "")
    if not everything and not re.fullmatch(r"[\w.]{1,100}", name):
        raise BadInput("bad_argument", f"{name[:100]!r} names no action or risk.", "Give one name.")
    return EVERYTHING if everything else f"{'action' if action else 'risk'}:{name}"


def _report(operator: Operator, as_json: bool) -> None:
    found = Rules(operator.bench).policy()
    known = {
        EVERYTHING,
        *(f"action:{name}" for name in operator.bench.catalogue.actions),
        *(f"risk:{r}" for r in _RISKS),
    }

    def show() -> None:
        show_allowed(tuple(found.folders))
        say("Rules:" if found.rules else "No rules: one approval is enough.")
        for subject, needs in found.rules.items():
            doubt = "" if subject in known else " (not a name that is known here: check its spelling)"
            say(f"{subject} needs {needs}", (doubt, "yellow"), margin="    ")
        if found.key or found.trusted:
            say("Pinned keys, beside this host's own:" if found.trusted else "No key is pinned but this host's own.")
        for key, name in found.trusted.items():
            say(f"{name}  {key}", margin="    ")

    payload = {
        "host": operator.bench.host.name,
        "allowed": list(found.folders),
        "rules": [{"subject": subject, **needs.model_dump()} for subject, needs in found.rules.items()],
        "keys": [{"name": name, "key": key} for key, name in found.trusted.items()],
    }
    finish(as_json, payload, show)


@policy.callback(invoke_without_command=True)
def show_policy(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show or change this host's approval rules and pinned keys."""
    if not context.invoked_subcommand:
        with looking() as operator:
            _report(operator, as_json)


@policy.command()
def require(
    action: Action = None,
    risk: Risk = None,
    everything: Everything = False,
    reviewers: Annotated[int, typer.Option(min=1, max=9, help="How many different people must approve.")] = 1,
    not_own: Annotated[bool, typer.Option("--not-own", help="Whoever proposed or edited it may not.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Ask more of some cards. The strictest of all the rules that fit a card holds."""
    with connected() as operator:
        Rules(operator.bench).require(
            _subject(action, risk, everything), Requirement(reviewers=reviewers, not_own=not_own)
        )
        _report(operator, as_json)


@policy.command()
def drop(action: Action = None, risk: Risk = None, everything: Everything = False, as_json: JsonFlag = False) -> None:
    """Drop a rule. Cards that were prepared under it still need what it asked."""
    with connected() as operator:
        Rules(operator.bench).drop(_subject(action, risk, everything))
        _report(operator, as_json)


@policy.command()
def trust(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Whose it is. One person's keys share a name.")],
    key: Annotated[str, typer.Argument(metavar="KEY", help="From their sayso key, or sayso token create.")],
    as_json: JsonFlag = False,
) -> None:
    """Pin a reviewer's key, so that this host runs what they approve."""
    from ...store.signing_keys import checked_key

    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise BadInput("bad_argument", f"{name[:100]!r} will not do as a name.", "Use letters, digits and . _ @ -")
    with connected() as operator:
        Rules(operator.bench).trust(name.casefold(), checked_key(key))
        _report(operator, as_json)


@policy.command()
def distrust(name: Annotated[str, typer.Argument(metavar="NAME|KEY")], as_json: JsonFlag = False) -> None:
    """Unpin a key, or all of a person's. What they approved and has not run no longer will."""
    with connected() as operator:
        Rules(operator.bench).distrust(name.casefold())
        _report(operator, as_json)


def key(as_json: JsonFlag = False) -> None:
    """Print your public key, for hosts to pin."""
    from ...store.signing_keys import home_key
    from ...store.state_folder import make_home

    make_home(home := load_settings().home)
    public = home_key(home).key
    finish(as_json, {"key": public}, lambda: say(public))
