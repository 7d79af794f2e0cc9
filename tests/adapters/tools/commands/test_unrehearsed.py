import os
import socket

import psutil
import pytest

from support.processes import until, without_privileges
from support.repositories import check_sound, shell, start_repository, subjects
from support.sandbox import needs, passage, rehearses
from support.world import refused, tree


@pytest.fixture
def no_sandbox(world, monkeypatch):
    monkeypatch.setenv("SAYSO_SANDBOX", "off")
    world.open()


def awkward_tree(world):
    world.file(".gitignore", "*.log\n"), world.file("app.log"), world.file(".gitattributes", "* text=auto\n")
    world.file("dos.txt").write_bytes(b"a\r\nb\r\n")
    world.file("private").chmod(0o600)
    world.file("caf\udce9\n.txt"), world.file("nested/.git/HEAD", "ref: refs/heads/main\n")
    (world.folder / "nested/.git/refs").mkdir(), (world.folder / "empty").mkdir(0o700)
    (world.folder / "dangling").symlink_to("nowhere")
    os.mkfifo("pipe")
    return tree(world.folder)


@pytest.mark.parametrize("trash_emptied", [False, True])
def test_undo_restores_all_that_git_alone_would_lose(world, no_sandbox, cli, trash_emptied):
    before = awkward_tree(world)
    card = world.approved("command", command="rm -r ./* .git*; echo new > new")
    assert (tree(world.folder), card.risks) == (before, ("delete", "unconfined"))
    [card] = world.run(card).cards
    assert (list(tree(world.folder)), tree(world.trash / "files")) == (["new"], before)
    assert {change.kind for change in card.outcome.changes} == {"added", "deleted"}
    if trash_emptied:
        world.trash.rename(world.root / "emptied")
    undo = world.do("undo", card=card.id)
    assert tree(world.folder) == before
    states = {item["state"] for item in cli.json("trash")["items"] if item["card"] == card.id}
    assert states == {"gone" if trash_emptied else "restored"}
    world.do("undo", card=undo.id)
    assert list(tree(world.folder)) == ["new"]


def test_even_looking_is_a_card_and_its_output_is_kept(world, no_sandbox):
    card = world.propose("command", command="echo hello")
    assert card.title == "Run a command, not rehearsed and unconfined"
    assert passage(world.apply(card).outcome, "output") == "hello\n"
    with refused("nothing_to_undo"):
        world.propose("undo", card=card.id)


def test_a_failed_command_is_recorded_and_can_be_undone(world, no_sandbox):
    report = world.run(card := world.approved("command", command="echo half > half; exit 7"))
    assert (report.error.code, report.cards[0].status, report.cards[0].outcome.exit_code) == (
        "exit_status",
        "failed",
        7,
    )
    world.do("undo", card=card.id)
    assert tree(world.folder) == {}


def test_undo_spares_what_others_wrote_since(world, no_sandbox):
    card = world.do("command", command="mkdir out; echo 1 > out/ours")
    world.file("out/theirs"), world.file("elsewhere")
    world.do("undo", card=card.id)
    assert sorted(tree(world.folder)) == ["elsewhere", "out", "out/theirs"]


def test_a_later_snapshot_sees_a_write_that_keeps_size_and_mtime(world, no_sandbox):
    path = world.file(text="first")
    world.do("command", command="sleep 0.05")
    was = path.stat()
    path.write_text("later"), os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    world.do("undo", card=world.do("command", command="echo > a.txt").id)
    assert path.read_text() == "later"


def test_daemons_end_with_the_command(world, no_sandbox):
    marker = f"8{os.getpid()}.5"
    world.do("command", command=f"setsid sleep {marker} >/dev/null 2>&1 & sleep {marker} & sleep 0.1")
    until(lambda: not any(each.info["cmdline"] == ["sleep", marker] for each in psutil.process_iter(["cmdline"])))


