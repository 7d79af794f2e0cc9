import threading
from contextlib import contextmanager

from sayso.engine.api import agent as sessions
from sayso.engine.core.arguments import Request
from sayso.engine.views.history import CardFilter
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
    def pause_after_the_read_is_recorded():
        with writing() as writer:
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


def test_a_turn_ends_after_so_many_reads(world, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_READS", 2)
    session, path = world.operator.session("agent:a"), world.file()
    session.read("list_folder", {"path": "."})
    for _ in range(2):
        session.read("check_command", {"command": "true"})
    with refused("ungrounded"):
        trash(session, path)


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
