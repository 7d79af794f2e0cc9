"""Sending PostgreSQL several statements in one round trip.

Each is prepared the first time that a connection sends it, because planning one of them takes the server several times
as long as running it. psycopg's pipeline mode does the same at four times the cost in Python, and forgets what it has
prepared at every rollback.
"""

import secrets
from collections.abc import Iterable
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import ExecStatus
from sqlalchemy.dialects.postgresql.base import PGDialect

from .statements import Call, Statement

_NUMBERED = PGDialect(paramstyle="numeric_dollar")


class Batches:
    """The batches of one connection."""

    def __init__(self, driver: psycopg.Connection[Any]) -> None:
        self.driver = driver
        self._cursor = driver.cursor()
        self._quoted = Transformer(driver).as_literal
        self._names: dict[Statement, bytes] = {}

    def send(self, calls: Iterable[Call | bytes]) -> list[list[Any]]:
        """Run calls and plain SQL in order, and return the rows of each query among them."""
        parts, new = list[bytes](), dict[Statement, bytes]()
        for call in calls:
            if isinstance(call, bytes):
                parts.append(call)
                continue
            statement, values = call
            text, bind = statement.compiled(_NUMBERED)
            if not (name := self._names.get(statement) or new.get(statement)):
                # A batch that fails may have prepared this already, so no name is ever tried twice.
                name = new[statement] = f"sayso_{secrets.token_hex(8)}".encode()
                parts.append(b"PREPARE %b AS %b" % (name, text.encode()))
            arguments = b",".join(map(self._quoted, bind(values)))
            parts.append(b"EXECUTE %b(%b)" % (name, arguments) if arguments else b"EXECUTE " + name)
        results = self._cursor.execute(b";".join(parts)).results()
        self._names |= new
        return [each.fetchall() for each in results if each.pgresult and each.pgresult.status == ExecStatus.TUPLES_OK]
