import csv
import json
import os
from pathlib import Path

import pytest

from support.world import SECRET


@pytest.fixture
def approved(world):
    """A history with odd names, a secret and a read, ending in a card that is ready to run."""
    world.read("list_folder", path=".")
    world.do("trash", paths=[world.file(os.fsdecode(b"caf\xe9 \xef\xbf\xbdE9 \xe2\x80\xa8")), world.file(SECRET)])
    return world.approved("trash", paths=[world.file()])


@pytest.fixture
def export(approved, cli, scratch):
    cli("audit", "export", "--attachments", "--output", path := scratch / "log.jsonl")
    return path


@pytest.fixture
def elsewhere(export, scratch, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(scratch / "elsewhere"))
    return scratch / "elsewhere"


@pytest.mark.parametrize(
    "resave", [lambda text: text.encode(), lambda text: text.replace("\n", "\r\n").encode("utf-16")]
)
def test_an_export_verifies_and_replays_with_no_store(world, cli, export, elsewhere, resave):
    export.write_bytes(resave(export.read_text()))
    assert cli.json("audit", "verify", export)["head"]["hash"] == world.records()[-1].hash
    assert [card["status"] for card in cli.json("audit", "replay", export)["cards"]] == ["done", "approved"]
    assert [card["status"] for card in cli.json("audit", "replay", export, "--to", "5")["cards"]] == ["running"]
    assert not elsewhere.exists()


def replacing(old, new):
    return lambda lines: [line.replace(old, new) for line in lines]


DAMAGE = {
    "edited": replacing("a.txt", "b.txt"),
    "removed": lambda lines: lines[:3] + lines[4:],
    "first removed": lambda lines: lines[1:],
    "cut off": lambda lines: lines[:-1],
    "cut mid-line": lambda lines: [*lines[:-1], lines[-1][:50]],
    "reordered": lambda lines: [lines[0], lines[2], lines[1], *lines[3:]],
    "repeated": lambda lines: [*lines, lines[-1]],
    "attachment edited": replacing("salt", "SALT"),
    "key repeated": replacing('"note":""', '"note":"what another parser sees","note":""'),
    "key added": replacing('"sequence":2', '"sequence":2,"approved":true'),
    "not a number": replacing('"note":""', '"note":NaN'),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_export_neither_verifies_nor_imports(cli, export, elsewhere, damage):
    export.write_text("\n".join(DAMAGE[damage](export.read_text().splitlines())))
    for command in ("verify", "replay", "import"):
        assert cli.error("audit", command, export, status=3)["code"] == "log_tampered"
    assert cli.json("audit", "verify")["events"] == 0


def test_an_export_from_a_newer_release_is_refused(cli, export):
    export.write_text(export.read_text().replace('"format":1', '"format":2', 1))
    assert cli.error("audit", "verify", export, status=1)["code"] == "newer_store"


def test_a_saved_feed_verifies_with_a_caveat(approved, cli):
    Path("feed.jsonl").write_text(cli("events").out)
    assert "would not show" in cli.json("audit", "verify", "feed.jsonl")["caveat"]


def test_an_import_keeps_the_history_and_revives_no_token(world, cli, approved, export, elsewhere):
    cli("audit", "import", export)
    assert cli("audit", "export", "--attachments").out == export.read_text()
    assert cli.json("audit", "replay")["differences"] == []
    assert cli.error("run", approved.id, status=3)["code"] == "foreign_card"
    assert cli.error("audit", "import", export, status=3)["code"] == "store_not_empty"
    assert (world.folder / "a.txt").exists()

    fresh = cli.card("refresh", approved.id)
    cli("approve", fresh["id"]), cli("run", fresh["id"])


def test_attachments_stay_behind_by_default_and_the_import_still_verifies(approved, cli, monkeypatch):
    cli("audit", "export", "-o", "log.jsonl")
    assert SECRET not in Path("log.jsonl").read_text()
    monkeypatch.setenv("SAYSO_HOME", "../elsewhere")
    cli("audit", "import", "log.jsonl")
    cli("read", "list-folder", ".")
    cli("audit", "export", "--attachments", "-o", "again.jsonl")
    for source in ([], ["again.jsonl"]):
        result = cli.json("audit", "verify", *source)
        assert (result["attachments"], result["attachments_absent"]) == (1, 3)


def test_restoring_from_an_older_export_needs_accepting(world, cli, approved, export):
    world.run(approved)
    world.close()
    world.database.unlink()
    assert "audit accept" in cli.json("audit", "import", export)["caveat"]
    assert cli.error("run", approved.id, status=3)["code"] == "log_tampered"
    assert cli.json("audit", "accept")["expired"] == [approved.id]
    assert cli.error("audit", "accept", status=3)["code"] == "nothing_to_accept"
    cli("audit", "replay")


def test_accept_takes_a_shorter_log_but_not_an_altered_one(world, cli, approved):
    world.tamper("DELETE FROM events WHERE position = 9")
    assert cli.json("audit", "accept")["found_position"] == 8
    assert world.audit() == []
    world.tamper("DELETE FROM events WHERE position IN (2, 10)")
    assert cli.error("audit", "accept", status=3)["code"] == "log_tampered"


def test_an_export_never_overwrites_and_is_private(cli, export):
    before = export.read_text()
    cli("audit", "export", "--format", "csv", "-o", export, status=2)
    assert (export.read_text(), export.stat().st_mode & 0o077) == (before, 0)


def test_reports_have_a_row_for_every_event_whatever_the_projections_say(world, cli, approved):
    world.tamper("UPDATE cards SET target = 'a lie'")
    rows = list(csv.DictReader(cli("audit", "export", "--format", "csv").out.splitlines()))
    assert [row["hash"] for row in rows] == [json.loads(line)["hash"] for line in cli("events").out.splitlines()]
    assert "items_at_source=2" in rows[6]["before"]
    page = cli("audit", "export", "--format", "html").out
    assert page.count("<tr><td>") == len(rows)
    assert "a lie" not in page


@pytest.mark.parametrize(
    ("options", "form"),
    [(["a.CSV"], "csv"), (["a.html"], "html"), (["a.txt"], "jsonl"), (["a.csv", "--format", "jsonl"], "jsonl")],
)
def test_the_ending_of_the_file_chooses_the_format_unless_one_is_named(world, cli, options, form):
    assert cli.json("audit", "export", "--output", *options)["format"] == form
    assert (world.folder / options[0]).read_text().startswith("{") == (form == "jsonl")
