"""What a release stored must open in every later one. The archives beside this are never changed."""

import json
import re
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from sayso.engine.core.events import EVENT_TYPES
from support.processes import in_namespaces

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
SHARED = sorted(Path(__file__).parent.glob("*.jsonl"))
EVERY_WORK = [each for each in ARCHIVES if each.name != "format-1.tar.xz"]
# The earlier archives hold no workspace of a repository, and no receipt.
WITH_WORK_IN_GIT = [each for each in ARCHIVES if each.name >= "format-4_"]
every_format = pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)


def since_format(first):
    archives = [each for each in ARCHIVES if int(re.match(r"format-(\d+)", each.name)[1]) >= first]
    return pytest.mark.parametrize("archive", archives, ids=lambda path: path.name)


def unpack(archive, folder):
    folder.mkdir()
    subprocess.run(["tar", "-xf", archive, "-C", folder, "--no-same-owner"], check=True)
    return [json.loads(line) for line in (folder / "export.jsonl").read_text().splitlines()]


def test_the_archives_hold_every_type_of_event(scratch):
    events = [event for each in ARCHIVES for event in unpack(each, scratch / each.name)]
    events += (json.loads(line) for each in SHARED for line in each.read_text().splitlines())
    assert {event["type"] for event in events} == EVENT_TYPES.keys()


@pytest.mark.parametrize("export", SHARED, ids=lambda path: path.name)
def test_the_export_of_a_shared_store_opens_verifies_and_replays(export, cli):
    head = cli.json("audit", "import", export)["head"]
    assert cli.json("audit", "verify")["head"] == cli.json("audit", "replay")["head"] == head
    assert head["hash"] == json.loads(export.read_text().splitlines()[-1])["hash"]


@pytest.mark.slow
@every_format
def test_the_store_and_the_export_open_verify_and_replay(archive, scratch, cli, monkeypatch):
    events = unpack(archive, frozen := scratch / "frozen")
    head = {"position": len(events), "hash": events[-1]["hash"]}
    assert cli.json("audit", "import", frozen / "export.jsonl")["head"] == head
    for home in (scratch / "state", frozen / "state"):
        monkeypatch.setenv("SAYSO_HOME", str(home))
        assert cli.json("audit", "verify")["head"] == cli.json("audit", "replay")["head"] == head
        plans = cli.json("plans", "--limit", 100)["plans"]
        shown = [card for plan in plans for card in cli.json("show", plan["id"])["cards"]]
        assert len(shown) == sum(event["type"] == "card.proposed" for event in events)
        assert "Nothing to do." in cli("conversations", cli.json("conversations")["conversations"][0]["id"]).out
        history = cli.json("activity", "--path", "/mnt/home/work/old.txt", "--outcome", "done")["activity"]
        assert "edit_file" in {entry["action"] for entry in history}
    assert [each["name"] for each in cli.json("token", "list")["tokens"]] == ["phone"]
    assert len(cli.json("webhook", "list")["webhooks"]) == 1
    assert len(cli.json("snapshots")["snapshots"]) == len(list(frozen.glob("state/snapshots.git/refs/before/*"))) >= 2
    assert cli.json("read", "check-command", "git push")["result"]["denied"]


def in_the_frozen_home(archive, code):
    """Run code with the archive unpacked where it was made, its store open as `sayso`, and its cards as `cards`."""
    setup = f"""
        from sayso import Sayso
        subprocess.run("mount -t tmpfs none /mnt && tar -xf '{archive}' -C /mnt", shell=True, check=True)
        os.environ.update(HOME="/mnt/home", XDG_DATA_HOME="/mnt/home/.local/share")
        if os.path.exists("/mnt/switches.py"):
            os.environ.update(SAYSO_MODULES="/mnt/switches.py")
        sayso = Sayso.open("/mnt/state")
        cards = [sayso.card(each.stream) for each in sayso.events() if each.type == "card.proposed"]

        def undo(card):
            sayso.run(sayso.approve(sayso.undo(card.id).id).id)

        def contents(folder):
            return {{name: content for name, (content, _) in tree(folder).items()}}
    """
    in_namespaces(dedent(setup) + dedent(code))


@pytest.mark.slow
@every_format
def test_its_snapshots_still_undo(archive):
    code = """
        for card in reversed(cards):
            if card.action in ("edit_file", "command") and card.status == "done":
                undo(card)
        found = contents("/mnt/home/work")
        assert found == {"old.txt": b"old\\n", "junk": b"junk\\n", "erased.txt": b"erased"}, found
    """
    in_the_frozen_home(archive, code)


@pytest.mark.slow
@pytest.mark.parametrize("archive", EVERY_WORK, ids=lambda path: path.name)
def test_every_kind_of_work_that_could_be_undone_still_can_be_and_an_open_stack_still_runs(archive):
    code = """
        *done, first, second = [card for card in cards if "/home/more" in str(card.args)]
        for card in reversed(done):
            if not card.as_json()["undone_by"]:
                undo(card)
        assert contents("/mnt/home/more") == {"moved": b"moved\\n", "trashed": b"trashed\\n"}

        assert sayso.look("read_file", plan=second.plan, path="/mnt/home/more/open")["text"] == "second"
        sayso.refresh(first.id)
        for card in (first, second):
            sayso.approve(sayso.card(card.id).superseded_by)
        sayso.run(first.plan)
        assert Path("/mnt/home/more/open").read_text() == "second"
    """
    in_the_frozen_home(archive, code)


