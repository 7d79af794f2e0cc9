"""The methods of `Sayso` that answer with the CLI's JSON: history, diffs, rules and audit."""

import os
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ...engine.api.operator import Operator
from ...engine.views.files import CommitDiffs
from ..app.export_files import export_to_file, replay_file
from ..config.filters import LAST_POSITION, activity_filter, export_scope, parse_point
from ..config.settings import Settings
from ..feed.exporting import Form
from ..feed.webhooks import Webhooks
from .asynchrony import async_form
from .errors import explaining_os_errors, validated
from .values import Json, PathLike, Position, need_list, plain

if TYPE_CHECKING:
    from ..feed.metrics import Metrics

_Count = Annotated[int, Field(ge=1, le=LAST_POSITION)]


class Reports:
    _operator: Operator
    _settings: Settings

    @validated
    def plans(self, *, limit: _Count = 20, before: _Count | None = None) -> Json:
        return plain(self._operator.plans(limit, before))

    @validated
    def activity(
        self,
        *,
        action: str | None = None,
        actor: str | None = None,
        outcome: str | None = None,
        card: str | None = None,
        plan: str | None = None,
        path: PathLike | None = None,
        proposed_by: str | None = None,
        reads_for: str | None = None,
        since: str | None = None,
        until: str | None = None,
        limit: _Count = 50,
        before: _Count | None = None,
    ) -> Json:
        wanted = activity_filter(
            limit,
            action=action,
            actor=actor,
            outcome=outcome,
            card=card,
            plan=plan,
            path=None if path is None else os.fspath(path),
            proposed_by=proposed_by,
            reads_for=reads_for,
            since=since,
            until=until,
            before=before,
        )
        return plain(self._operator.activity(wanted))

    @validated
    def trash(self, *, limit: _Count = 50) -> Json:
        return plain(self._operator.trash(limit))

    @validated
    def diff(self, card: str, path: PathLike | None = None, *, names: bool = False, since: str | None = None) -> Json:
        """Every path that a card changes, or a plan's net change, with whole diffs."""
        return plain(
            self._operator.changed_paths(card, os.fspath(path) if path else None, since).whole(names_only=names)
        )

    @validated
    def patch(self, card: str, path: PathLike | None = None, *, since: str | None = None) -> bytes:
        """The same, as `git apply` takes it."""
        return self._operator.changed_paths(card, os.fspath(path) if path else None, since).patch()

    @validated
    def commits(self, card: str) -> Json:
        """Each commit that a card adds, with its message and its own diff."""
        return plain(CommitDiffs(commits=[each.whole() for each in self._operator.commits(card)]))

    @explaining_os_errors()
    def policy(self) -> Json:
        """This host's allowed folders, approval rules and pinned keys."""
        return plain(self._operator.policy())

    @validated
    def add_rule(
        self,
        *,
        action: str | None = None,
        risk: str | None = None,
        all_cards: bool = False,
        reviewers: int = 1,
        not_own: bool = False,
        when: str | None = None,
        from_: str | list[str] | tuple[str, ...] = (),
        elsewhere: bool = False,
    ) -> Json:
        """Ask for more approvals on the cards of one action, on those with one risk, or on all cards."""
        return plain(
            self._operator.add_rule(
                action, risk, all_cards, reviewers, not_own, when=when, named=need_list(from_), elsewhere=elsewhere
            )
        )

    @validated
    def drop_rule(
        self, *, action: str | None = None, risk: str | None = None, all_cards: bool = False, when: str | None = None
    ) -> Json:
        return plain(self._operator.drop_rule(action, risk, all_cards, when))

    @validated
    def replay(self, export: PathLike | None = None, *, to: Position | str | None = None) -> Json:
        """Rebuild all state from the events. This raises if that differs from what is stored."""
        point = None if to is None else parse_point("to", to)
        result = self._operator.replay(point) if export is None else replay_file(os.fspath(export), point)
        if result.error:
            raise result.error
        return plain(result)

    @validated
    def state(self, at: Position | str, *, limit: _Count = 50, before: _Count | None = None) -> Json:
        """The allowed folders and the latest cards, as they stood at a position or a time."""
        return plain(self._operator.state_at(parse_point("at", at), limit, before))

    @validated
    def export(
        self,
        path: PathLike,
        *,
        format: Form | None = None,
        attachments: bool = False,
        plan: str | None = None,
        since: str | None = None,
        until: str | None = None,
    ) -> Json:
        """Write the verified log to a new file, or only the part that is about one plan or one range of time."""
        scope = export_scope(plan, since, until)
        return export_to_file(self._operator, os.fspath(path), format, scope, attachments=attachments)

    @explaining_os_errors()
    def metrics(self) -> str:
        """The Prometheus metrics, as text for a route of your own."""
        return self._metrics.text()

    @cached_property
    def _metrics(self) -> "Metrics":
        from ..feed.metrics import Metrics

        return Metrics(self._operator, Webhooks(self._settings, self._operator))

    plans_async = async_form(plans)
    activity_async = async_form(activity)
    trash_async = async_form(trash)
    diff_async = async_form(diff)
    patch_async = async_form(patch)
    commits_async = async_form(commits)
    policy_async = async_form(policy)
    add_rule_async = async_form(add_rule)
    drop_rule_async = async_form(drop_rule)
    replay_async = async_form(replay)
    state_async = async_form(state)
    export_async = async_form(export)
    metrics_async = async_form(metrics)
