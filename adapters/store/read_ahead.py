"""The reads that a transaction is expected to make, so that a distant store can fetch them all as it begins."""

from contextlib import suppress
from typing import Any

from ...engine.core.errors import Refusal
from ...engine.core.events import POLICY_STREAM
from ...engine.core.ids import is_plan
from ...engine.ports.rows import CardRow, PlanRow, RequestRow, TokenRow
from ...engine.ports.store import Expected
from .query_cache import QueryCache
from .statements import Call, Sql, Statement
from .transaction import SqlReader


def read_ahead(reader: SqlReader, expected: Expected) -> None:
    """Make the reads and drop the answers. The reader remembers them, and keeps them true as the transaction writes."""
    rows = reader.projections
    # A missing head is for the transaction itself to report.
    with suppress(Refusal):
        reader.head()
    reader.stream(POLICY_STREAM)
    rows.rows(TokenRow)
    rows.rows(RequestRow)
    rows.cards(statuses=["running"])
    for each in expected.ids:
        if is_plan(each):
            rows.get(PlanRow, each)
            rows.cards(plan=each)
        else:
            rows.get(CardRow, each)
            reader.stream(each)
    for position in expected.hashes:
        reader.hash_at(position)
    if expected.after is not None:
        next(reader.records(expected.after), None)


def queries_for(expected: Expected) -> list[Call]:
    """The queries that `read_ahead` runs on a reader that remembers nothing."""
    read_ahead(SqlReader(noting := _Noting(), QueryCache()), expected)
    return noting.calls


class _Noting(Sql):
    """Stands for an empty database, and notes what it is asked."""

    def __init__(self) -> None:
        self.calls: list[Call] = []

    def rows(self, statement: Statement, *values: Any) -> list[Any]:
        self.calls.append((statement, values))
        return []
