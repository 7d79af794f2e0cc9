"""Reports on one plan or one range of time."""

import csv
import json

import pytest

from sayso.engine.core.wording import timestamp
from support.sandbox import rehearses


@pytest.fixture
def moved(world):
    world.do("trash", paths=[world.file("before")])
    (world.folder / "to").mkdir()
    card = world.propose("move", paths=[world.file("<a>")], to=world.folder / "to", reason="=tidy up")
    world.run(world.operator.acting_as("reviewer:ann").approve(card.id, note="fine by me"))
    world.do("trash", paths=[world.file("after")])
    return card


def rows(text):
    return [*csv.DictReader(text.splitlines())]


def test_a_plans_report_has_reasons_notes_destinations_figures_and_people(world, moved, cli):
    said = cli("audit", "export", "--plan", moved.plan[:6], "--format", "csv")
    proposed, approved, *_, finished = found = rows(said.out)
    assert {(row["card"], row["scope"]) for row in found} == {
        (moved.id, f"partial: only the events of plan {moved.plan}")
    }
    assert "partial" in said.err
    assert (proposed["reason"], approved["note"]) == ("'=tidy up", "fine by me")
    assert proposed["destinations"] == finished["destinations"] == f"{world.folder}/<a> → {world.folder}/to/<a>"
    assert "size_bytes=8" in proposed["figures"]
    assert (finished["approved_by"], finished["run_by"]) == ("reviewer:ann", moved.proposed_by)
    page = cli("audit", "export", "--plan", moved.plan, "--format", "html").out
    for words in ("This report is partial", "=tidy up", "fine by me", "to/&lt;a&gt;", "approved by reviewer:ann"):
        assert words in page
    assert "<a>" not in page


def test_a_range_holds_exactly_its_events_and_cannot_pass_for_the_whole_log(world, moved, cli, scratch):
    records, path = world.records(), scratch / "part.jsonl"
    bounds = "--since", timestamp(records[0].time), "--until", timestamp(records[moved.position - 1].time)
    made = cli.json("audit", "export", *bounds, "--output", path)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line["position"] for line in lines] == [*range(1, moved.position)]
    assert {line["partial"] for line in lines} == {made["partial"]}
    assert "partial export" in cli.error("audit", "verify", path, status=2)["message"]
    assert {row["scope"] for row in rows(cli("audit", "export", "--format", "csv").out)} == {"the whole log"}


@pytest.mark.parametrize("by_plan", [True, False])
def test_a_part_with_an_altered_event_is_not_written(world, moved, cli, scratch, by_plan):
    world.tamper("UPDATE events SET actor = 'someone' WHERE position = ?", moved.position + 1)
    scope = ("--plan", moved.plan) if by_plan else ("--since", "1h")
    assert cli.error("audit", "export", *scope, "--output", scratch / "x.csv", status=3)["code"] == "log_tampered"
    assert not (scratch / "x.csv").exists()


def test_an_empty_range_is_refused(moved, cli, scratch):
    assert (
        cli.error("audit", "export", "--until", "1d", "-o", scratch / "x.csv", status=3)["code"] == "nothing_to_export"
    )


@rehearses
def test_a_large_cards_row_says_that_it_may_not_list_every_destination(world, cli):
    world.file("z")
    card = world.propose("command", command="for n in $(seq 150); do echo $n > a$n; done; mv z zz")
    [row] = rows(cli("audit", "export", "--plan", card.plan, "--format", "csv").out)
    assert row["destinations"].endswith("which the ledger lists")
