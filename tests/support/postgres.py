"""A throwaway PostgreSQL cluster on loopback."""

import glob
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from itertools import count
from urllib.parse import urlsplit

_FOUND = [*sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb")), *filter(None, [shutil.which("initdb")])]
PROGRAMS = _FOUND and os.path.dirname(os.path.realpath(_FOUND[-1]))
POOLER = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
# PostgreSQL refuses to run as root.
_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def connect(url):
    import psycopg

    return psycopg.connect(url, autocommit=True)


class Cluster(ExitStack):
    def __init__(self, *, durable=False):
        super().__init__()
        assert PROGRAMS, "PostgreSQL is not installed"
        self._folder, self._numbers, password = (
            self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")),
            count(),
            secrets.token_hex(8),
        )
        with open(f"{self._folder}/password", "w") as file:
            file.write(password)
        if _USER:
            for path in (self._folder, f"{self._folder}/password"):
                os.chown(path, _USER["user"], _USER["group"])
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self._url = f"postgresql://sayso:{password}@127.0.0.1:{port}"
        self._run("initdb", "-U", "sayso", "--pwfile=password", "-A", "md5", "-E", "UTF8", "--no-locale", "--no-sync")
        with open(f"{self._folder}/data/postgresql.conf", "a") as file:
            file.write(
                f"port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''\nfsync = {durable}\n"
            )
        self.control("start")
        self.callback(self.control, "stop", "-m", "immediate")

    def _run(self, program, *arguments):
        command = [f"{PROGRAMS}/{program}", "-D", "data", *arguments]
        subprocess.run(
            command, cwd=self._folder, env={"PATH": os.defpath}, check=True, stdout=subprocess.DEVNULL, **_USER
        )

    def control(self, *arguments):
        self._run("pg_ctl", "-l", "log", *arguments)

    @contextmanager
    def pooler(self, mode):
        """The URL of an empty store behind PgBouncer."""
        with socket.create_server(("127.0.0.1", 0)) as free:
            port, url = free.getsockname()[1], urlsplit(self._url)
        with connect(f"{self._url}/postgres") as connection:
            connection.execute(f"CREATE DATABASE pooled{port}")
        with open(file := f"{self._folder}/pooler{port}.ini", "w") as settings:
            settings.write(
                f"[databases]\npooled = host=127.0.0.1 port={url.port} dbname=pooled{port} user=sayso "
                f"password={url.password}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n"
                f"unix_socket_dir =\nauth_type = any\npool_mode = {mode}\n"
            )
        with subprocess.Popen([POOLER, file], stderr=subprocess.PIPE, text=True, **_USER) as process:
            try:
                next(line for line in process.stderr if "process up" in line)
                yield f"postgresql://sayso@127.0.0.1:{port}/pooled"
            finally:
                process.kill()

    def new_database(self):
        """The URL of a new, empty store. It is a schema and not a database, which is far quicker to make."""
        name = f"test{next(self._numbers)}"
        with connect(f"{self._url}/postgres") as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self._url}/postgres?options=-csearch_path%3D{name}"


def dump(url):
    with connect(url) as connection:
        tables = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()").fetchall()
        return {name: connection.execute(f"SELECT * FROM {name}").fetchall() for [name] in tables}


def load(url, tables):
    with connect(url) as connection, connection.transaction():
        connection.execute("SET LOCAL session_replication_role = replica")
        for name, rows in tables.items():
            connection.execute(f"DELETE FROM {name}")
            with connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
