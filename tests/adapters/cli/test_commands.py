import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from sayso.engine.core.arguments import Request
from support.cli import in_process_of_its_own, on_terminal
from support.world import tree

CARD_KEYS = "id plan action args status title target impact risks proposed_by expires_at outcome changes"


def test_from_nothing_to_an_undo(cli):
    (path := Path("old.iso").resolve()).write_text("contents")
    cli("allow", ".")
    assert cli.json("read", "list_folder", ".") == cli.json("read", "list-folder", ".")
    card = cli.card("plan", "trash", "old.iso", "--reason", "old")
    assert card.keys() >= set(CARD_KEYS.split())
    assert (card["changes"], card["outcome"]) == ([{"path": str(path), "kind": "deleted", "moved_from": None}], None)
    assert cli.error("run", card["plan"], status=3)["code"] == "undecided"
    assert cli.card("approve", card["id"][:4].upper())["status"] == "approved"
    assert [plan["status"] for plan in cli.json("plans")["plans"]] == ["ready"]
    assert cli.card("run", card["plan"])["outcome"].keys() >= {"code", "message", "before", "after"}
    assert not path.exists()
    assert cli.error("run", card["plan"], status=3)["code"] == "token_used"

    undo = cli.card("undo", card["id"])
    cli("approve", undo["id"]), cli("run", undo["id"])
    assert path.read_text() == "contents"
    assert cli.json("queue") == {"cards": [], "plan": None, "attention": []}


def test_a_failed_action_exits_1_even_beside_an_undecided_card(world, cli):
    first = world.propose("trash", paths=[world.file("undecided")])
    world.approved("move", paths=[world.file("a")], to="new/", plan=first.plan)
    world.file("new", "a file where the folder should go")
    result = cli("run", first.plan, "--json", status=1).json
    assert [card["status"] for card in result["cards"]] == ["pending", "failed"]


def test_options_may_stand_before_the_action(world, cli):
    first = world.propose("trash", paths=[world.file("a")])
    assert cli("plan", "--plan", first.plan, "--json", "trash", world.file("b")).json["plan"] == first.plan
    cli("plan", "trash", world.file("c"))
    assert cli.json("queue")["plan"] is None


@pytest.mark.parametrize(
    ("assignments", "names"),
    [(["paths=b"], ["b"]), (["paths=b", "paths=[c]"], ["b", "[c]"]), (['paths=["b", "[c]"]'], ["b", "[c]"])],
)
def test_edit_with_set(world, cli, assignments, names):
    world.file("b"), world.file("[c]")
    old = world.propose("trash", paths=[world.file("a")], reason="why")
    new = cli.card("edit", old.id, *(f"--set={each}" for each in assignments))
    assert (new["args"]["paths"], new["reason"]) == ([str(world.folder / name) for name in names], "why")


def test_edit_in_an_editor_keeps_odd_names_and_keeps_the_text_of_a_bad_edit(world, cli, monkeypatch):
    odd = world.file(os.fsdecode(b"no: \xff\n#"))
    card = world.propose("move", paths=[odd], to="first/")
    monkeypatch.setenv("EDITOR", "true")
    assert cli.error("edit", card.id, status=2)["code"] == "unchanged"
    monkeypatch.setenv("EDITOR", "sed -i s/first/second/")
    new = world.operator.card(cli.card("edit", card.id)["id"])
    assert new.args == {"paths": [str(odd)], "to": f"{world.folder}/second/"}
    assert os.listdir(world.root / "tmp") == []

    monkeypatch.setenv("EDITOR", "sed -i 's/^to:/to: [my work/'")
    kept = cli.error("edit", new.id, status=2)["hint"].split()[-1]
    assert "my work" in Path(kept).read_text()
    assert world.card(new).status == "pending"


def test_a_refused_edit_keeps_its_next_step_as_data(world, cli, monkeypatch):
    card = world.propose("move", paths=[world.file()], to="first/")
    monkeypatch.setenv("EDITOR", f"sed -i 's|^to:.*|to: {world.root}/home/elsewhere/|'")
    step = cli("edit", card.id, "--json", status=3).json["next_step"]
    assert (step["operation"], "Your text is kept in" in step["advice"]) == ("allow", True)


def test_edit_in_an_editor_leaves_alone_what_was_not_touched(world, cli, monkeypatch):
    (world.root / "mine.py").write_text("import sayso\n@sayso.action\ndef send(options: dict, to: object): ...")
    monkeypatch.setenv("SAYSO_MODULES", str(world.root / "mine.py"))
    options = {"name": "old", "cc": None, "urgent": False, "sizes": [1, 2.5, "3"]}
    plan = world.file(
        "plan.json", json.dumps({"cards": [{"action": "send", "args": {"options": options, "to": None}}]})
    )
    card = cli.card("plan", "--file", plan)
    monkeypatch.setenv("EDITOR", "sed -i s/old/new/")
    assert cli.card("edit", card["id"])["args"] == {"options": options | {"name": "new"}, "to": None}


