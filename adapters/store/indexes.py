"""The indexes of the past, in SQL.

Each query names one key and a span of positions, so that no database has a choice of how to run it.
"""

import os
from collections.abc import Iterator

from sqlalchemy import (
    TableClause,
    and_,
    bindparam,
    func,
    select,
    union,
)

from ...engine.core.path_policy import ancestors
from ...engine.ports.rows import ActivityRow, CardRow, FacetRow, MoveRow, TouchRow
from .statements import Sql, Statement
from .stored_text import loaded, storable
from .tables import PROJECTIONS

_PAGE = 64
_cards, _facets, _activity = PROJECTIONS[CardRow], PROJECTIONS[FacetRow], PROJECTIONS[ActivityRow]
_touches, _moves = PROJECTIONS[TouchRow], PROJECTIONS[MoveRow]


def _scans(table: TableClause, key: str | None, wanted: str = "position") -> dict[int, Statement]:
    """The queries for a page of one column, by the step of the span."""
    position = table.c.position
    query = (
        select(position, table.c[wanted].label("wanted"))
        .where(position.between(bindparam("low"), bindparam("high")))
        .limit(_PAGE)
    )
    query = query.where(table.c[key] == bindparam("key")) if key else query
    orders = {1: position, -1: position.desc()}
    return {step: Statement(query.order_by(order), "key", "low", "high") for step, order in orders.items()}


_ALL_ENTRIES, _ENTRIES, _TOUCHES = _scans(_activity, None), _scans(_activity, "facet"), _scans(_touches, "path")
_TIMES = _scans(_activity, "facet", "time")
_with_facets = _activity.join(_facets, _facets.c.position == _activity.c.facet)


class SqlIndexes:
    _sql: Sql

    def entries(self, facet: int | None, span: range) -> Iterator[int]:
        return self._scan(_ALL_ENTRIES if facet is None else _ENTRIES, facet, span)

    def touches(self, path: str, span: range) -> Iterator[int]:
        return self._scan(_TOUCHES, storable(path), span)

    def paths_named(self, name: str, most: int) -> list[str]:
        path, ending = _touches.c.path, storable(os.sep + name)
        fits = path.endswith(ending, autoescape=True) | path.endswith(ending + os.sep, autoescape=True)
        found = (
            loaded(TouchRow, (row[0], 0)) for row in self._sql.query(select(path).where(fits).distinct().limit(most))
        )
        return [row.path.rstrip(os.sep) for row in found]

    def _scan(self, scans: dict[int, Statement], key: object, span: range) -> Iterator[int]:
        while span:
            page = self._sql.rows(scans[span.step], key, *sorted((span[0], span[-1])))
            yield from (wanted for _, wanted in page)
            if len(page) < _PAGE:
                return
            span = span[span.index(page[-1][0]) + 1 :]

    def entry_times(self, facet: int, span: range) -> Iterator[int]:
        return self._scan(_TIMES, facet, span)

    def oldest_card_active_since(self, position: int) -> int | None:
        return self._sql.query(select(func.min(_activity.c.card)).where(_activity.c.position >= position))[0][0]

    def moves(self, path: str) -> list[MoveRow]:
        above, folder = [path, *ancestors(path)], storable(path.rstrip(os.sep))
        crossing = select(_moves).where(_moves.c.depth.in_([0, *map(len, above[1:])]))
        # Every path inside the folder sorts between these two bounds.
        first, beyond = folder + os.sep, folder + chr(ord(os.sep) + 1)
        ends = _moves.c.source, _moves.c.destination
        wanted = (each for end in ends for each in (end.in_([*map(storable, above)]), and_(end >= first, end < beyond)))
        return sorted(loaded(MoveRow, row) for row in self._sql.query(union(*map(crossing.where, wanted))))

    def refusals(self, after: int) -> dict[str, int]:
        refused = _activity.c.position > after, _facets.c.outcome.in_(("refused", "blocked"))
        counted = select(_facets.c.code, func.count()).select_from(_with_facets).where(*refused)
        return {row[0]: row[1] for row in self._sql.query(counted.group_by(_facets.c.code))}

    def waits(self, after: int) -> list[tuple[str, int]]:
        # A refreshed or edited card has the place in its plan of the card that it replaces.
        earlier, proposed = _cards.alias("earlier"), _activity.alias("proposed")
        in_its_place = earlier.c.plan == _cards.c.plan, earlier.c.place == _cards.c.place
        first = select(func.min(earlier.c.position)).where(*in_its_place).correlate(_cards).scalar_subquery()
        decided = _activity.c.position > after, _facets.c.outcome.in_(("approved", "rejected"))
        joined = _with_facets.join(_cards, _cards.c.position == _activity.c.card)
        joined = joined.join(proposed, proposed.c.position == first)
        query = select(_facets.c.outcome, _activity.c.time - proposed.c.time).select_from(joined).where(*decided)
        return [(row[0], row[1]) for row in self._sql.query(query)]
