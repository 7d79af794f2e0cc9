"""What a release stored must open in every later one. The archives beside this are never changed."""

import json
import subprocess
from pathlib import Path

import pytest

from sayso.engine.core.events import EVENT_TYPES
from support.processes import in_namespaces

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
every_format = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)


def unpack(archive, folder):
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder, "--no-same-owner"], check=True)
    return [json.loads(line) for line in (folder / "export.jsonl").read_text().splitlines()]


def test_the_archives_hold_every_type_of_event(scratch):
    assert {event["type"] for each in ARCHIVES for event in unpack(each, scratch / each.name)} == EVENT_TYPES.keys()


@every_format
def test_the_store_and_the_export_open_verify_and_replay(archive, scratch, cli, monkeypatch):
    events = unpack(archive, frozen := scratch / "frozen")
    head = {"position": len(events), "hash": events[-1]["hash"]}
    assert cli.json("audit", "import", frozen / "export.jsonl")["head"] == head
    for home in (scratch / "state", frozen / "state"):
        monkeypatch.setenv("SAYSO_HOME", str(home))
        assert cli.json("audit", "verify")["head"] == cli.json("audit", "replay")["head"] == head
        shown = [card for plan in cli.json("plans")["plans"] for card in cli.json("show", plan["id"])["cards"]]
        assert len(shown) == sum(event["type"] == "card.proposed" for event in events)
        assert "Nothing to do." in cli("conversations", cli.json("conversations")["conversations"][0]["id"]).out
    assert [each["name"] for each in cli.json("token", "list")["tokens"]] == ["phone"]
    assert (len(cli.json("webhook", "list")["webhooks"]), len(cli.json("snapshots")["snapshots"])) == (1, 2)
    assert cli.json("read", "check-command", "git push")["result"]["denied"]


@every_format
def test_its_snapshots_still_undo(archive):
    in_namespaces(f"""
        from sayso import Sayso
        subprocess.run("mount -t tmpfs none /mnt && tar -xf '{archive}' -C /mnt", shell=True, check=True)
        os.environ.update(HOME="/mnt/home", XDG_DATA_HOME="/mnt/home/.local/share")
        with Sayso.open("/mnt/state") as sayso:
            proposed = [each.data for each in sayso.events() if each.type == "card.proposed"]
            for card in [each["card"] for each in proposed if each["action"] in ("edit_file", "command")][::-1]:
                sayso.run(sayso.approve(sayso.undo(card).id).id)
        found = {{name: content for name, (content, _) in tree("/mnt/home/work").items()}}
        assert found == {{"old.txt": b"old\\n", "junk": b"junk\\n", "erased.txt": b"erased"}}, found
    """)
