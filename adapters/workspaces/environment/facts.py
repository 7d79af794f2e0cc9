"""What a profile can ask about the person: their variables, and values in their settings for the agent."""

import os
from collections.abc import Mapping
from functools import cached_property
from string import Template
from typing import Any, cast

from ...config.profiles import Profile
from ...sandbox.showing.logins import parsed
from ...sandbox.showing.places import MOVED, in_home


def filled(template: Any, values: Mapping[str, str]) -> Any:
    if isinstance(template, dict):
        return {filled(name, values): filled(each, values) for name, each in cast("dict[str, Any]", template).items()}
    if isinstance(template, list):
        return [filled(each, values) for each in cast("list[Any]", template)]
    return Template(template).safe_substitute(values) if isinstance(template, str) else template


def value_at(settings: object, path: list[str]) -> Any:
    for name in path:
        settings = cast("dict[str, Any]", settings).get(name) if isinstance(settings, dict) else None
    return settings


class Facts:
    def __init__(self, profile: Profile, cwd: str, logins: Mapping[str, str]) -> None:
        """`logins` has the sign-in that was made inside a workspace, by the names of its files."""
        self._profile, self._logins = profile, logins
        self.has_login = bool(logins)
        self.values = {"folder": cwd}  # These can be filled in anywhere in the profile.
        for name, source in profile.facts.items():
            self.values[name] = found if isinstance(found := self.look_up(source), str) else ""

    @cached_property
    def variables(self) -> dict[str, str]:
        """The agent's settings can set variables too, and those win, as they do outside."""
        tables = (self.look_up(source) for source in self._profile.variables_in)
        found = (each for table in tables if isinstance(table, dict) for each in cast("dict[str, Any]", table).items())
        return {**os.environ, **{name: str(value) for name, value in found}}

    @property
    def is_signed_in(self) -> bool:
        return self.has_login or any(os.path.exists(self.source_of(name)) for name in self._profile.login)

    def source_of(self, name: str) -> str:
        """Where the person has a file that the profile names."""
        return name if os.path.isabs(name) else in_home(name, MOVED | self._profile.moved_by)

    def settings_in(self, name: str) -> dict[str, Any]:
        if name in self._logins:
            return parsed(name, self._logins[name].encode()) or {}
        if not os.access(path := self.source_of(name), os.R_OK) or not os.path.isfile(path):
            return {}
        with open(path, "rb") as file:
            return parsed(name, file.read()) or {}

    def look_up(self, source: str) -> object:
        """The value at a place like `FILE:table.name`."""
        name, _, path = source.partition(":")
        return value_at(self.settings_in(name), filled(path.split("."), self.values))
