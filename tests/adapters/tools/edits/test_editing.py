import json
import os
import subprocess

import pytest

from support.processes import in_namespaces
from support.sandbox import changes, needs, passage
from support.world import SECRET, refused, tree


def test_writing_makes_folders_and_undo_removes_them(world, monkeypatch):
    monkeypatch.setenv("SAYSO_SANDBOX", "off")
    card = world.propose("write_file", path="a/b/new.txt", content="héllo\n")
    assert (changes(world, card), tree(world.folder)) == (dict.fromkeys(["a", "a/b", "a/b/new.txt"], "added"), {})
    world.apply(card)
    assert (world.folder / "a/b/new.txt").read_text() == "héllo\n"
    world.do("undo", card=card.id)
    assert tree(world.folder) == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_an_edit_keeps_every_other_byte_and_the_mode(world, encoding):
    (path := world.file()).write_bytes(f"café\r\ntoken={SECRET}\r\nend".encode(encoding))
    path.chmod(0o640)
    before = tree(world.folder)
    card = world.do(
        "edit_file", path=path, old="café", new="thé", encoding="latin-1" if encoding == "latin-1" else None
    )
    assert tree(world.folder) == {"a.txt": (f"thé\r\ntoken={SECRET}\r\nend".encode(encoding), 0o100640)}
    world.do("undo", card=card.id)
    assert tree(world.folder) == before


@pytest.mark.parametrize(
    ("code", "action", "args"),
    [
        ("no_match", "edit_file", {"old": "absent", "new": ""}),
        ("many_matches", "edit_file", {"old": "aa", "new": "b"}),
        ("bad_argument", "edit_file", {"old": "", "new": "b"}),
        ("no_change", "edit_file", {"old": "aaa", "new": "aaa"}),
        ("redacted_content", "edit_file", {"old": "aaa", "new": "[redacted]"}),
        ("redacted_content", "write_file", {"content": "token=[redacted]"}),
        ("file_not_found", "edit_file", {"path": "none", "old": "a", "new": "b"}),
        ("file_not_found", "write_file", {"path": "a.txt/b", "content": ""}),
        ("bad_argument", "write_file", {"path": "new/", "content": ""}),
        ("denied", "write_file", {"path": ".env", "content": ""}),
        ("not_allowed", "write_file", {"path": "out", "content": ""}),
        ("unsupported", "write_file", {"path": "pipe", "content": ""}),
    ],
)
def test_refusals(world, code, action, args):
    world.file(text="aaa"), os.mkfifo("pipe"), os.symlink(world.home / "outside", "out")
    with refused(code):
        world.propose(action, **{"path": "a.txt"} | args)


@pytest.mark.parametrize("meanwhile", ["write", "chmod", "remove", "link"])
def test_every_path_is_checked_again(world, meanwhile):
    path = world.file("sub/a.txt", "one")
    card = world.approved("edit_file", path=path, old="one", new="two")
    {
        "write": lambda: path.write_text("eno"),
        "chmod": lambda: path.chmod(0o600),
        "remove": path.unlink,
        "link": lambda: (os.rename("sub", "moved"), os.symlink("moved", "sub")),
    }[meanwhile]()
    before = tree(world.folder)
    assert (world.run(card).error.code, world.card(card).status, tree(world.folder)) == (
        "file_changed",
        "refused",
        before,
    )


def test_undo_refuses_to_overwrite_later_work(world):
    card = world.do("write_file", path=world.file(), content="ours")
    world.file(text="theirs")
    with refused("file_changed"):
        world.propose("undo", card=card.id)


def test_contents_stay_out_of_events_and_secrets_away_from_agents(world, cli):
    card = world.do("write_file", path=world.file(text="old words"), content=f"new words {SECRET}")
    assert "words" not in cli("events").out
    assert passage(card, "diff").endswith(f"+new words {SECRET}\n(no newline at the end)")
    seen = world.agent().card(card.id)
    assert (seen.args["content"], seen.passages, "work" in seen.as_json()) == ("new words [redacted]", (), False)
    assert cli.json("audit", "erase", "--all")["ends_undo_of"] == [card.id]
    with refused("erased"):
        world.propose("undo", card=card.id)
    assert world.audit() == []


