"""What any store must do. Only the `Store` port is used, so another database is one more fixture parameter."""

import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import pytest

from sayso.adapters.store.postgres import PostgresStore
from sayso.adapters.store.sqlite import SqliteStore
from sayso.engine.core.record import Head, Record
from sayso.engine.log.chain import chain_after
from sayso.engine.ports.rows import ActivityRow, CardRow, FacetRow, PlanRow, TokenRow, TouchRow
from sayso.engine.ports.store import Expected
from support.world import refused


@pytest.fixture(params=["sqlite", "postgres"])
def connect(request, scratch):
    """Opens one more connection to the same, initially empty, store."""
    opener = partial(SqliteStore, str(scratch / "100% log?.db"))
    if request.param == "postgres":
        url = request.getfixturevalue("shared")

        def opener():
            # With a lock folder of its own, like a host of its own.
            return PostgresStore(url, tempfile.mkdtemp())

    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(opener()))


@pytest.fixture
def store(connect):
    return connect()


def append(writer, stream="s", **changes):
    head = writer.head()
    record = Record(head.position + 1, "t", 1, 2**60 + 1, "é", stream, writer.last_sequence(stream) + 1, '{"😀":1}', "")
    record = record._replace(**changes)
    writer.append(record := record.chained_to(head.hash))
    return record


def commit(store, *streams):
    with store.writing() as writer:
        records = [append(writer, stream) for stream in streams]
        writer.commit()
    return records


def card(name, position, **changes):
    return CardRow(name, position, "p", position, "trash", "pending", "", None)._replace(**changes)


def test_a_new_store_is_empty_and_keeps_its_id(store, connect):
    with store.reading() as reader:
        assert (reader.head(), list(reader.records()), reader.omitted_through()) == (Head(), [], 0)
    assert connect().id == store.id != ""


def test_records_come_back_exactly_on_any_connection(store, connect):
    records = commit(store, "a", "b", "a")
    with connect().reading() as reader:
        assert list(reader.records()) == records
        assert reader.head() == records[-1].head
        assert reader.stream("a") == [(records[0], None), (records[2], records[1].hash)]
        assert (reader.hash_at(2), reader.hash_at(4)) == (records[1].hash, None)


def test_reading_resumes_from_any_position_across_pages(store):
    records = commit(store, *["s"] * 2_100)
    with store.reading() as reader:
        for after, limit in ((0, None), (100, 2_000), (999, 1_001), (2_099, 5), (2_100, None), (5, 0)):
            assert list(reader.records(after, limit)) == records[after:][:limit]


def test_what_is_not_committed_leaves_no_trace_and_no_gap(store):
    with store.writing() as writer:
        append(writer)
        writer.attach("digest", "body")
        writer.projections.add(card("c", 1))
    with store.reading() as reader:
        assert (reader.head(), reader.attachment("digest"), reader.projections.cards()) == (Head(), None, [])
    assert commit(store, "s")[0].position == 1


@pytest.mark.parametrize("clash", [{"position": 1}, {"position": 3}, {"sequence": 1}])
def test_a_position_or_sequence_cannot_be_taken_twice_or_skipped(store, clash):
    commit(store, "s")
    with refused("log_tampered"), store.writing() as writer:
        append(writer, **clash), writer.commit()


def test_a_reader_sees_one_state_throughout(store, connect):
    commit(store, "s")
    with connect().reading() as reader:
        head = reader.head()
        commit(store, "s")
        assert (reader.head(), len(list(reader.records()))) == (head, 1)


@pytest.mark.parametrize("one_connection", [True, False])
def test_concurrent_writers_make_one_gapless_chain(connect, one_connection):
    one = connect() if one_connection else None

    def write(_):
        store = one or connect()
        for _ in range(25):
            commit(store, "s")

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(6)))
    with connect().reading() as reader:
        assert [record.sequence for record in chain_after(reader)] == list(range(1, 151))


def test_attachments_are_kept_until_erased(store):
    with store.writing() as writer:
        writer.attach("kept", "é"), writer.attach("kept", "é"), writer.attach("erased", "x")
        writer.erase("erased")
        writer.commit()
    assert store.scrub()
    with store.reading() as reader:
        assert (reader.attachment("kept"), reader.attachment("erased")) == ("é", None)


def test_cards_are_found_by_each_of_their_keys(store):
    rows = [card("cab", 1, target="caf\udce9"), card("caz", 2, plan="q", key="k"), card("cb", 3, action="kill")]
    with store.writing() as writer:
        projections = writer.projections
        for row in rows:
            projections.add(row)
        assert projections.get(CardRow, "cab") == rows[0]
        assert sorted(projections.ids(CardRow, "ca", 5)) == ["cab", "caz"]
        assert projections.cards(plan="q") == projections.cards(key="k") == [rows[1]]
        assert projections.cards(actions=["trash"], newest=1) == [rows[1]]
        projections.set_status("cb", "done")
        assert projections.cards(statuses=["pending"]) == rows[:2]
        projections.add(TokenRow("cab", 1, 0, 0, "", 0))
        projections.remove(TokenRow, "cab")
        assert list(projections.rows(TokenRow)) == []
        projections.clear()
        assert list(projections.rows(CardRow)) == []


