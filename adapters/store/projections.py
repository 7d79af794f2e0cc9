"""Projection rows in SQL."""

from collections.abc import Callable, Collection, Iterator, Sequence
from operator import eq, gt
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    bindparam,
    delete,
    exists,
    func,
    insert,
    select,
    tuple_,
    update,
)

from ...engine.core.card import OPEN
from ...engine.core.transitions import Status
from ...engine.ports.rows import (
    ActivityRow,
    CardRow,
    ConversationRow,
    FacetRow,
    MatchRow,
    MoveRow,
    PathRow,
    PlanRow,
    RequestRow,
    Row,
    TokenRow,
    TouchRow,
)
from ...engine.ports.store import R
from .indexes import SqlIndexes
from .query_cache import QueryCache
from .statements import Sql, Statement, insert_if_absent
from .stored_text import loaded, storable, stored
from .tables import PROJECTIONS

_PAGE = 1_000
_cards, _plans, _facets = PROJECTIONS[CardRow], PROJECTIONS[PlanRow], PROJECTIONS[FacetRow]
# A facet has an id too, but `add_entry` writes it without the cache knowing, so it is never looked up through that.
_KEYED = {kind: table for kind, table in PROJECTIONS.items() if "id" in kind._fields and kind is not FacetRow}
_SMALL = (TokenRow, RequestRow)
_OF_PATHS = (TouchRow, MoveRow)
_wanted: BindParameter[Any] = bindparam("wanted")
_ADD = {kind: Statement(insert(table), *kind._fields) for kind, table in PROJECTIONS.items()}
_GET = {kind: Statement(select(table).where(table.c.id == _wanted), "wanted") for kind, table in _KEYED.items()}
_IDS = {
    kind: Statement(
        select(table.c.id).where(table.c.id.between(bindparam("low"), bindparam("high"))).limit(bindparam("most")),
        *("low", "high", "most"),
    )
    for kind, table in _KEYED.items()
}
_REMOVE = {kind: Statement(delete(_KEYED[kind]).where(_KEYED[kind].c.id == _wanted), "wanted") for kind in _SMALL}
_ORDER = {
    kind: kind._fields[: kind._fields.index("position") + 1] if kind in _OF_PATHS else ("position",)
    for kind in PROJECTIONS
}


def _compared(kind: type[Row], compare: Callable[[Any, Any], ColumnElement[bool]]) -> ColumnElement[bool]:
    """A comparison of the columns that order a table with parameters of the same names."""
    return compare(tuple_(*PROJECTIONS[kind].c[_ORDER[kind]]), tuple_(*map(bindparam, _ORDER[kind])))


_ROWS = {
    kind: Statement(select(table).where(_compared(kind, gt)).order_by(*_ORDER[kind]).limit(_PAGE), *_ORDER[kind])
    for kind, table in PROJECTIONS.items()
}
_REMOVE_PATH = {
    kind: Statement(delete(PROJECTIONS[kind]).where(_compared(kind, eq)), *_ORDER[kind]) for kind in _OF_PATHS
}
_CARDS_BY = {
    name: Statement(select(_cards).where(_cards.c[name] == _wanted).order_by(_cards.c.position), "wanted")
    for name in ("plan", "status", "key")
}
_SET_STATUS = Statement(update(_cards).where(_cards.c.id == _wanted).values(status=bindparam("new")), "new", "wanted")
_ADD_FACET = insert_if_absent(_facets, "id")
_facet_wanted = select(_facets.c.position).where(_facets.c.id == _wanted).scalar_subquery()
_ADD_ENTRY = Statement(
    insert(PROJECTIONS[ActivityRow]).values(
        position=bindparam("at"), time=bindparam("then"), facet=_facet_wanted, card=bindparam("about")
    ),
    *("at", "then", "wanted", "about"),
)
_CLEAR = [Statement(delete(table)) for table in PROJECTIONS.values()]


