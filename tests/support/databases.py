"""A project's own SQLite database, `dev.db`."""

import shlex
import sqlite3
import sys
from contextlib import closing


def write_and_die(row, mode="wal"):
    """A command that commits a row and ends without closing the database, as a killed server does."""
    statements = f"pragma journal_mode={mode}; create table if not exists t (row); insert into t values ('{row}')"
    code = f"import os, sqlite3; kept = sqlite3.connect('dev.db'); kept.executescript({statements!r}); os._exit(0)"
    return shlex.join([sys.executable, "-ISc", code])


def rows_in(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
        return [row for (row,) in database.execute("select row from t")]
