"""A host's policy: its allowed folders, and who must approve its cards. A rule can only add to what is required."""

import re
from bisect import bisect
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from . import events
from .card import Approval, Card
from .card_contents import Named, Requirement
from .conditions import Condition
from .ids import is_a_service, service_owner
from .values import JsonObject
from .wrap_options import WrapOptions

EVERYTHING = "all"  # A rule with this subject binds every card. Other subjects are `action:NAME` and `risk:NAME`.
SIGNED_IN = "person:"  # This starts the actor's name of someone who signed in through a company's provider.
_ONE = Requirement()


def plain_name(name: str) -> str:
    return re.sub(r"[\s-]", "_", name.lower())


def strictest(requirements: Iterable[Requirement]) -> Requirement:
    if not (found := [each for each in requirements if each != _ONE]):
        return _ONE
    return Requirement(
        reviewers=max(each.reviewers for each in found),
        not_own=any(each.not_own for each in found),
        named=tuple(dict.fromkeys(group for each in found for group in each.named)),
    )


def rule_name(subject: str, when: Condition | None) -> str:
    return f"{subject} when {when}" if when else subject


def is_among(person: str, group: Named) -> bool:
    """A rule can name `reviewer:ann` by that whole name or as `ann`. Capitals make no difference."""
    return person.casefold() in group.names or person.partition(":")[2].casefold() in group.names


def shortfall(needs: Requirement, people: Collection[str]) -> tuple[int, ...]:
    """How many more approvals a card needs at the least, followed by how many from each list of names."""
    lacking = [max(0, group.at_least - sum(is_among(each, group) for each in people)) for group in needs.named]
    return max([0, needs.reviewers - len(people), *lacking]), *lacking


