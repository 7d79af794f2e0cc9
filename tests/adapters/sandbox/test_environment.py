"""The variables that a command is given."""

import shlex
import sys

import pytest

from support.sandbox import passage
from support.world import World


@pytest.mark.slow
def test_an_unconfined_pytest_runs_when_the_state_folder_has_an_apostrophe(scratch, monkeypatch):
    monkeypatch.setenv("SAYSO_HOME", str(scratch / "O'Brien"))
    monkeypatch.setenv("SAYSO_SANDBOX", "off")
    with World(scratch) as world:
        world.file("test_it.py", "def test_it(): pass")
        command = f"{shlex.quote(sys.executable)} -m pytest -q --disable-plugin-autoload"
        [card] = world.run(world.approved("command", command=command)).cards
    assert "1 passed" in passage(card.outcome, "output")
    assert [path.name for path in world.folder.iterdir()] == ["test_it.py"]
