"""Refusing a pooler that lends a connection's session to other clients between its transactions."""

from collections.abc import Mapping
from typing import Any

import psycopg

from ...engine.core.errors import BadInput


def check_has_own_session(connection: psycopg.Connection[Any], options: Mapping[str, Any], place: str) -> None:
    """This comes before any setting is made, because that would reach the pooler's other clients."""
    # A pooler makes up the process id that it announces.
    if (first := _backend_of(connection)) == connection.info.backend_pid:
        return
    # In transaction mode, either the other client is given our backend, or we are given another.
    with psycopg.connect(prepare_threshold=None, **options) as other:
        if _backend_of(other) == first or _backend_of(connection) != first:
            message = f"{place} is behind a pooler in transaction mode, and Sayso needs a session of its own."
            raise BadInput("bad_setting", message, "Connect directly, or through a pooler in session mode.")


def _backend_of(connection: psycopg.Connection[Any]) -> object:
    return connection.execute("SELECT pg_backend_pid()").fetchall()[0][0]
