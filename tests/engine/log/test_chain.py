"""Logs whose hashes fit, but which Sayso could not have written."""

import pytest

from sayso.adapters.feed.lines import event_line
from sayso.engine.core.record import Head
from sayso.engine.log.chain import check_head_copy, check_link, head_at, linked
from support.world import refused


def rechained(records):
    chain = []
    for record in records:
        chain.append(record.chained_to(chain[-1].hash if chain else Head().hash))
    return chain


IMPOSSIBLE = {
    "is proposed twice": lambda folder, proposed, _: [folder, proposed, proposed._replace(position=3, sequence=2)],
    "never proposed": lambda folder, _, approved: [folder, approved._replace(position=2, sequence=1)],
    "out of sequence": lambda folder, proposed, approved: [folder, proposed, approved._replace(sequence=3)],
    "out of order": lambda folder, proposed, approved: [folder, proposed, approved._replace(position=4)],
}


@pytest.mark.parametrize("finding", IMPOSSIBLE)
def test_an_impossible_history_is_not_imported(world, cli, scratch, monkeypatch, finding):
    world.approved("tally")
    lines = map(event_line, rechained(IMPOSSIBLE[finding](*world.records())))
    (path := scratch / "log.jsonl").write_text("\n".join(lines))
    monkeypatch.setenv("SAYSO_HOME", str(scratch / "elsewhere"))
    assert finding in cli.error("audit", "import", path, status=3)["message"]
    assert cli.json("audit", "verify")["events"] == 0


def test_a_fault_in_the_chain_is_named_for_what_it_is(world):
    world.approved("tally")
    records = world.records()
    with world.journal.read() as log:
        faults = {
            "event 1 is missing": lambda: check_link(records[1], None),
            "event 4 is missing": lambda: head_at(log.reader, 4),
            "once reached event 3": lambda: list(linked(records[:2], Head(), records[2].head)),
            "not the recorded head": lambda: list(linked(records, Head(), Head(3, "another"))),
        }
        for finding, check in faults.items():
            with refused("log_tampered") as caught:
                check()
            assert finding in caught.value.message


def test_a_head_that_is_not_the_last_events_is_refused(world):
    world.tamper("UPDATE log_head SET hash = ?", "another")
    with world.journal.read() as log, refused("log_tampered") as caught:
        check_head_copy(log.reader, world.journal.head_copies.read())
    assert "not the recorded head" in caught.value.message
