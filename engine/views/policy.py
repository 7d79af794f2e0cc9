"""A host's policy: its allowed folders, files and hosts, its approval rules and the keys that it has pinned."""

import operator

from pydantic import Field

from ..core.card_contents import Requirement
from .base import NotInJson, View, is_absent


class RuleView(Requirement):
    subject: str
    when: str | None = Field(exclude_if=is_absent)
    set_on: str | None = Field(exclude_if=is_absent)  # That other host set the rule, which binds only services' cards.
    is_known: NotInJson[bool]  # The rule names an action or a risk that exists here, so it is probably spelt right.


class PinnedKey(View):
    name: str
    key: str
    for_people: bool = Field(default=False, exclude_if=operator.not_)


class PolicyView(View):
    host: str
    allowed: tuple[str, ...]
    exposed: tuple[str, ...]
    hosts: tuple[str, ...]  # Every workspace may reach these hosts.
    token_from: dict[str, str] = Field(exclude_if=is_absent)  # This maps a host to the variable that holds its token.
    rules: list[RuleView]
    keys: list[PinnedKey]


class AllowedFolders(View):
    allowed: tuple[str, ...]
    warnings: tuple[str, ...] = Field(exclude_if=is_absent)


class ExposedFiles(View):
    exposed: tuple[str, ...]


class AllowedHosts(View):
    hosts: tuple[str, ...]
    token_from: dict[str, str] = Field(exclude_if=is_absent)

    @classmethod
    def of(cls, policy: PolicyView) -> "AllowedHosts":
        return cls(hosts=policy.hosts, token_from=policy.token_from)
