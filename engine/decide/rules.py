"""Changing this host's allowed hosts, rules and pinned keys. Each function returns the events to record."""

import re

from ..core import events
from ..core.card_contents import RISKS, Requirement
from ..core.errors import BadInput, unknown_name
from ..core.host_policy import EVERYTHING, HostPolicy, plain_name, strictest
from ..core.hosts import parse_host
from ..core.limits import MAX_REVIEWERS
from ..core.next_step import suggest
from ..core.redaction import redact
from ..log.runtime import Runtime
from ..log.signing import KEY_PREFIX
from ..log.view import LogView
from ..ports.rows import FacetRow
from ..ports.tools import Catalogue
from ..views.policy import PinnedKey, PolicyView, RuleView

_A_VARIABLE = re.compile(r"(?!.*[A-Za-z\d]{20})[A-Za-z_][A-Za-z\d_]{0,99}")
_SEE_POLICY = suggest("See", "policy")


def subject_of(action: str | None, risk: str | None, everything: bool) -> str:
    """The name under which a rule for those cards is kept."""
    if (action is not None) + (risk is not None) + everything != 1:
        raise BadInput("bad_usage", "Say which cards the rule is for.", "Name one action, one risk, or all cards.")
    name = plain_name(action or risk or "")
    if not everything and not re.fullmatch(r"[\w.]{1,100}", name):
        raise BadInput("bad_argument", f"{name[:100]!r} names no action or risk.", "Give one name.")
    return EVERYTHING if everything else f"{'action' if action else 'risk'}:{name}"


def check_binds(subject: str, log: LogView, catalogue: Catalogue) -> None:
    """Refuse a rule that no card would meet, going by the actions that are loaded and those that have had a card."""
    kind, _, name = subject.partition(":")
    names = _names_in(catalogue)
    names["action"] |= {facet.action for facet in log.projections.rows(FacetRow) if facet.outcome == "proposed"}
    if subject != EVERYTHING and name not in names[kind]:
        otherwise = "If another program or host defines it, give --elsewhere."
        raise unknown_name(kind, name, names[kind], otherwise=otherwise)


def _names_in(catalogue: Catalogue) -> dict[str, set[str]]:
    actions = [*catalogue.actions.values(), *catalogue.for_people.values(), catalogue.combiner.action]
    risks = {*RISKS, *(plain_name(risk) for action in actions for risk in action.risks)}
    return {"action": {action.name for action in actions}, "risk": risks}


def require(subject: str, reviewers: int, not_own: bool, policy: HostPolicy, host: str) -> list[events.Event]:
    """Add a requirement on top of any rule that the subject already has."""
    if type(reviewers) is not int or not 1 <= reviewers <= MAX_REVIEWERS:
        message = f"A rule cannot ask for {reviewers!r} reviewers."
        raise BadInput("bad_argument", message, f"Give a number from 1 to {MAX_REVIEWERS}.")
    wanted = Requirement(reviewers=reviewers, not_own=not_own)
    if (both := strictest([wanted, policy.rules.get(subject, wanted)])) == Requirement():
        hint = "Ask for 2 reviewers or more, for one who is not the proposer, or for both."
        raise BadInput("bad_argument", "Every card needs one approval already.", hint)
    return [events.RuleAdded(host=host, subject=subject, requires=both)]


def drop(subject: str, policy: HostPolicy, host: str) -> list[events.Event]:
    if subject not in policy.rules:
        raise BadInput("bad_argument", f"There is no rule for {subject}.", _SEE_POLICY)
    return [events.RuleDropped(host=host, subject=subject)]


def allow_host(written: str, variable: str | None, policy: HostPolicy, host: str) -> list[events.Event]:
    """A host that has a token keeps it, unless another variable is named."""
    # A token that was given in place of its variable must reach neither the log nor the message.
    if variable is not None and not (_A_VARIABLE.fullmatch(variable) and redact(variable) == variable):
        raise BadInput("bad_argument", "That is not the name of a variable.", "Give one like NPM_TOKEN, with no $.")
    if variable and parse_host(written).port == 80:
        raise BadInput("bad_argument", "A token goes only over TLS.", "Leave the port out.")
    is_known = (destination := str(parse_host(written))) in policy.hosts and variable in (
        None,
        policy.hosts[destination],
    )
    return [] if is_known else [events.HostAllowed(destination=destination, host=host, variable=variable)]


def remove_host(written: str, policy: HostPolicy, host: str) -> list[events.Event]:
    if (destination := str(parse_host(written))) not in policy.hosts:
        raise BadInput("bad_argument", f"{destination} is not one of the allowed hosts.", suggest("See them", "allow"))
    return [events.HostRemoved(destination=destination, host=host)]


def trust(name: str, key: str, policy: HostPolicy, host: str) -> list[events.Event]:
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise BadInput("bad_argument", f"{name[:100]!r} cannot be a name.", "Use letters, digits and . _ @ -")
    if not re.fullmatch(f"{KEY_PREFIX}[0-9a-f]{{64}}", key := key.strip().lower()):
        raise BadInput("bad_argument", "That is not a public key.", suggest("Its owner gets it from", "key"))
    if (other := policy.trusted.get(key, name := name.casefold())) != name:
        raise BadInput("bad_argument", f"That key is pinned for {other}.", suggest("First", "policy distrust", other))
    return [events.KeyPinned(host=host, name=name, key=key)]


def distrust(name_or_key: str, policy: HostPolicy, host: str) -> list[events.Event]:
    keys = {key: name for key, name in policy.trusted.items() if name_or_key.casefold() in (key, name)}
    if not keys:
        raise BadInput("bad_argument", f"No key is pinned as {name_or_key}.", _SEE_POLICY)
    return [events.KeyUnpinned(host=host, name=name, key=key) for key, name in keys.items()]


def view_policy(policy: HostPolicy, runtime: Runtime) -> PolicyView:
    known = {EVERYTHING, *(f"{kind}:{name}" for kind, names in _names_in(runtime.catalogue).items() for name in names)}
    return PolicyView(
        host=runtime.host.name,
        allowed=tuple(policy.folders),
        exposed=tuple(policy.exposed),
        hosts=tuple(policy.hosts),
        token_from={name: variable for name, variable in policy.hosts.items() if variable},
        rules=[RuleView(subject=name, is_known=name in known, **vars(needs)) for name, needs in policy.rules.items()],
        keys=[PinnedKey(name=name, key=key) for key, name in policy.trusted.items()],
    )
