import re
import time
from contextlib import contextmanager

import pexpect
import pytest

from sayso.engine.core.arguments import Request
from support.cli import on_terminal
from support.sandbox import confines
from support.world import tree


@pytest.fixture
def cards(world):
    first = world.propose("trash", paths=[world.file("a")])
    return [first, *(world.propose("trash", paths=[world.file(name)], plan=first.plan) for name in "bc")]


@contextmanager
def reviewing(*arguments, status=0):
    with on_terminal("review", *arguments) as terminal:
        yield terminal
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == status


def press(terminal, key, legend="[q]uit"):
    terminal.expect_exact(legend)
    terminal.send(key)


def statuses(world, cards):
    return [world.card(card).status for card in cards]


def test_approve_reject_skip_and_run_at_the_end(world, cards):
    with reviewing() as terminal:
        terminal.expect(r"\d:\d\d left")
        terminal.send("a")
        press(terminal, "r")
        press(terminal, "still needed\n", "Reason")
        press(terminal, "s")
        press(terminal, "y", "Run now?")
    assert statuses(world, cards) == ["done", "rejected", "pending"]
    assert world.card(cards[1]).note == "still needed"


def test_one_key_approves_and_runs_now_and_declining_runs_nothing(world, cards):
    with reviewing(cards[0].plan) as terminal:
        for key in "gas":
            press(terminal, key)
        press(terminal, "n", "Run now?")
    assert statuses(world, cards) == ["done", "approved", "pending"]


def test_keys_typed_ahead_pasted_or_not_offered_decide_nothing(world, cards):
    with reviewing(status=130) as terminal:
        terminal.send("a")
        terminal.expect_exact("[q]uit")
        for stray in ("\n", " ", "y", "\x1b[A", "\x1ba", "aaa", "a path pasted by mistake\n"):
            terminal.send(stray)
            time.sleep(0.3)
        terminal.sendintr()
    assert statuses(world, cards) == ["pending"] * 3


def test_a_card_that_expires_on_screen_is_refreshed_by_one_key(world):
    world.clock.wall = world.clock.uptime = -294_000_000
    card = world.propose("trash", paths=[path := world.file()])
    world.clock.wall = world.clock.uptime = 0
    with reviewing() as terminal:
        terminal.expect_exact("[f] refresh")
        world.file("other").replace(path)
        terminal.send("f")
        terminal.expect_exact("NOT THE SAME TARGET")
        press(terminal, "q")
    assert [(each.status, each.supersedes) for each in world.operator.queue()] == [("pending", card.id)]


def test_an_edited_card_is_shown_before_it_can_be_approved(world, monkeypatch):
    monkeypatch.setenv("EDITOR", "sed -i s/first/second/")
    world.propose("move", paths=[world.file("a")], to="first")
    with reviewing() as terminal:
        press(terminal, "e")
        terminal.expect_exact("→ second")
        press(terminal, "g")
    assert (world.folder / "second").exists()


def test_a_refusal_is_shown_and_sets_the_exit_status(world, cards):
    world.file("a", "changed since the card was made")
    with reviewing(status=3) as terminal:
        press(terminal, "g")
        terminal.expect_exact("file_changed")
        press(terminal, "q")


def test_a_card_replaced_elsewhere_is_not_approved_unseen(world, cards):
    with reviewing() as terminal:
        terminal.expect_exact("[q]uit")
        successor = world.review.refresh(cards[0].id)
        terminal.send("a")
        terminal.expect_exact("was replaced by")
        press(terminal, "q")
    assert world.card(successor).status == "pending"


def test_it_will_not_take_keys_from_a_pipe(world, cli, cards):
    assert "needs a terminal" in cli("review", status=2).err


def test_the_first_of_two_reviewers_is_told_that_the_card_waits(world, cli):
    cli("policy", "require", "--all", "--reviewers", 2), world.propose("trash", paths=[world.file()])
    with on_terminal("review") as review:
        review.expect("left >"), review.send("g"), review.expect("so it waits"), review.expect(pexpect.EOF)
    assert (review.exitstatus, world.types()[-1]) == (0, "card.endorsed")


def test_an_agents_stack_is_offered_as_one_card_and_a_path_can_be_left_out(world, monkeypatch):
    monkeypatch.setenv("PAGER", "cat")
    session = world.operator.session("agent:a")
    session.read("list_folder", {"path": "."})
    session.propose([Request("write_file", {"path": name, "content": f"in {name}"}) for name in "abc"])
    with reviewing() as terminal:
        press(terminal, "c")
        press(terminal, "d")
        terminal.expect_exact("+in c")
        press(terminal, "x")
        press(terminal, "b\n", "Path to leave out")
        press(terminal, "g")
    assert {*tree(world.folder)} == {"a", "c"}


def test_no_card_is_skipped_when_a_refresh_replaces_an_approved_one(world):
    path = world.file("a", "1\n2\n")
    first = world.approved("edit_file", path=path, old="1", new="one")
    world.approved("edit_file", path=path, old="2", new="two", plan=first.plan)
    path.write_text("1\n2\nmine\n"), world.operator.run(first.plan)
    with reviewing(first.plan) as terminal:
        for key in "ofgg":
            press(terminal, key)
    assert path.read_text() == "one\ntwo\nmine\n"


def test_one_key_approves_an_expired_card_unless_it_has_changed(world):
    world.clock.wait(-3_600)
    same, changed = (world.propose("trash", paths=[world.file(name)]) for name in "ab")
    world.clock.wait(3_600), world.file("b", "other contents")
    with reviewing() as terminal:
        press(terminal, "a")
        terminal.expect_exact("Nothing was approved")
        press(terminal, "s"), press(terminal, "g")
    assert [world.operator.card(world.card(each).superseded_by).status for each in (same, changed)] == [
        "done",
        "pending",
    ]


@confines
def test_a_large_card_fits_the_screen_with_a_pager_for_the_rest_and_takes_a_note(world, monkeypatch):
    monkeypatch.setenv("PAGER", f"cat > {(paged := world.root / 'paged')}"), world.file(".env")
    for number in range(40):
        world.file(f"src/f{number:02}.py", "keep\nold\n" * 20)
    first = world.propose("command", command="sed -i s/old/new/ src/*; seq 100; mkdir -p .git/hooks; touch Makefile")
    world.propose("command", command="echo 1 > other")
    with reviewing() as terminal:
        terminal.setwinsize(24, 80), terminal.expect_exact("[q]uit")
        screen = re.sub(r"\x1b\[[\d;]*m", "", terminal.before).splitlines()
        assert (len(screen) < 24, max(map(len, screen)) <= 80) == (True, True), screen
        assert any(re.match(r" +M  src/f00.py +\+20 -20", line) for line in screen)
        assert ("Hidden from it" in terminal.before, "Press d for more" in terminal.before) == (True, True)
        terminal.send("d"), press(terminal, "n"), press(terminal, "Fine.\n", "Note:"), terminal.expect_exact("[q]uit")
        assert ("+1" in terminal.before, "Hidden from it" in terminal.before) == (True, False)
        terminal.send("q")
    assert (paged.read_text().count("+new"), world.card(first).note) == (800, "Fine.")


def test_a_very_long_line_is_never_shown_in_part(world):
    world.propose("write_file", path=world.file("run.sh", "echo hi\n"), content=f"echo hi{' ' * 20_000}; echo more\n")
    with reviewing() as terminal:
        terminal.expect_exact("Press d for more: diffs")
        press(terminal, "q")
