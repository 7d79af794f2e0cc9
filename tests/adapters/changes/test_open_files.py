"""Nothing that another process has open for writing is replaced or removed."""

import sqlite3
import sys
from contextlib import closing

import pytest

from support.sandbox import look, rehearses
from support.world import refused

DATABASE = """
import sqlite3
database = sqlite3.connect("app.db", isolation_level=None)
database.executescript("pragma journal_mode=wal; create table t (n); insert into t values (1)")
"""


@rehearses
def test_a_running_programs_database_keeps_its_later_commits(world, children):
    commit = "input(); database.execute('insert into t values (2)'); print(flush=True); input()"
    program = children.idle(DATABASE, then=commit)
    query = f"""{sys.executable} -c 'import sqlite3; sqlite3.connect("app.db").execute("select * from t")'"""
    assert look(world, query)["exit_code"] == 0
    with refused("file_in_use") as caught:
        world.propose("command", command=query.replace('execute("select * from t")', 'executescript("delete from t")'))
    assert f"PID {program.pid}" in caught.value.message
    print(file=program.stdin, flush=True), program.stdout.readline()
    with closing(sqlite3.connect("app.db")) as database:
        assert database.execute("select * from t").fetchall() == [(1,), (2,)]


@rehearses
@pytest.mark.parametrize("command", ["echo new > logs/app", "rm logs/app", "rm -r logs", "mv other logs/app"])
def test_a_file_that_is_opened_after_the_approval_stops_the_card(world, children, command):
    log, _ = world.file("logs/app", "old"), world.file("other")
    card = world.approved("command", command=command)
    children.idle("log = open('logs/app', 'a')")
    assert (world.run(card).error.code, log.read_text()) == ("file_in_use", "old")


def test_an_edit_and_an_undo_wait_for_a_writer_but_not_for_a_reader(world, children):
    path = world.file()
    children.idle("file = open('a.txt')")
    card = world.do("write_file", path=path, content="new")
    children.idle("file = open('a.txt', 'r+')")
    for action, args in (("write_file", {"path": path, "content": "newer"}), ("undo", {"card": card.id})):
        with refused("file_in_use"):
            world.propose(action, **args)


@pytest.mark.parametrize(
    ("action", "args"),
    [
        ("move", {"paths": ["logs/app"], "to": "old"}),
        pytest.param("command", {"command": "mv logs/app old"}, marks=rehearses),
    ],
)
def test_a_card_that_only_moves_the_file_warns(world, children, action, args):
    log = world.file("logs/app")
    assert world.propose(action, **args).warnings == ()
    program = children.idle("log = open('logs/app', 'a')")
    [warning] = world.propose(action, **args).warnings
    assert all(part in warning for part in ("Open for writing", str(log), f"PID {program.pid}"))


MAPPED = """
import ctypes, os
libc, descriptor = ctypes.CDLL(None), os.open("logs/app", os.O_RDWR)
libc.mmap(None, ctypes.c_size_t(3), 3, 1, descriptor, ctypes.c_long(0))
os.close(descriptor)
"""


@pytest.mark.parametrize("writer", ["log = open('logs/app', 'a')", MAPPED], ids=["open", "mapped"])
@pytest.mark.parametrize(
    ("action", "args"), [("trash", {"paths": ["logs"]}), ("write_file", {"path": "logs/app", "content": "new"})]
)
def test_a_file_that_is_open_or_mapped_is_neither_trashed_nor_replaced(world, children, writer, action, args):
    log = world.file("logs/app", "old")
    card = world.approved(action, **args)
    children.idle(writer)
    assert (world.run(card).error.code, log.read_text()) == ("file_in_use", "old")
    with refused("file_in_use"):
        world.propose(action, **args)


def test_it_is_not_copied_to_another_volume(world, children, other_volume):
    world.operator.allow(str(other_volume)), world.file("logs/app"), children.idle("log = open('logs/app', 'a')")
    with refused("file_in_use"):
        world.propose("move", paths=["logs"], to=f"{other_volume}/")