def test_activity_shows_rejections_failures_and_figures_and_filters_them(world, cli):
    done = world.do("trash", paths=[world.file("a")])
    rejected = world.review.reject(world.propose("move", paths=[world.file("b")], to="c").id, reason="no thanks")
    cli("plan", "trash", "missing", status=3)

    def outcomes(*filters):
        return [row["outcome"] for row in cli.json("activity", *filters)["activity"]]

    assert outcomes() == ["allowed", "proposed", "approved", "done", "proposed", "rejected", "refused"]
    assert outcomes("--action", "move") == outcomes("--plan", rejected.plan) == ["proposed", "rejected"]
    assert outcomes("--card", done.id, "--outcome", "done", "--since", "1h", "--actor", "user") == ["done"]
    assert outcomes("--until", "2020-01-01") == outcomes("--actor", "agent") == []
    assert outcomes("--before", "4", "--limit", "2") == ["proposed", "approved"]
    shown = cli("activity").out
    assert "size at source 8 B → 0 B" in shown
    assert '"no thanks"' in shown


def test_a_folder_can_be_removed_after_it_is_gone(world, cli):
    (folder := world.home / "brief").mkdir()
    cli("allow", folder), cli("allow", folder)
    folder.rmdir()
    assert "warning" in [check["status"] for check in cli.json("doctor")["checks"]]
    assert cli.json("allow", folder, "--remove")["allowed"] == [str(world.folder)]


def test_doctor_notices_missing_triggers(world, cli):
    assert cli.json("doctor")["ok"]
    world.tamper("UPDATE events SET actor = actor")
    assert "trigger" in cli("doctor", status=1).out


@pytest.mark.slow
def test_the_shell_completes_commands_and_ids(world):
    card = world.propose("trash", paths=[world.file()])

    def complete(words):
        extra = {"_SAYSO_COMPLETE": "complete_bash", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return in_process_of_its_own(env=os.environ | extra).out.split()

    assert complete("sayso plan te") == ["terminate"]
    assert complete("sayso approve c") == [card.id]


def test_a_terminal_gets_colour(world, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    with on_terminal("show", world.propose("tally").id) as terminal:
        terminal.expect_exact("\x1b[33mpending")


def test_long_work_shows_progress_on_a_terminal(world, children, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    child = children.idle("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)")
    with on_terminal("run", world.approved("terminate", pid=child.pid).id) as terminal:
        terminal.expect_exact(f"Waiting for PID {child.pid} to end")
        child.kill()
        terminal.expect_exact("and it ended")


def test_a_card_means_the_same_file_in_an_ascii_locale(world):
    card = world.approved("trash", paths=[path := world.file("é")])
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "ascii"}
    result = in_process_of_its_own("run", card.id, env=os.environ | ascii_only)
    assert (result.status, "\\xe9" in result.out, path.exists()) == (0, True, False)


def test_the_demo_plays_the_reviewer_and_touches_nothing_else(scratch):
    before = tree(scratch)
    result = in_process_of_its_own("demo", "--json")
    assert "playing the reviewer" in result.err
    outcomes = [(card["action"], card["status"]) for card in result.json["cards"]]
    assert outcomes == [
        ("trash", "done"),
        ("trash", "rejected"),
        ("trash", "refused"),
        ("terminate", "done"),
        ("undo", "done"),
    ]
    assert tree(scratch) == before


@pytest.mark.slow
@pytest.mark.parametrize(("keys", "ending"), [("araaa", "Restored 1 item"), ("rrrr", "nothing to undo")])
def test_the_demo_asks_on_a_terminal_and_obeys(keys, ending):
    with on_terminal("demo") as terminal:
        for key in keys:
            terminal.expect_exact("> ")
            terminal.send(key)
        terminal.expect_exact(ending)
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0


@pytest.mark.parametrize("command", [[], ["serve"], ["allow"], ["plan", "command"], ["audit", "export"]], ids=str)
def test_the_help_shows_no_python_type(cli, command):
    shown = cli(*command, "--help").out
    assert "--help" in shown
    assert re.findall(r"<[\w |]+>", shown) == []


@pytest.mark.parametrize(
    "completing", [{}, {"_SAYSO_COMPLETE": "complete_bash", "COMP_WORDS": "sayso queu", "COMP_CWORD": "1"}]
)
def test_the_help_and_completing_a_command_load_neither_the_store_nor_the_engine(completing):
    command = [sys.executable, "-X", "importtime", "-m", "sayso", "--help"]
    done = subprocess.run(command, env=os.environ | completing, capture_output=True, text=True)
    assert "queue" in done.stdout
    assert [name for name in ("typer", "sqlalchemy", "sayso.engine") if name in done.stderr] == ["typer"]


def test_the_queue_leaves_out_old_expired_cards_unless_it_is_asked_for_all(world, cli):
    first, *_, last = world.operator.propose([Request("tally", {"line": str(number)}) for number in range(51)])
    world.clock.wait(300), world.operator.catch_up()
    shown = cli("queue").out
    assert (first.id in shown, last.id in shown, "--all" in shown) == (False, True, True)
    assert first.id in cli("queue", "--all").out
    assert len(cli.json("queue")["cards"]) == 51
