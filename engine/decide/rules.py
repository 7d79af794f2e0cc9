"""Changing this host's allowed hosts, rules and pinned keys. Each function returns the events to record."""

import re
from collections.abc import Collection, Sequence

from ..audit.entries import indexed_record
from ..core import events
from ..core.card_contents import RISKS, Named, Requirement
from ..core.conditions import Condition
from ..core.errors import BadInput, Refusal, unknown_name
from ..core.host_policy import EVERYTHING, HostPolicy, plain_name, rule_name, strictest
from ..core.hosts import parse_host
from ..core.ids import is_a_service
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
_MOST_NAMED = 100
_SEE_POLICY = suggest("See", "policy")


def subject_of(action: str | None, risk: str | None, everything: bool) -> str:
    """The name under which a rule for those cards is kept."""
    if (action is not None) + (risk is not None) + everything != 1:
        raise BadInput("bad_usage", "Say which cards the rule is for.", "Name one action, one risk, or all cards.")
    name = plain_name(action or risk or "")
    if not everything and not re.fullmatch(r"[\w.]{1,100}", name):
        raise BadInput("bad_argument", f"{name[:100]!r} names no action or risk.", "Give one name.")
    return EVERYTHING if everything else f"{'action' if action else 'risk'}:{name}"


def check_binds(subject: str, when: Condition | None, log: LogView, catalogue: Catalogue) -> None:
    """Refuse a rule that no card would meet, going by the actions that are loaded and those that have had a card."""
    kind, _, name = subject.partition(":")
    names, others = _names_in(catalogue), dict[str, str]()
    for facet in (each for each in log.projections.rows(FacetRow) if each.outcome == "proposed"):
        card = log.card_as_stored(indexed_record(log, facet.position).stream)
        if log.is_own(card) or is_a_service(card.proposal.owner):
            names["action"].add(facet.action)
            names["risk"].update(map(plain_name, card.preview.risks))
        else:
            others[facet.action] = card.proposal.origin.host
    arguments = _offered_actions(log)
    names["action"].update(arguments)
    if subject != EVERYTHING and name not in names[kind]:
        if kind == "action" and name in others:
            message = f"The cards of {name} run on {others[name]}, and a rule that is set here would not bind them."
            raise BadInput("unknown_action", message, f"Set the rule on {others[name]}.")
        otherwise = "If another program on this host defines it, or a service does, give --elsewhere."
        raise unknown_name(kind, name, names[kind], otherwise=otherwise)
    known = catalogue.actions[name].arguments.model_fields if name in catalogue.actions else arguments.get(name)
    if when and kind == "action" and known is not None and (first := when.argument.split(".")[0]) not in known:
        raise unknown_name("argument", first, known)


def _offered_actions(log: LogView) -> dict[str, Collection[str]]:
    """Each action of a service, with the names of its arguments."""
    offered = (tool for event in log.policy().offers.values() for tool in log.attachment(event, "body") or ())
    return {tool["name"]: tool["arguments"].get("properties", ()) for tool in offered if tool["kind"] == "action"}


def _names_in(catalogue: Catalogue) -> dict[str, set[str]]:
    actions = [*catalogue.actions.values(), *catalogue.for_people.values(), catalogue.combiner.action]
    risks = {*RISKS, *(plain_name(risk) for action in actions for risk in action.risks)}
    return {"action": {action.name for action in actions}, "risk": risks}


def requirement_of(reviewers: int, not_own: bool, names: Sequence[str]) -> Requirement:
    if type(reviewers) is not int or not 1 <= reviewers <= MAX_REVIEWERS:
        message = f"A rule cannot ask for {reviewers!r} reviewers."
        raise BadInput("bad_argument", message, f"Give a number from 1 to {MAX_REVIEWERS}.")
    if len(names) > _MOST_NAMED:
        raise Refusal("too_large", f"A rule can name at most {_MOST_NAMED} reviewers.", "Name fewer.")
    if odd := [name for name in names if not re.fullmatch(r"[\w.@:+'-]{1,200}", name.strip())]:
        raise BadInput("bad_argument", f"{odd[0][:100]!r} is not one reviewer's name.", "Give each name by itself.")
    listed = tuple(sorted({name.strip().casefold() for name in names}))
    named = (Named(names=listed, at_least=min(reviewers, len(listed))),) if listed else ()
    return Requirement(reviewers=reviewers, not_own=not_own, named=named)