@pytest.mark.slow
@since_format(2)
def test_a_combined_card_with_a_commit_can_still_be_undone(archive):
    code = """
        undo(next(card for card in cards if card.action == "combine"))
        seen = subprocess.check_output("git log --format=%s; git status -s --ignored", shell=True, cwd="/mnt/home/task")
        assert seen == b"First\\n", seen
    """
    in_the_frozen_home(archive, code)


@pytest.mark.slow
@since_format(2)
def test_a_workspaces_unapplied_work_can_still_be_applied(archive):
    code = """
        [workspace] = [each for each in sayso.workspaces()["workspaces"] if each["folder"] == "/mnt/home/wrapped"]
        sayso.run(sayso.approve(sayso.propose_workspace(workspace["id"]).id).id)
        assert contents("/mnt/home/wrapped") == {"kept": b"1\\n2\\n3\\n"}
    """
    in_the_frozen_home(archive, code)


@pytest.mark.slow
@since_format(5)
def test_an_install_that_crossed_in_parcels_can_still_be_undone(archive):
    code = """
        assert os.listdir(packages := "/mnt/home/installed/node_modules") == ["new"]
        [workspace] = [each["id"] for each in sayso.workspaces()["workspaces"] if each["folder"].endswith("installed")]
        undo(next(card for card in cards if card.args.get("workspace") == workspace))
        assert os.listdir(packages) == ["old"]
        assert contents(f"{packages}/old") == {str(n): b"old %d\\n" % n for n in range(1, 102)}
    """
    in_the_frozen_home(archive, code)


@pytest.mark.slow
@since_format(4)
def test_a_schedule_still_fires_and_a_need_is_still_followed(archive):
    code = """
        _, needing, resolved = [card for card in cards if card.action == "charge"]
        assert (needing.needs, resolved.status) == ((resolved.id,), "done")
        os.environ["SAYSO_HOST_NAME"] = "frozen"
        sayso = Sayso.open("/mnt/state")
        sayso.run(sayso.approve(sayso.run_schedule("kept")[0].id).id)
        assert Path("/mnt/home/flow/note").read_text() == "text"
    """
    in_the_frozen_home(archive, code)


@pytest.mark.slow
@since_format(4)
def test_a_checkpoint_still_verifies_and_a_cursor_keeps_its_place(archive, scratch, cli, monkeypatch):
    events = unpack(archive, frozen := scratch / "frozen")
    monkeypatch.setenv("SAYSO_HOME", str(frozen / "state"))
    expected = "--checkpoint", frozen / "checkpoint.txt", "--key", cli.json("key")["key"]
    assert cli.json("audit", "verify", *expected)["signer_checked"]
    assert [each["position"] for each in cli.json("cursor", "list")["cursors"]] == [len(events)]


@pytest.mark.slow
@pytest.mark.parametrize("archive", WITH_WORK_IN_GIT, ids=lambda path: path.name)
def test_a_workspace_keeps_its_commit_its_index_its_conflict_and_its_private_home(archive):
    code = """
        from support.repositories import shell
        from support.workspaces import wrapped

        os.environ["SAYSO_HOME"] = "/mnt/state"
        os.chdir(folder := "/mnt/home/unapplied")
        [workspace] = [each["id"] for each in sayso.workspaces()["workspaces"] if each["folder"] == folder]
        answer = wrapped("cat ~/transcript both; echo settled > both", "--workspace", workspace)
        assert "remembered\\n<<<<<<< workspace\\nagent\\n=======\\nperson\\n" in answer["output"], answer
        sayso.run(sayso.approve(answer["cards"][0]["id"]).id)
        seen = shell("git fsck --no-dangling; git log --format=%s; git status -s; cat both out .env")
        assert seen == "Second\\nFirst\\nA  staged\\n?? .env\\n?? both\\nsettled\\n3\\nhidden\\n", seen
    """
    in_the_frozen_home(archive, code)


@pytest.mark.slow
@pytest.mark.parametrize("archive", WITH_WORK_IN_GIT, ids=lambda path: path.name)
def test_a_stash_a_tag_and_a_worktree_can_still_be_undone_and_their_receipt_verifies(archive):
    code = """
        from support.repositories import shell

        os.environ["SAYSO_HOME"] = "/mnt/state"
        [card] = [card for card in cards if card.args.get("cwd") == "/mnt/home/stashed"]
        assert card.id in shell(f"{sys.executable} -m sayso audit verify /mnt/receipt.json")
        undo(card)
        seen = shell("git fsck --no-dangling; git for-each-ref --format='%(refname)'; ls", "/mnt/home/stashed")
        assert seen == "refs/heads/main\\n", seen
    """
    in_the_frozen_home(archive, code)
