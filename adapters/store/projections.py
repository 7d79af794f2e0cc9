"""Projection rows in SQL."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, insert, or_, select, update

from ...engine.core import lossless
from ...engine.core.card import Status
from ...engine.ports import R
from ...engine.projections.rows import (
    ActivityFilter,
    ActivityRow,
    CardRow,
    ConversationRow,
    PlanRow,
    RequestRow,
    Row,
    TokenRow,
)
from .tables import PROJECTIONS

_PAGE = 1_000
_cards, _plans, _activity = PROJECTIONS[CardRow], PROJECTIONS[PlanRow], PROJECTIONS[ActivityRow]
_ADD = {kind: insert(table) for kind, table in PROJECTIONS.items()}
_KEYED = {kind: table for kind, table in PROJECTIONS.items() if "id" in kind._fields}
_GET = {kind: select(table).where(table.c.id == bindparam("wanted")) for kind, table in _KEYED.items()}
_REMOVE = {kind: delete(table).where(table.c.id == bindparam("wanted")) for kind, table in _KEYED.items()}
_ROWS = {
    kind: select(table).where(table.c.position > bindparam("after")).order_by(table.c.position).limit(_PAGE)
    for kind, table in PROJECTIONS.items()
}
_SET_STATUS = update(_cards).where(_cards.c.id == bindparam("wanted")).values(status=bindparam("new_status"))


def _storable(text: str) -> str:
    # PostgreSQL's text cannot hold a NUL.
    return lossless.escape(text).replace("\0", "\\x00")


def _load(kind: type[R], values: Iterable[Any]) -> R:
    loaded: Any = (lossless.unescape(value) if isinstance(value, str) else value for value in values)
    return kind(*loaded)


class SqlProjections:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, kind: type[R], key: str) -> R | None:
        row = self._connection.execute(_GET[kind], {"wanted": _storable(key)}).first()
        return None if row is None else _load(kind, row)

    def rows(self, kind: type[R]) -> Iterator[R]:
        after = -(2**63)
        while True:
            page = [_load(kind, row) for row in self._connection.execute(_ROWS[kind], {"after": after})]
            yield from page
            if len(page) < _PAGE:
                return
            after = page[-1].position

    def ids(self, kind: type[CardRow | PlanRow | ConversationRow], prefix: str, limit: int) -> list[str]:
        # A range, because LIKE would not use the index. Ids are shorter than this bound, and end at `z`.
        key = PROJECTIONS[kind].c.id
        return list(self._connection.scalars(select(key).where(key.between(prefix, prefix + "z" * 16)).limit(limit)))

    def cards(
        self,
        *,
        plan: str | None = None,
        key: str | None = None,
        statuses: Sequence[Status] = (),
        actions: Sequence[str] = (),
        newest: int | None = None,
        before: int | None = None,
        plans_by: str | None = None,
    ) -> list[CardRow]:
        wanted = {"plan": [plan] if plan else (), "key": [key] if key else (), "status": statuses, "action": actions}
        conditions: list[ColumnElement[bool]] = [_cards.c[name].in_(each) for name, each in wanted.items() if each]
        if before is not None:
            conditions.append(_cards.c.position < before)
        if plans_by is not None:
            conditions.append(exists().where(_plans.c.id == _cards.c.plan, _plans.c.proposed_by == plans_by))
        return self._newest(CardRow, newest, conditions)

    def plans(self, newest: int, before: int | None = None) -> list[PlanRow]:
        return self._newest(PlanRow, newest, [] if before is None else [_plans.c.position < before])

    def conversations(self, newest: int) -> list[ConversationRow]:
        return self._newest(ConversationRow, newest, [])

    def activity(self, wanted: ActivityFilter) -> list[ActivityRow]:
        columns = _activity.c
        exact = {"action": wanted.action, "outcome": wanted.outcome, "card": wanted.card, "plan": wanted.plan}
        conditions = [columns[name] == _storable(value) for name, value in exact.items() if value is not None]
        if wanted.actor is not None:
            actor = _storable(wanted.actor)
            conditions.append(or_(columns.actor == actor, columns.actor.startswith(f"{actor}:", autoescape=True)))
        if wanted.since is not None:
            conditions.append(columns.time >= wanted.since)
        if wanted.until is not None:
            conditions.append(columns.time < wanted.until)
        if wanted.before is not None:
            conditions.append(columns.position < wanted.before)
        return self._newest(ActivityRow, wanted.newest, conditions)

    def _newest(self, kind: type[R], most: int | None, conditions: Sequence[ColumnElement[bool]]) -> list[R]:
        """The last rows that match, oldest first."""
        table = PROJECTIONS[kind]
        query = select(table).where(*conditions).order_by(table.c.position.desc()).limit(most)
        return [_load(kind, row) for row in self._connection.execute(query)][::-1]

    def add(self, row: Row) -> None:
        values = (_storable(value) if isinstance(value, str) else value for value in row)
        self._connection.execute(_ADD[type(row)], dict(zip(row._fields, values, strict=True)))

    def set_status(self, card: str, status: Status) -> None:
        self._connection.execute(_SET_STATUS, {"wanted": card, "new_status": status})

    def remove(self, kind: type[TokenRow | RequestRow], key: str) -> None:
        self._connection.execute(_REMOVE[kind], {"wanted": key})

    def clear(self) -> None:
        for table in PROJECTIONS.values():
            self._connection.execute(delete(table))
