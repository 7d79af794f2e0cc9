"""What goes wrong only on PostgreSQL."""

import secrets
from functools import partial
from itertools import pairwise

import pytest

from sayso.adapters.store.postgres import PostgresStore
from support import postgres, witness
from support.patches import after_calls_of
from support.world import World, refused


def test_an_outcome_is_kept_while_the_database_is_down(shared, cluster, scratch, monkeypatch):
    def tally_then_lose_the_database(work, context):
        cluster.control("stop", "-m", "immediate")
        return witness.tally(work, context)

    monkeypatch.setattr(PostgresStore.__init__, "__defaults__", (0.2,))
    with World(scratch) as world:
        world.open(effects={"tally": tally_then_lose_the_database})
        card = world.approved("tally")
        try:
            with refused("store_unreachable") as caught:
                world.run(card)
        finally:
            cluster.control("start")
        assert "recorded once the store is back" in caught.value.hint
        world.open(), world.operator.catch_up()
        assert (world.card(card).status, world.card(card).outcome.after, witness.lines()) == (
            "done",
            {"lines": 1},
            ["ran"],
        )
        assert not [*scratch.glob("state/locks/outcome-*")]


@pytest.fixture
def sent(team, shared, monkeypatch):
    """Each round trip of a cycle during which another host keeps writing, with the connection that made it."""
    import psycopg

    def note_then_execute(cursor, query, *given, **options):
        trips.append((cursor.connection, query))
        return execute(cursor, query, *given, **options)

    host, trips, execute = team.host("host"), [], psycopg.Cursor.execute
    with postgres.connect(shared) as other:
        host.propose(label="first"), host.propose(label="second")  # The first cards of an action record its code.
        # The statements are planned while the tables are known to be tiny.
        other.execute("ANALYZE events, cards")
        write_elsewhere = partial(execute, other.cursor(), "UPDATE log_head SET position = position")
        for kind in ("reading", "writing"):
            after_calls_of(monkeypatch, PostgresStore, kind, write_elsewhere)
        with monkeypatch.context() as patches:
            patches.setattr(psycopg.Cursor, "execute", note_then_execute)
            host.approve_and_run(host.propose(label="a"))
    return trips


def test_the_head_is_locked_for_one_round_trip_even_while_others_write(sent):
    after_locking = [following for (_, query), (_, following) in pairwise(sent) if b"READ COMMITTED" in query]
    assert [query.rpartition(b";")[2] for query in after_locking] == [b"COMMIT"] * 4


def test_no_prepared_statement_scans_the_log_or_the_cards(sent):
    calls = {each for _, query in sent for each in query.split(b";") if each.startswith(b"EXECUTE")}
    plans = "\n".join(line for call in calls for [line] in sent[0][0].execute(b"EXPLAIN " + call))
    assert ("events_pkey" in plans, "Seq Scan on events" in plans, "Seq Scan on cards" in plans) == (True, False, False)


@pytest.mark.parametrize("typed", ["c234567\0", "c234567\udce9", "c'; --   ", "c'; --  "])
def test_an_odd_id_is_unknown_and_is_not_fetched_ahead(team, typed):
    with refused("unknown_id"):
        team.host("host").operator.approve(typed)


def test_a_statement_time_out_is_a_busy_store(shared, scratch, monkeypatch):
    monkeypatch.setenv("SAYSO_DATABASE_URL", f"{shared}%20-cstatement_timeout%3D1000")
    with World(scratch) as world, postgres.connect(shared) as other, other.transaction():
        other.execute("SELECT 1 FROM log_head FOR UPDATE")
        with refused("store_busy"):
            world.propose("tally")


def test_erasing_leaves_no_text_in_the_tables_file(shared, scratch):
    def is_in_the_file():
        with postgres.connect(shared) as connection:
            connection.execute("CHECKPOINT")
            return (
                name.encode()
                in connection.execute("SELECT pg_read_binary_file(pg_relation_filepath('attachments'))").fetchone()[0]
            )

    with World(scratch) as world:
        world.file(name := secrets.token_hex(8)), world.read("list_folder", path="."), world.file(name).unlink()
        # A later row keeps the page in use, so that it is not simply cut off the end of the file.
        world.propose("write_file", path="open", content="spared")
        with postgres.connect(shared) as reader:
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM events")
            assert (world.operator.erase(None, None, dry_run=False).scrubbed, is_in_the_file()) == (False, True)
            reader.execute("ROLLBACK")
        assert world.operator.erase(None, None, dry_run=False).scrubbed
        assert not is_in_the_file()