def test_no_snapshot_no_run(world, no_sandbox):
    world.configure("snapshot_max_mb = 0.001")
    card = world.approved("command", command="touch ran")
    world.file("large", "x" * 2_000)
    assert world.run(card).error.code == "too_large"
    with refused("too_large"):
        world.propose("command", command="touch ran")
    assert os.listdir(world.folder) == ["large"]


@pytest.mark.slow
def test_an_unreadable_file_means_no_snapshot():
    without_privileges("""
        os.environ["SAYSO_SANDBOX"] = "off"
        with World(root) as world:
            world.file("shut").chmod(0)
            assert world.run(world.approved("command", command="touch ran")).error.code == "no_snapshot"
            assert os.listdir() == ["shut"]
    """)


def test_policy_and_the_folder_are_checked_again(world, no_sandbox):
    (world.folder / "sub").mkdir()
    replaced, denied = (world.approved("command", command=f"touch {name}", cwd="sub") for name in "ab")
    os.rename("sub", "old"), os.mkdir("sub")
    assert world.run(replaced).error.code == "file_changed"
    world.configure('deny_commands = ["touch b"]')
    assert (world.run(denied).error.code, os.listdir("sub")) == ("denied", [])


@rehearses
def test_a_card_that_promised_a_sandbox_never_runs_without(world):
    card = world.approved("command", command="touch ran", rehearse=False)
    world.configure('sandbox = "off"')
    assert (world.run(card).error.code, os.listdir()) == ("no_sandbox", [])


@rehearses
def test_the_network_and_named_credentials_come_only_after_approval(world, monkeypatch):
    monkeypatch.setenv("DEPLOY_PIN", "9f8e7d6c5b4a"), monkeypatch.setenv("OTHER_PIN", "other")
    world.configure('command_credentials = ["DEPLOY_PIN"]')
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"echo $DEPLOY_PIN$OTHER_PIN | tee /dev/stderr > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert world.propose("command", command="echo -n $DEPLOY_PIN").result["output"] == ""
        card = world.propose("command", command=script, network=True)
        warnings = " ".join(card.warnings)
        assert (card.risks, "DEPLOY_PIN" in warnings, "cannot take back" in warnings) == (("network",), 1, 1)
        outcome = world.apply(card).outcome
        with server.accept()[0] as connection:
            assert connection.recv(100) == b"9f8e7d6c5b4a\n"
    assert passage(outcome, "output").strip() == "[redacted]"


def test_the_outcome_points_out_code_that_runs_later_and_masks_credentials_in_diffs(world, no_sandbox, monkeypatch):
    monkeypatch.setenv("PIN", "4711")
    world.configure('command_credentials = ["PIN"]')
    outcome = world.do("command", command="echo $PIN > tool; chmod +x tool").outcome
    assert (passage(outcome, "diff")[-5:], "new executables" in outcome.warnings[0]) == ("+****", True)


def test_the_outcome_does_not_say_that_a_hard_links_other_names_were_spared(world, no_sandbox):
    (other := world.folder / "other").hardlink_to(world.file())
    [warning] = world.do("command", command="(echo; echo new) >> a.txt").outcome.warnings
    assert (other.read_text(), "its other names may have changed too" in warning) == ("contents\nnew\n", True)


def test_undo_does_not_take_a_missed_trash_copy_for_a_path_that_was_left_alone(world, no_sandbox, monkeypatch):
    def no_room(*given):
        raise OSError("No room")

    world.file()
    monkeypatch.setattr("sayso.adapters.system.effects.trash.put_copy", no_room)
    card = world.do("command", command="rm a.txt")
    world.file(text="new work")
    with refused("file_changed"):
        world.propose("undo", card=card.id)


@needs("git")
def test_its_undo_moves_refs_and_spares_what_the_person_did_in_git_since(world, no_sandbox):
    start_repository(world.folder)
    card = world.do("command", command="echo 6 >> a; git commit -qam Command; git tag made")
    shell("git branch mine HEAD~; git gc -q --prune=now; git status")
    world.do("undo", card=card.id)
    check_sound()
    assert (subjects("--all"), shell("git status -s; git tag; git branch")) == (["First"], "* main\n  mine\n")
