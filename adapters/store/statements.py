"""Core statements that are compiled once for each database, since that costs more than running them."""

from collections.abc import Sequence
from typing import Any, cast

from sqlalchemy import ClauseElement, Connection, CursorResult, Select
from sqlalchemy.sql.compiler import SQLCompiler


class Statement:
    def __init__(self, clause: ClauseElement, *parameters: str) -> None:
        """`run` takes values for these parameters, in this order."""
        self._clause = clause
        self._is_query = isinstance(clause, Select)
        self._parameters = parameters
        self._compiled: dict[str, tuple[str, Sequence[str] | None, dict[str, Any]]] = {}

    def _compile(self, connection: Connection) -> tuple[str, Sequence[str] | None, dict[str, Any]]:
        compiled = self._clause.compile(dialect=connection.dialect)
        assert isinstance(compiled, SQLCompiler)
        fixed = {name: value for name, value in compiled.params.items() if name not in self._parameters}
        self._compiled[connection.dialect.name] = found = str(compiled), compiled.positiontup, fixed
        return found

    def run(self, connection: Connection, *values: Any) -> CursorResult[Any]:
        if self._is_query:
            # This way SQLAlchemy remembers the result's columns too.
            return connection.execute(
                cast("Select[Any]", self._clause), dict(zip(self._parameters, values, strict=True))
            )
        text, order, fixed = self._compiled.get(connection.dialect.name) or self._compile(connection)
        if order is not None and not fixed and tuple(order) == self._parameters:
            return connection.exec_driver_sql(text, values)
        named = fixed | dict(zip(self._parameters, values, strict=True))
        return connection.exec_driver_sql(text, named if order is None else tuple(named[name] for name in order))