def test_stored_contents_that_were_altered_are_never_written(world):
    card = world.approved("write_file", path="new", content="approved")
    swapped = world.propose("write_file", path="other", content="swapped in")
    shadow = world.root / "state/snapshots.git/objects"
    wanted, other = (world.folded(each).proposal.work["edits"][0][2][2] for each in (card, swapped))
    (shadow / wanted[:2] / wanted[2:]).write_bytes((shadow / other[:2] / other[2:]).read_bytes())
    assert (world.run(card).cards[0].status, os.listdir()) == ("failed", [])


def test_a_diff_cannot_drive_the_terminal(world, cli):
    shown = cli("plan", "write-file", "a.txt", "--content", "\x1b[2J\u202eok\rhidden\n").out
    assert r"+⟦\x1b⟧[2J⟦\u202e⟧ok⟦\r⟧hidden" in shown


def test_a_long_diff_is_cut_openly_and_is_whole_on_request(world, cli):
    world.file(text="".join(f"{number}\n" for number in range(1_000)))
    card = world.propose("write_file", path="a.txt", content="".join(f"{-number}\n" for number in range(1_000)))
    assert f"more lines of diff: sayso diff {card.id}" in cli("show", card.id).out
    assert "+-999" in cli("diff", card.id).out


@needs("git")
def test_snapshots_are_git_and_are_pruned_after_their_retention(world, cli):
    def git(*arguments):
        return subprocess.check_output(["git", "-C", world.settings.snapshots, *arguments], stderr=subprocess.DEVNULL)

    old = world.do("write_file", path=world.file(".git/config", "first"), content="second")
    assert json.loads(git("show", f"refs/before/{old.id}:%manifest"))[str(world.folder / ".git/config")][0] == "file"
    world.review.reject(world.propose("write_file", path="b", content="never ran").id)
    assert [each["card"] for each in cli.json("snapshots")["snapshots"]] == [old.id]
    assert b"first" in git("cat-file", "--batch-all-objects", "--batch")
    world.clock.wait(15 * 86_400)
    new = world.do("write_file", path=".git/config", content="third")
    assert git("fsck", "--strict", "--unreachable") == b""
    held = git("cat-file", "--batch-all-objects", "--batch")
    assert [word in held for word in (b"first", b"never ran", b"second")] == [False, False, True]
    assert "can no longer be undone" in cli("show", old.id).out
    with refused("not_undoable"):
        world.propose("undo", card=old.id)
    world.do("undo", card=new.id)
    assert world.audit() == []


def test_pruning_on_request_spares_what_an_open_undo_needs(world, cli):
    card = world.do("write_file", path=world.file(), content="new")
    undo = world.propose("undo", card=card.id)
    assert cli.json("snapshots", "--prune")["pruned"] == []
    assert cli.json("snapshots", "--prune", "--before", "0s")["pruned"] == [card.id]
    world.apply(undo)
    assert (world.folder / "a.txt").read_text() == "contents"


@pytest.mark.slow
def test_a_full_disk_leaves_the_old_file_whole():
    in_namespaces("""
        from support.volumes import mount_small
        mount_small(root / "home/work", 64)
        os.chdir(root / "home/work")
        with World(root) as world:
            world.file()
            report = world.run(world.approved("write_file", path="a.txt", content="x" * 100_000))
            assert "No space" in report.error.message
            assert tree(world.folder) == {"a.txt": (b"contents", 0o100644)}
    """)


def test_moving_a_later_change_away_as_the_hint_says_lets_the_undo_through(world):
    card = world.do("write_file", path=(path := world.file()), content="the card's")
    path.write_text("new work")
    with refused("file_changed") as caught:
        world.propose("undo", card=card.id)
    assert "move that away" in caught.value.hint
    kept = path.rename(world.folder / "kept")
    world.do("undo", card=card.id)
    assert (path.read_text(), kept.read_text()) == ("contents", "new work")


@pytest.mark.parametrize("name", [".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"])
def test_a_coding_agents_settings_are_flagged(world, name):
    [warning] = world.propose("write_file", path=name, content="{}").warnings
    assert warning == f"Will run code later, as a coding agent's settings: {world.folder / name}"
