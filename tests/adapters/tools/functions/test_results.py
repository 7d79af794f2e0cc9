"""A user's function returns something awkward to turn into JSON, or to show."""

import pytest

MODULE = """
import dataclasses, sayso

class Detached:
    def __repr__(self):
        raise RuntimeError("its session is closed")

@sayso.action
def create(): return Detached()

Batch = dataclasses.make_dataclass("Batch", ["rows"])

@sayso.action
def load(shape: str):
    rows = map(int, ["1", "two"])
    return {"bare": rows, "dict": {"rows": rows}, "dataclass": Batch(rows)}[shape]

@sayso.read
def fetch(): return Detached()

@sayso.read
def purchases(at: str): return {"items": [{"name": "Lamp", "path": "/receipts/7.pdf", "bought_at": at}]}

@sayso.read
def namesakes(): return {"files": [{"name": "a.txt", "path": f"/{folder}/a.txt"} for folder in "xy"]}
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


def test_files_of_one_name_are_shown_with_their_paths(cli):
    shown = cli("read", "namesakes").out
    assert ("/x/a.txt" in shown, "/y/a.txt" in shown) == (True, True)


@pytest.mark.parametrize("shape", ["bare", "dict", "dataclass"])
def test_an_action_whose_iterator_breaks_off_is_not_done(cli, shape):
    cli("approve", card := cli.card("plan", "load", shape)["id"])
    [ended] = cli("run", card, "--json", status=None).json["cards"]
    assert (ended["status"], "ValueError" in ended["outcome"]["message"]) == ("unknown", True)
