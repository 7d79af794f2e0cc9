"""SQL that SQLAlchemy compiles once, and that then runs on the driver itself.

Going through SQLAlchemy each time would cost several times what SQLite takes to run one of these statements.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    BindParameter,
    ClauseElement,
    Connection,
    Dialect,
    Executable,
    TableClause,
    bindparam,
    exists,
    insert,
    select,
)
from sqlalchemy.sql.compiler import SQLCompiler

Values = Sequence[Any]


class _Compiled(NamedTuple):
    text: str
    bind: Callable[[Values], Any]  # It turns a statement's values into what the driver takes.


class Statement:
    def __init__(self, clause: ClauseElement, *parameters: str) -> None:
        """It is run with a value for each of `parameters`, in that order."""
        self._clause = clause
        self._parameters = parameters
        self._compiled: dict[str, _Compiled] = {}

    def compiled(self, dialect: Dialect) -> _Compiled:
        style = dialect.paramstyle
        return self._compiled.get(style) or self._compiled.setdefault(style, self._compile(dialect))

    def _compile(self, dialect: Dialect) -> _Compiled:
        compiled, given = self._clause.compile(dialect=dialect), self._parameters
        assert isinstance(compiled, SQLCompiler)
        fixed = {name: bound.value for bound, name in compiled.bind_names.items() if name not in given}
        order = [[*given, *fixed].index(name) for name in compiled.positiontup or ()]

        def by_name(values: Values) -> dict[str, Any]:
            return fixed | dict(zip(given, values, strict=True))

        def by_position(values: Values) -> list[Any]:
            return [*map([*values, *fixed.values()].__getitem__, order)]

        is_as_given = compiled.positional and tuple(compiled.positiontup or ()) == given
        return _Compiled(str(compiled), tuple if is_as_given else by_position if compiled.positional else by_name)


def insert_if_absent(table: TableClause, key: str) -> Statement:
    """An insert that does nothing if a row has that key. It saves the round trip of looking first."""
    values: dict[str, BindParameter[Any]] = {column.name: bindparam(column.name) for column in table.c}
    absent = select().add_columns(*values.values()).where(~exists().where(table.c[key] == values[key]))
    return Statement(insert(table).from_select([*values], absent), *values)


Call = tuple[Statement, tuple[Any, ...]]  # This is a statement and the values to run it with.


class Sql:
    """One connection's way to run statements."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._dialect = connection, connection.dialect
        self.driver: Any = connection.connection.driver_connection

    def rows(self, statement: Statement, *values: Any) -> list[Any]:
        text, bind = statement.compiled(self._dialect)
        return self.driver.execute(text, bind(values)).fetchall()

    def value(self, statement: Statement, *values: Any) -> Any:
        """The first column of the first row, or None if there is no row."""
        return rows[0][0] if (rows := self.rows(statement, *values)) else None

    def query(self, clause: Executable) -> Sequence[Any]:
        """For a query whose shape depends on the question."""
        return self._connection.execute(clause).all()

    def write(self, statement: Statement, *values: Any) -> None:
        text, bind = statement.compiled(self._dialect)
        self.driver.execute(text, bind(values))

    def write_each(self, statement: Statement, rows: Sequence[Values]) -> None:
        if rows:
            text, bind = statement.compiled(self._dialect)
            self.driver.cursor().executemany(text, [*map(bind, rows)])

    def commit(self) -> None:
        self.driver.commit()