@dataclass
class HostPolicy:
    key: str | None = None  # This is the host's own key. It is None on an unshared store, where nothing is signed.
    folders: dict[str, None] = field(default_factory=dict[str, None])
    exposed: dict[str, None] = field(default_factory=dict[str, None])  # No built-in name rule denies these files.
    # Every workspace may reach these hosts. Each has the variable that holds its token, if it has one.
    hosts: dict[str, str | None] = field(default_factory=dict[str, str | None])
    saved: dict[str, WrapOptions] = field(default_factory=dict[str, WrapOptions])  # The keys are folders.
    rules: dict[str, events.RuleAdded] = field(default_factory=dict[str, events.RuleAdded])  # The keys are their names.
    # These rules bind only a service's cards. Each is kept by its name and by the other key that set it.
    others_rules: dict[tuple[str, str], events.RuleAdded] = field(
        default_factory=dict[tuple[str, str], events.RuleAdded]
    )
    trusted: dict[str, str] = field(default_factory=dict[str, str])  # This maps each pinned key to its owner's name.
    vouching: set[str] = field(default_factory=set[str])  # These keys vouch for the people who sign in at their server.
    holders: dict[str, set[str]] = field(default_factory=dict[str, set[str]])  # These keys have each name.
    claims: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])  # This key claimed each name, as a host.
    earlier_actors: set[str] = field(default_factory=set[str])
    offers: dict[str, events.ToolsOffered] = field(default_factory=dict[str, events.ToolsOffered])
    _claimed: set[str] = field(default_factory=set[str])
    # For each key, these are the positions at which it was pinned and unpinned, in turn.
    _pinnings: dict[str, list[int]] = field(default_factory=dict[str, list[int]])

    def notice(self, event: events.Event, key: str | None) -> None:
        """Take from a policy event of any host what concerns them all.

        `key` has signed it. Call this before `apply`.
        """
        if isinstance(event, events.ToolsOffered) and key in self.holders.get(service_owner(event.service), {None}):
            self.offers[event.service] = event
        if key is None:
            return
        if isinstance(event, events.NameClaimed):
            self.holders[event.name] = {key}
            self._claimed.add(event.name)
        elif (name := f"the host {vars(event).get('host')}") not in self._claimed:
            self.holders.setdefault(name, set()).add(key)
        if isinstance(event, events.RuleAdded) and key != self.key:
            self.others_rules[rule_name(event.subject, event.when), key] = event
        elif isinstance(event, events.RuleDropped):
            # A service with no such rule of its own lifts the other hosts' from its cards, as they may be gone.
            dropped = rule_name(event.subject, event.when)
            lifts_all = key == self.key and dropped not in self.rules
            for place in [each for each in self.others_rules if each[0] == dropped and (lifts_all or key == each[1])]:
                del self.others_rules[place]

    def apply(self, event: events.Event | None, stored: events.Event, position: int) -> None:
        """Apply one policy event. `event` is the unredacted form of `stored`, or None if that has been lost."""
        if isinstance(event, events.KeyEvent) and isinstance(event, events.KeyPinned) != (event.key in self.trusted):
            self._pinnings.setdefault(event.key, []).append(position)
        match event:
            case events.FolderAllowed():
                self.folders[event.path] = None
            case events.FolderRemoved():
                self.folders.pop(event.path, None)
            case events.FileExposed():
                self.exposed[event.path] = None
            case events.FileHidden():
                self.exposed.pop(event.path, None)
            case events.HostAllowed():
                self.hosts[event.destination] = event.variable
            case events.OptionsSaved():
                self.saved[event.path] = event.options
            case events.HostRemoved():
                self.hosts.pop(event.destination, None)
            case events.RuleAdded():
                self.rules[rule_name(event.subject, event.when)] = event
            case events.RuleDropped():
                self.rules.pop(rule_name(event.subject, event.when), None)
            case events.KeyPinned():
                self.trusted[event.key] = event.name
                (self.vouching.add if event.for_people else self.vouching.discard)(event.key)
            case events.KeyUnpinned():
                self.trusted.pop(event.key, None)
                self.vouching.discard(event.key)
            case events.NameClaimed():
                self.claims.add((event.name, event.host))
                self.earlier_actors.update(event.earlier_actors)
            case _:
                # The event's path was erased, so treat every folder as disallowed, or every file as hidden.
                if isinstance(stored, events.FolderRemoved):
                    self.folders.clear()
                if isinstance(stored, events.FileHidden):
                    self.exposed.clear()
                if isinstance(stored, events.OptionsSaved):
                    self.saved.clear()

    def requirement(self, actions: Iterable[str], risks: Iterable[str], args: JsonObject, owner: str) -> Requirement:
        if not (rules := [*self.rules.values(), *(self.others_rules.values() if is_a_service(owner) else ())]):
            return _ONE
        # A rule for `git_reset` also binds the gated tool `git.git_reset`.
        names = (name for action in actions for name in (action, *action.split(".")[1:2]))
        subjects = (EVERYTHING, *(f"action:{name}" for name in names), *(f"risk:{plain_name(risk)}" for risk in risks))
        return strictest(
            rule.requires for rule in rules if rule.subject in subjects and (not rule.when or rule.when.is_met(args))
        )

    def requirement_of(self, card: Card) -> Requirement:
        """What a card needs now.

        A rule that was in force when the card was prepared still binds it, even if it has been dropped.
        """
        proposal = card.proposal
        now = self.requirement(
            (proposal.action, *proposal.step_actions), proposal.preview.risks, proposal.args, proposal.owner
        )
        return proposal.requires if now is _ONE else strictest([proposal.requires, now])

    def person(self, actor: str, key: str | None) -> str | None:
        """The person behind an actor and a key, or None for a stranger. On a shared store only the key counts."""
        if self.key is None:
            return actor
        if key in self.vouching and actor.startswith(SIGNED_IN):
            return actor.removeprefix(SIGNED_IN).casefold()
        return self.trusted.get(key or "") or (self.key if key == self.key else None)

    def trusted_at(self, position: int, key: str | None) -> bool:
        """Whether the host accepted a key at that point in the log, whatever has become of the key since."""
        return self.key in (None, key) or bisect(self._pinnings.get(key or "", ()), position) % 2 == 1

    def was_unpinned_after(self, position: int, key: str | None) -> bool:
        return any(at > position for at in self._pinnings.get(key or "", [])[1::2])

    def is_proposer(self, card: Card, approval: Approval) -> bool:
        authors = {self.person(author.actor, author.key) for author in card.proposal.authors}
        return self.person(approval.by, approval.key) in authors - {None}

    def reviewers(self, card: Card) -> Mapping[str, Approval]:
        """The approvals that count towards the card's requirement, one for each person.

        Carried approvals count only beside one that was given for this very card.
        """
        not_own = self.requirement_of(card).not_own

        def by_person(approvals: Iterable[Approval]) -> dict[str, Approval]:
            counted = (each for each in approvals if not (not_own and self.is_proposer(card, each)))
            return {person: each for each in counted if (person := self.person(each.by, each.key))}

        own = by_person(card.approvals)
        return own and by_person(card.carried) | own

    def has_enough(self, card: Card) -> bool:
        return not shortfall(self.requirement_of(card), self.reviewers(card))[0]
