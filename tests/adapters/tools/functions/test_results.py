"""A user's function returns something that cannot be turned into JSON."""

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