def test_entries_of_activity_share_the_first_of_equal_facets(store):
    facets = [FacetRow(name, position, "caf\udce9", "it's", "done", None, "") for position, name in enumerate("aba", 1)]
    with store.writing() as writer:
        for facet in facets:
            writer.projections.add_entry(facet, 2**60, None)
        assert [*writer.projections.rows(FacetRow)] == facets[:2]
        assert [row.facet for row in writer.projections.rows(ActivityRow)] == [1, 2, 1]


def test_a_statement_works_after_failing_the_first_time_that_it_was_used(store, connect):
    commit(connect(), "s")
    with refused("log_tampered"), store.writing() as writer:
        append(writer, sequence=1), writer.commit()
    assert commit(store, "s")[0].sequence == 2


def test_an_index_is_read_in_either_direction_across_pages(store):
    with store.writing() as writer:
        rows = writer.projections
        for position in range(1, 300):
            rows.add(ActivityRow(position, position * 10, position % 2, None))
        rows.add_paths([TouchRow(path, position) for path in ("/a", "/a/", "/\udce9") for position in range(1, 400)])
        assert [*rows.entries(1, range(4, 290))] == [*range(5, 290, 2)]
        assert [*rows.entries(None, range(4, 290)[::-1])] == [*range(289, 3, -1)]
        assert [*rows.entry_times(0, range(299, 0, -1))] == [*range(2980, 0, -20)]
        assert [*rows.touches("/\udce9", range(1, 2**62)[::-1])] == [*range(399, 0, -1)]
        rows.remove_paths([TouchRow("/a", 7)])
        assert len({*rows.rows(TouchRow)}) == 3 * 399 - 1


def answers(reader):
    rows, last = reader.projections, reader.head().position
    return {
        "log": [list(reader.records(after, limit)) for after in range(last + 2) for limit in (None, 0, 2)],
        "hashes": [reader.head(), *map(reader.hash_at, range(last + 3))],
        "streams": [(reader.last_sequence(name), reader.stream(name)) for name in "ab"],
        "rows": [rows.get(kind, name) for kind in (CardRow, PlanRow, TokenRow) for name in "ab"],
        "lists": [list(rows.rows(TokenRow)), rows.cards(key="k"), *(rows.cards(plan=name) for name in "ab")],
        "statuses": [rows.cards(statuses=[status]) for status in ("pending", "approved")],
    }


def change(writer, what, name):
    rows, position = writer.projections, append(writer, name).position
    if what == "card" and not rows.get(CardRow, name):
        if not rows.get(PlanRow, plan := "ab"[position % 2]):
            rows.add(PlanRow(plan, position, 0, "caf\udce9", ""))
        rows.add(card(name, position, plan=plan, key="k", target="a\0"))
    elif what == "token":
        rows.remove(TokenRow, name) if rows.get(TokenRow, name) else rows.add(TokenRow(name, position, 0, 0, "", 0))
    elif what == "status":
        rows.set_status(name, ("pending", "approved", "done")[position % 3])
    elif what == "clear":
        rows.clear()


def test_what_is_expected_changes_no_answer_before_or_after_a_write(store, connect):
    other = connect()
    for what in ("card", "token", "status"):
        commit(other, "a")
        with other.reading() as reader:
            before, last = answers(reader), reader.head().position
        with store.writing(Expected(["a", "b", "pa"], [0, last, last + 1], after=0)) as writer:
            assert answers(writer) == before
            change(writer, what, "a")
            after = answers(writer)
            writer.commit()
        with other.reading() as reader:
            assert answers(reader) == after


@pytest.mark.slow
@pytest.mark.parametrize("most_entries", [3, 500])
def test_what_a_connection_remembers_is_what_the_database_holds(scratch, monkeypatch, most_entries):
    monkeypatch.setattr("sayso.adapters.store.query_cache.MOST_ENTRIES", most_entries)
    chance, path = random.Random(most_entries), str(scratch / "log.db")
    with closing(SqliteStore(path)) as ours, closing(SqliteStore(path)) as theirs:
        for _ in range(120):
            with chance.choice([ours] * 9 + [theirs]).writing() as writer:
                what = chance.choice(["card", "token", "status"] * 4 + ["clear"])
                change(writer, what, chance.choice("ab"))
                if chance.random() < 0.9:
                    writer.commit()
            with ours.reading() as remembering, closing(SqliteStore(path)) as new, new.reading() as afresh:
                assert answers(remembering) == answers(afresh)
