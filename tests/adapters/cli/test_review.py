import time
from contextlib import contextmanager

import pexpect
import pytest

from support.cli import on_terminal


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
        terminal.expect_exact("work/second")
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
