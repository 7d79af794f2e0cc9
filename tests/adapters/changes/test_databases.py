"""A SQLite database and its side files are copied, applied and undone as one."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.databases import rows_in, write_and_die
from support.repositories import shell, start_repository
from support.sandbox import changes, needs, rehearses
from support.sources import by_workspace, every_source, merging_sources
from support.workspaces import wrap
from support.world import refused

pytestmark = [rehearses, needs("git"), pytest.mark.slow]
WRITER = """
import sqlite3
database = sqlite3.connect("dev.db", isolation_level=None, timeout=60)
database.executescript("pragma journal_mode={mode}; pragma synchronous=off; pragma wal_autocheckpoint=5")
database.execute("create table t (row)")
database.executemany("insert into t values (?)", [["x" * 500]] * 4000)
"""


@pytest.fixture(autouse=True)
def repository(world):
    start_repository(world.folder, {"a": "1\n", ".gitignore": "dev.db*\n"})


def add(row):
    with closing(sqlite3.connect("dev.db")) as database, database:
        database.execute("insert into t values (?)", [row])


@merging_sources
@pytest.mark.parametrize("by_the_person", [add, lambda row: shell(write_and_die(row))])
def test_rows_from_both_sides_are_a_conflict(world, card_from, by_the_person):
    shell(write_and_die("first")), add("second")
    with refused("conflict") as caught:
        card_from(world, write_and_die("agent"), lambda: by_the_person("person"))
    assert caught.value.message.endswith("dev.db.")
    assert rows_in("dev.db") == ["first", "second", "person"]


@every_source
@pytest.mark.parametrize("is_recovered", [True, False])
def test_a_killed_writers_rows_arrive_in_one_file_and_are_undone(world, card_from, is_recovered):
    shell(write_and_die("first"))
    if is_recovered:
        rows_in("dev.db")
    card = card_from(world, write_and_die("agent"))
    world.apply(card)
    assert [name for name in os.listdir() if "db" in name] == ["dev.db"]
    assert rows_in("dev.db") == ["first", "agent"]
    world.do("undo", card=card.id)
    assert rows_in("dev.db") == ["first"]


@every_source
def test_half_a_transaction_never_arrives(world, card_from):
    shell(write_and_die("first", "delete"))
    half = "import sqlite3, os; d = sqlite3.connect('dev.db'); d.execute('pragma cache_size=1'); "
    half += "d.executemany('insert into t values (?)', [['x' * 999]] * 999); os._exit(0)"
    world.apply(card_from(world, f'{sys.executable} -c "{half}"; ls dev.db-journal; touch c'))
    assert (os.path.exists("dev.db-journal"), rows_in("dev.db")) == (False, ["first"])


@every_source
@pytest.mark.parametrize("stage", ["apply", "undo"])
def test_rows_that_wait_in_a_side_file_stop_a_card_and_its_undo(world, card_from, stage):
    shell(write_and_die("first")), rows_in("dev.db")
    card = card_from(world, write_and_die("agent"))
    card = card if stage == "apply" else world.review.undo(world.apply(card).id)
    world.review.approve(card.id)
    shell(write_and_die("person"))
    assert world.run(card).error.code == "file_changed"
    assert rows_in("dev.db")[-1] == "person"


@every_source
def test_an_undo_leaves_a_database_that_has_gained_rows(world, card_from):
    card = world.apply(card_from(world, f"{write_and_die('agent')}; echo 2 >> a"))
    shell(write_and_die("person"))
    world.do("undo", card=card.id)
    assert (rows_in("dev.db"), shell("cat a")) == (["agent", "person"], "1\n")


def test_only_reading_a_database_is_no_change(world):
    shell(write_and_die("first"))
    read = f"""{sys.executable} -c 'import sqlite3; sqlite3.connect("dev.db").execute("select * from t")'"""
    card = by_workspace(world, f"{read}; touch c", lambda: add("person"))
    assert [*changes(world, card)] == ["c"]


def test_leaving_out_a_database_leaves_out_its_side_files(world):
    shell(write_and_die("first")), rows_in("dev.db")
    card = by_workspace(world, f"{write_and_die('agent')}; touch c", lambda: add("person"), exclude=["dev.db"])
    assert [*changes(world, card)] == ["c"]


@pytest.mark.parametrize(("side", "row"), [("mine", "person"), ("theirs", "agent")])
def test_a_sync_settles_it_for_one_side(world, side, row):
    shell(write_and_die("first"))
    ran = wrap(world, f"{write_and_die('agent')}; touch c", lambda: shell(write_and_die("person")))
    workspaces = world.operator.workspaces
    [conflict] = workspaces.sync(ran.workspace).conflicts
    assert conflict.path == f"{world.folder}/dev.db"
    synced = workspaces.sync(ran.workspace, **{side: ["dev.db"]})
    assert (synced.conflicts, [*Path(synced.location).glob("*.yours")]) == ([], [])
    world.apply(workspaces.propose(ran.workspace))
    assert rows_in("dev.db") == ["first", row]


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_database_that_is_being_written_is_copied_consistently(world, children, mode):
    for_ever = """
import time
while True:
    database.execute("begin immediate")
    gone = database.execute("delete from t where rowid % 5 = ?", [time.time_ns() % 5]).rowcount
    database.executemany("insert into t values (?)", [["y" * 500]] * gone)
    database.execute("commit"), time.sleep(0.002)
"""
    children.idle(WRITER.format(mode=mode), then=for_ever)
    check = "import sqlite3; d = sqlite3.connect('dev.db'); "
    check += "print(*d.execute('pragma integrity_check').fetchone(), *d.execute('select count(*) from t').fetchone())"
    for _ in range(4):
        ran = wrap(world, f'{sys.executable} -c "{check}"')
        assert (ran.output, ran.card, ran.error) == ("ok 4000\n", None, None)


def test_a_prune_sends_it_to_the_trash_with_its_waiting_rows(world):
    shell(write_and_die("first")), rows_in("dev.db"), shell(write_and_die("waiting"))
    world.apply(by_workspace(world, write_and_die("agent")))
    world.clock.wait(15 * 86_400), world.operator.prune()
    assert rows_in(next(world.trash.glob("files/Overwritten*/dev.db"))) == ["first", "waiting"]


@every_source
def test_a_command_can_remove_only_its_side_files(world, card_from):
    shell(write_and_die("first")), rows_in("dev.db"), shell(write_and_die("waiting"))
    card = world.apply(card_from(world, "rm -f dev.db-*; touch c"))
    world.do("undo", card=card.id)
    assert rows_in("dev.db") == ["first", "waiting"]


def test_the_persons_mode_outlasts_a_choice_of_the_programs_rows(world):
    shell(write_and_die("first"))
    ran = wrap(world, write_and_die("agent"), lambda: shell(f"{write_and_die('person')}; chmod 600 dev.db"))
    world.operator.workspaces.sync(ran.workspace, theirs=["dev.db"])
    world.apply(world.operator.workspaces.propose(ran.workspace))
    assert (os.stat("dev.db").st_mode & 0o777, rows_in("dev.db")) == (0o600, ["first", "agent"])
