"""The methods of `Sayso` that answer with the CLI's JSON: history, diffs, rules and audit."""

import json
import os
from typing import Any

from ...engine.api.operator import Operator
from ...engine.core.errors import BadInput
from ...engine.views.base import View
from ..app.export_files import export_to_file, replay_file, verify_file
from ..config.filters import LAST_POSITION, activity_filter
from ..feed.exporting import Form

_Path = str | os.PathLike[str]
_Json = dict[str, Any]


class Reports:
    _operator: Operator

    def plans(self, *, limit: int = 20, before: int | None = None) -> _Json:
        return _plain(self._operator.plans(_checked(limit), before))

    def activity(
        self,
        *,
        action: str | None = None,
        actor: str | None = None,
        outcome: str | None = None,
        card: str | None = None,
        plan: str | None = None,
        since: str | None = None,
        until: str | None = None,
        limit: int = 50,
        before: int | None = None,
    ) -> _Json:
        wanted = activity_filter(_checked(limit), action, actor, outcome, card, plan, since, until, before)
        return _plain(self._operator.activity(wanted))

    def trash(self, *, limit: int = 50) -> _Json:
        return _plain(self._operator.trash(_checked(limit)))

    def diff(self, card: str, path: _Path | None = None, *, names: bool = False) -> _Json:
        """Every path that a command or an edit changes, with whole diffs."""
        return _plain(self._operator.changed_paths(card, os.fspath(path) if path else None).whole(names_only=names))

    def policy(self) -> _Json:
        """This host's allowed folders, approval rules and pinned keys."""
        return _plain(self._operator.policy())

    def add_rule(
        self,
        *,
        action: str | None = None,
        risk: str | None = None,
        all_cards: bool = False,
        reviewers: int = 1,
        not_own: bool = False,
    ) -> _Json:
        """Ask for more approvals on the cards of one action, on those with one risk, or on all cards."""
        return _plain(self._operator.add_rule(action, risk, all_cards, reviewers, not_own))

    def drop_rule(self, *, action: str | None = None, risk: str | None = None, all_cards: bool = False) -> _Json:
        return _plain(self._operator.drop_rule(action, risk, all_cards))

    def verify(self, export: _Path | None = None) -> _Json:
        """Verify this store's log, or an export. This raises if an event was edited, removed, reordered or cut off."""
        return _plain(self._operator.verify() if export is None else verify_file(os.fspath(export)))

    def replay(self, export: _Path | None = None, *, to: int | None = None) -> _Json:
        """Rebuild all state from the events. This raises if that differs from what is stored."""
        to = to and _checked(to, "to")
        result = self._operator.replay(to) if export is None else replay_file(os.fspath(export), to)
        if result.error:
            raise result.error
        return _plain(result)

    def export(self, path: _Path, *, format: Form | None = None, attachments: bool = False) -> _Json:
        """Write the verified log to a new file."""
        return export_to_file(self._operator, os.fspath(path), format, attachments=attachments)


def _plain(view: View) -> _Json:
    """A view as parsing its JSON would give it, with lists in place of tuples."""
    return json.loads(json.dumps(view.as_json()))


def _checked(number: int, name: str = "limit") -> int:
    if type(number) is not int or not 0 < number <= LAST_POSITION:
        raise BadInput("bad_argument", f"{name} cannot be {number!r}.", "Give a positive whole number.")
    return number
