"""A host's policy: its allowed folders, and who must approve its cards. A rule can only add to what is required."""

import re
from bisect import bisect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from . import events
from .card import Approval, Card
from .card_contents import Requirement
from .wrap_options import WrapOptions

EVERYTHING = "all"  # A rule with this subject binds every card. Other subjects are `action:NAME` and `risk:NAME`.
_ONE = Requirement()


def plain_name(name: str) -> str:
    return re.sub(r"[\s-]", "_", name.lower())


def strictest(requirements: Iterable[Requirement]) -> Requirement:
    if not (found := [each for each in requirements if each != _ONE]):
        return _ONE
    return Requirement(reviewers=max(each.reviewers for each in found), not_own=any(each.not_own for each in found))


@dataclass
class HostPolicy:
    key: str | None = None  # This is the host's own key. It is None on an unshared store, where nothing is signed.
    folders: dict[str, None] = field(default_factory=dict[str, None])
    exposed: dict[str, None] = field(default_factory=dict[str, None])  # No built-in name rule denies these files.
    # Every workspace may reach these hosts. Each has the variable that holds its token, if it has one.
    hosts: dict[str, str | None] = field(default_factory=dict[str, str | None])
    saved: dict[str, WrapOptions] = field(default_factory=dict[str, WrapOptions])  # The keys are folders.
    rules: dict[str, Requirement] = field(default_factory=dict[str, Requirement])
    trusted: dict[str, str] = field(default_factory=dict[str, str])  # This maps each pinned key to its owner's name.
    # For each key, these are the positions at which it was pinned and unpinned, in turn.
    _pinnings: dict[str, list[int]] = field(default_factory=dict[str, list[int]])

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
                self.rules[event.subject] = event.requires
            case events.RuleDropped():
                self.rules.pop(event.subject, None)
            case events.KeyPinned():
                self.trusted[event.key] = event.name
            case events.KeyUnpinned():
                self.trusted.pop(event.key, None)
            case _:
                # The event's path was erased, so treat every folder as disallowed, or every file as hidden.
                if isinstance(stored, events.FolderRemoved):
                    self.folders.clear()
                if isinstance(stored, events.FileHidden):
                    self.exposed.clear()
                if isinstance(stored, events.OptionsSaved):
                    self.saved.clear()

    def requirement(self, actions: Iterable[str], risks: Iterable[str]) -> Requirement:
        if not self.rules:
            return _ONE
        # A rule for `git_reset` also binds the gated tool `git.git_reset`.
        names = (name for action in actions for name in (action, *action.split(".")[1:2]))
        subjects = (EVERYTHING, *(f"action:{name}" for name in names), *(f"risk:{plain_name(risk)}" for risk in risks))
        return strictest(self.rules[subject] for subject in subjects if subject in self.rules)

    def requirement_of(self, card: Card) -> Requirement:
        """What a card needs now.

        A rule that was in force when the card was prepared still binds it, even if it has been dropped.
        """
        proposal = card.proposal
        now = self.requirement((proposal.action, *proposal.step_actions), proposal.preview.risks)
        return proposal.requires if now is _ONE else strictest([proposal.requires, now])

    def person(self, actor: str, key: str | None) -> str | None:
        """The person behind an actor and a key, or None for a stranger. On a shared store only the key counts."""
        if self.key is None:
            return actor
        return self.trusted.get(key or "") or (self.key if key == self.key else None)

    def trusted_at(self, position: int, key: str | None) -> bool:
        """Whether the host accepted a key at that point in the log, whatever has become of the key since."""
        return self.key in (None, key) or bisect(self._pinnings.get(key or "", ()), position) % 2 == 1

    def is_proposer(self, card: Card, approval: Approval) -> bool:
        authors = {self.person(author.actor, author.key) for author in card.proposal.authors}
        return self.person(approval.by, approval.key) in authors - {None}

    def reviewers(self, card: Card) -> Mapping[str, Approval]:
        """The approvals that count towards the card's requirement, one for each person."""
        not_own = self.requirement_of(card).not_own
        counted = (each for each in card.approvals if not (not_own and self.is_proposer(card, each)))
        return {person: each for each in counted if (person := self.person(each.by, each.key))}
