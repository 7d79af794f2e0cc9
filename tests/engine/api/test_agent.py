import threading
from contextlib import contextmanager

import pytest

from sayso.engine.api import agent as sessions
from sayso.engine.core.arguments import Request
from sayso.engine.views.history import CardFilter
from support.sandbox import rehearses
from support.world import refused


def trash(session, path):
    return session.propose([Request("trash", {"paths": [str(path)]})])[0]


def test_a_long_pause_ends_the_turn_and_what_it_grounded(world):
    session, first, second = world.operator.session("agent:outside"), world.file("a"), world.file("b")
    session.read("list_folder", {"path": "."})
    assert trash(session, first).proposed_by == "agent:outside"
    world.clock.wait(sessions.IDLE_SECONDS + 1)
    with refused("ungrounded"):
        trash(session, second)
    assert [kind for kind in world.types() if "turn" in kind] == ["turn.started", "turn.finished", "turn.started"]


def test_a_read_grounds_nothing_until_it_has_been_answered(world, monkeypatch):
    session, path, recorded, released = (
        world.operator.session("agent:a"),
        world.file(),
        threading.Event(),
        threading.Event(),
    )
    writing = world.journal.store.writing

    @contextmanager
    def pause_after_the_read_is_recorded(expected):
        with writing(expected) as writer:
            yield writer
        if not recorded.is_set() and world.types()[-1] == "read.done":
            recorded.set(), released.wait(30)

    monkeypatch.setattr(world.journal.store, "writing", pause_after_the_read_is_recorded)
    (reader := threading.Thread(target=session.read, args=["list_folder", {"path": "."}])).start()
    recorded.wait(30)
    with refused("ungrounded"):
        trash(session, path)
    released.set(), reader.join()
    assert trash(session, path).status == "pending"


@pytest.mark.slow
def test_hundreds_of_reads_block_nobody_and_the_first_still_grounds(world):
    session, path = world.operator.session("agent:a"), world.file("sub/first")
    session.read("list_folder", {"path": "sub"}), world.file()
    world.clock.stop()
    for _ in range(501):
        session.read("read_file", {"path": "a.txt"})
    assert trash(session, path).status == "pending"


def test_each_caller_has_a_limit_of_its_own_unless_the_settings_give_one(world, monkeypatch):
    def read(name):
        return world.operator.session(f"agent:{name}").read("read_file", {"path": str(world.file())})

    monkeypatch.setattr("sayso.engine.propose.rates.READS_PER_MINUTE", 2)
    read("a"), read("a"), read("ab")
    with refused("rate_limited"):
        read("a")
    world.configure("reads_per_minute = 3")
    with refused("rate_limited"):
        read("c")


@rehearses
def test_a_file_that_was_read_grounds_a_command_in_its_project_and_no_other(world):
    session = world.operator.session("agent:a")
    world.file("one/.git/HEAD"), world.file("one/docs/x"), world.file("two/x")
    session.read("read_file", {"path": str(world.file("one/src/a.py"))})
    for cwd in ("one", "one/docs"):
        assert session.propose([Request("command", {"command": "touch new", "cwd": cwd})])[0].status == "pending"
    with refused("ungrounded"):
        session.propose([Request("command", {"command": "touch new", "cwd": "two"})])


def test_an_agent_sees_and_adds_to_only_its_own_plans(world):
    theirs, session = world.propose("tally"), world.operator.session("agent:a")
    session.read("list_folder", {"path": str((path := world.file()).parent)})
    own = trash(session, path)
    assert [session.card(own.id).id, *(each.id for each in session.plan(own.plan).cards)] == [own.id] * 2
    for attempt in (
        lambda: session.card(theirs.id),
        lambda: session.plan(theirs.plan),
        lambda: session.page(CardFilter(plan=theirs.plan)),
        lambda: session.read("list_folder", {"path": "."}, theirs.plan),
        lambda: session.propose([Request("trash", {"paths": [str(path)]})], plan=theirs.plan),
    ):
        with refused("unknown_id"):
            attempt()


def test_whole_paths_can_be_proposed_after_the_current_folder_is_removed(world, monkeypatch):
    session, path = world.operator.session("agent:a"), world.file()
    (gone := world.home / "gone").mkdir(), monkeypatch.chdir(gone), gone.rmdir()
    session.read("list_folder", {"path": str(world.folder)})
    assert trash(session, path).status == "pending"