def require(
    subject: str, when: Condition | None, wanted: Requirement, policy: HostPolicy, host: str
) -> list[events.Event]:
    """Add a requirement on top of any rule that the subject already has with the same condition."""
    earlier = policy.rules.get(rule_name(subject, when))
    if (both := strictest([earlier.requires if earlier else wanted, wanted])) == Requirement():
        hint = "Ask for 2 reviewers or more, for one who is not the proposer, or for one from a list."
        raise BadInput("bad_argument", "Every card needs one approval already.", hint)
    return [events.RuleAdded(host=host, subject=subject, when=when, requires=both)]


def drop(subject: str, when: Condition | None, policy: HostPolicy, host: str) -> list[events.Event]:
    others = (name for name, _ in policy.others_rules) if _has_a_service(policy) else ()
    if (name := rule_name(subject, when)) not in (*policy.rules, *others):
        raise BadInput("bad_argument", f"This host has no rule for {name}.", _SEE_POLICY)
    return [events.RuleDropped(host=host, subject=subject, when=when)]


def _has_a_service(policy: HostPolicy) -> bool:
    return any(is_a_service(name) for name, _ in policy.claims)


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


def trust(name: str, key: str, for_people: bool, policy: HostPolicy, host: str) -> list[events.Event]:
    if not re.fullmatch(r"[\w.@-]{1,64}", name):
        raise BadInput("bad_argument", f"{name[:100]!r} cannot be a name.", "Use letters, digits and . _ @ -")
    if not re.fullmatch(f"{KEY_PREFIX}[0-9a-f]{{64}}", key := key.strip().lower()):
        raise BadInput("bad_argument", "That is not a public key.", suggest("Its owner gets it from", "key"))
    if (other := policy.trusted.get(key, name := name.casefold())) != name:
        raise BadInput("bad_argument", f"That key is pinned for {other}.", suggest("First", "policy distrust", other))
    return [events.KeyPinned(host=host, name=name, key=key, for_people=for_people)]


def distrust(name_or_key: str, policy: HostPolicy, host: str) -> list[events.Event]:
    keys = {key: name for key, name in policy.trusted.items() if name_or_key.casefold() in (key, name)}
    if not keys:
        raise BadInput("bad_argument", f"No key is pinned as {name_or_key}.", _SEE_POLICY)
    return [events.KeyUnpinned(host=host, name=name, key=key) for key, name in keys.items()]


def view_policy(log: LogView, runtime: Runtime) -> PolicyView:
    policy = log.policy()
    known = {EVERYTHING, *(f"{kind}:{name}" for kind, names in _names_in(runtime.catalogue).items() for name in names)}
    known.update(f"action:{name}" for name in _offered_actions(log))
    others = policy.others_rules.values() if _has_a_service(policy) else ()

    def view(rule: events.RuleAdded, set_on: str | None) -> RuleView:
        when, is_known = rule.when and str(rule.when), rule.subject in known
        return RuleView(subject=rule.subject, when=when, set_on=set_on, is_known=is_known, **vars(rule.requires))

    return PolicyView(
        host=runtime.name,
        allowed=tuple(policy.folders),
        exposed=tuple(policy.exposed),
        hosts=tuple(policy.hosts),
        token_from={name: variable for name, variable in policy.hosts.items() if variable},
        rules=[view(rule, None) for rule in policy.rules.values()] + [view(rule, rule.host) for rule in others],
        keys=[PinnedKey(name=name, key=key, for_people=key in policy.vouching) for key, name in policy.trusted.items()],
    )
