"""A user's function returns something awkward to turn into JSON, or to show."""

import pytest

MODULE = """
import sayso

class Detached:
    def __repr__(self):
        raise RuntimeError("its session is closed")

@sayso.action
def create(): return Detached()

@sayso.read
def fetch(): return Detached()

@sayso.read
def purchases(at: str): return {"items": [{"name": "Lamp", "path": "/receipts/7.pdf", "bought_at": at}]}
"""


@pytest.fixture(autouse=True)
def module(world):
    (path := world.root / "mine.py").write_text(MODULE)
    world.configure(f"modules = [{str(path)!r}]")


def test_an_action_that_has_happened_is_done(cli):
    cli("approve", card := cli.card("plan", "create")["id"])
    done = cli.card("run", card)
    assert (done["status"], "Detached" in done["outcome"]["result"]) == ("done", True)


def test_a_read_is_refused_with_the_cause(cli):
    error = cli.error("read", "fetch", status=3)
    assert (error["code"], "its session is closed" in error["message"]) == ("function_failed", True)


@pytest.mark.parametrize("at", ["the shop", "2026-01-02", "0001-01-01T00:00:00+14:00"])
def test_a_read_is_shown_as_it_is_whatever_its_keys_are_called(cli, at):
    shown = cli("read", "purchases", at).out
    assert [each for each in (at, "Lamp", "/receipts/7.pdf") if each not in shown] == []