class SqlProjections(SqlIndexes):
    def __init__(self, sql: Sql, cache: QueryCache) -> None:
        self._sql = sql
        self._cache = cache

    def get(self, kind: type[R], key: str) -> R | None:
        if kind in _SMALL:
            return self._whole(kind).get(key)
        known: dict[tuple[type, str], Any] = self._cache.rows
        if (kind, key) not in known:
            self._cache.trim()
            rows = self._sql.rows(_GET[kind], storable(key))
            known[kind, key] = loaded(kind, rows[0]) if rows else None
        return known[kind, key]

    def rows(self, kind: type[R]) -> Iterator[R]:
        return iter([*self._whole(kind).values()]) if kind in _SMALL else self._pages(kind)

    def _whole(self, kind: type[R]) -> dict[str, R]:
        if kind not in self._cache.tables:
            self._cache.tables[kind] = {str(row[0]): row for row in self._pages(kind)}
        return self._cache.tables[kind]

    def _pages(self, kind: type[R]) -> Iterator[R]:
        after = [-(2**31) if name in ("position", "depth") else "" for name in _ORDER[kind]]
        while True:
            page = [loaded(kind, row) for row in self._sql.rows(_ROWS[kind], *after)]
            yield from page
            if len(page) < _PAGE:
                return
            after = stored(getattr(page[-1], name) for name in _ORDER[kind])

    def ids(self, kind: type[CardRow | PlanRow | ConversationRow | MatchRow], prefix: str, limit: int) -> list[str]:
        # This is a range and not LIKE, which would not use the index. Every id with the prefix sorts below the upper
        # bound.
        return [each for (each,) in self._sql.rows(_IDS[kind], prefix, prefix + "z" * 16, limit)]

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
        if newest is None and before is None and plans_by is None and (plan or key or _are_few(statuses)):
            groups = [("plan", plan)] if plan else [("key", key)] if key else [("status", each) for each in statuses]
            found = [row for column, value in groups for row in self._cards_by(column, value)]
            fitting = (row for row in found if (not statuses or row.status in statuses) and key in (None, row.key))
            return sorted(
                (row for row in fitting if not actions or row.action in actions), key=lambda row: row.position
            )
        wanted = {"plan": plan, "key": key}
        conditions: list[ColumnElement[bool]] = [_cards.c[name] == each for name, each in wanted.items() if each]
        if statuses and actions:
            # Most cards are done, so an action narrows the search more. An expression keeps off the status's index.
            conditions.append(_cards.c.status.concat("").in_(statuses))
        if before is not None:
            conditions.append(_cards.c.position < before)
        if plans_by is not None:
            conditions.append(exists().where(_plans.c.id == _cards.c.plan, _plans.c.proposed_by == plans_by))
        # Asking for one action or status at a time lets the database read its index backwards, and stop early.
        column, values = (_cards.c.action, actions) if actions else (_cards.c.status, statuses)
        groups = [[column == value] for value in dict.fromkeys(values)] or [[]]
        found = [row for group in groups for row in self._newest(CardRow, newest, [*conditions, *group])]
        return sorted(found, key=lambda row: row.position)[-(newest or 0) :]

    def _cards_by(self, column: str, value: str) -> list[CardRow]:
        if (found := self._cache.card_lists.get((column, value))) is None:
            found = [loaded(CardRow, row) for row in self._sql.rows(_CARDS_BY[column], storable(value))]
            self._cache.trim()
            self._cache.card_lists[column, value] = found
        return found

    def plans(self, newest: int, before: int | None = None) -> list[PlanRow]:
        return self._newest(PlanRow, newest, [] if before is None else [_plans.c.position < before])

    def conversations(self, newest: int) -> list[ConversationRow]:
        return self._newest(ConversationRow, newest, [])

    def statuses(self) -> dict[Status, int]:
        counted = select(_cards.c.status, func.count()).group_by(_cards.c.status)
        return {row[0]: row[1] for row in self._sql.query(counted)}

    def _newest(self, kind: type[R], most: int | None, conditions: Sequence[ColumnElement[bool]]) -> list[R]:
        """The last rows that match, oldest first."""
        table = PROJECTIONS[kind]
        query = select(table).where(*conditions).order_by(table.c.position.desc()).limit(most)
        return [loaded(kind, row) for row in self._sql.query(query)][::-1]

    def add(self, row: Row) -> None:
        kind, cache = type(row), self._cache
        cache.is_dirty = True
        self._sql.write(_ADD[kind], *(values := stored(row)))
        if kind not in _KEYED:
            return
        kept: Any = row if values == [*row] else loaded(kind, values)
        if kind in _SMALL:
            cache.tables.get(kind, {})[kept.id] = kept
            return
        cache.trim()
        cache.rows[kind, kept.id] = kept
        if kind is CardRow:
            self._relist(None, kept)
        elif kind is PlanRow:
            # A new plan is known to have no cards yet, which saves a query when its first card is added.
            cache.card_lists["plan", kept.id] = []

    def add_entry(self, facet: FacetRow, time: int, card: int | None) -> None:
        self._sql.write(_ADD_FACET, *stored(facet))
        self._sql.write(_ADD_ENTRY, facet.position, time, facet.id, card)

    def add_paths(self, rows: Collection[PathRow]) -> None:
        for kind in _OF_PATHS:
            self._sql.write_each(_ADD[kind], sorted(stored(row) for row in rows if type(row) is kind))

    def remove_paths(self, rows: Collection[PathRow]) -> None:
        for kind in _OF_PATHS:
            self._sql.write_each(
                _REMOVE_PATH[kind], [stored(row[: len(_ORDER[kind])]) for row in rows if type(row) is kind]
            )

    def set_status(self, card: str, status: Status) -> None:
        old, self._cache.is_dirty = self.get(CardRow, card), True
        self._sql.write(_SET_STATUS, status, card)
        if old:
            self._cache.rows[CardRow, card] = new = old._replace(status=status)
            self._relist(old, new)

    def _relist(self, old: CardRow | None, new: CardRow) -> None:
        lists = self._cache.card_lists
        for column in _CARDS_BY:
            if old and old in (was := lists.get((column, getattr(old, column)), [])):
                was.remove(old)
            lists.get((column, getattr(new, column)), []).append(new)

    def remove(self, kind: type[TokenRow | RequestRow], key: str) -> None:
        self._cache.is_dirty = True
        self._sql.write(_REMOVE[kind], key)
        self._cache.tables.get(kind, {}).pop(key, None)

    def clear(self) -> None:
        cache = self._cache
        cache.is_dirty, cache.rows, cache.tables, cache.card_lists = True, {}, {}, {}
        for statement in _CLEAR:
            self._sql.write(statement)


def _are_few(statuses: Sequence[Status]) -> bool:
    return bool(statuses) and all(status in OPEN for status in statuses)
