"""The peers' side of each comparison. It runs in their own environment: one request a line in, one figure out."""

import os
import sqlite3
import sys
import time
from collections.abc import Callable
from importlib import import_module
from itertools import count
from typing import Any, TypedDict


class State(TypedDict):
    number: int


def langgraph(path: str) -> Callable[[int], object]:
    """One node that interrupts for approval, and does nothing once it is resumed."""
    graphs, types = import_module("langgraph.graph"), import_module("langgraph.types")
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL")

    def act(state: State) -> State:
        assert types.interrupt(state) == "approve"
        return state

    saver = import_module("langgraph.checkpoint.sqlite").SqliteSaver(connection)
    graph = graphs.StateGraph(State).add_node(act).add_edge(graphs.START, "act").compile(checkpointer=saver)
    numbers = count()

    def cycles(how_many: int) -> None:
        for _ in range(how_many):
            thread = {"configurable": {"thread_id": str(number := next(numbers))}}
            assert "__interrupt__" in graph.invoke({"number": number}, thread, durability="sync")
            assert graph.invoke(types.Command(resume="approve"), thread, durability="sync") == {"number": number}

    return cycles


def eventsourcing(path: str) -> Callable[[int], object]:
    """It stores the very events of the Sayso log beside it, then reads its notification log and decodes each one."""
    domain, json = import_module("eventsourcing.domain"), import_module("json")
    persistence = import_module("eventsourcing.persistence")
    environment = {"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": path}
    application = import_module("eventsourcing.application").Application(environment)
    kind: Any = type("Happened", (domain.DomainEvent,), {"__annotations__": {"type": str, "actor": str, "data": dict}})
    kind.__module__, globals()["Happened"] = __name__, kind
    uuid, rows = import_module("uuid"), sqlite3.connect(os.environ["BENCH_LOG"])
    query = rows.execute("SELECT stream, sequence, type, actor, data FROM events ORDER BY position")
    while page := query.fetchmany(5_000):
        events = (
            kind(uuid.uuid5(uuid.NAMESPACE_OID, row[0]), row[1], kind.create_timestamp(), *row[2:4], json.loads(row[4]))
            for row in page
        )
        application.recorder.insert_events([application.mapper.to_stored_event(event) for event in events])
    assert isinstance(application.mapper, persistence.Mapper)

    def read(how_many: int) -> None:
        seen = 0
        while page := application.recorder.select_notifications(seen + 1, 1_000):
            seen += len([application.mapper.to_domain_event(each) for each in page])
        assert seen >= how_many

    return read


def dbos(url: str) -> Callable[[int], object]:
    """A workflow that waits for a message, and then runs one step that does nothing."""
    library = import_module("dbos").DBOS
    # Processes that share an executor's id would recover each other's workflows.
    library(config={"name": "bench", "system_database_url": url, "log_level": "ERROR", "executor_id": str(os.getpid())})

    @library.step()
    def act() -> str:
        return "done"

    @library.workflow()
    def gated() -> str:
        assert library.recv(timeout_seconds=60) == "approve"
        return act()

    library.launch()

    def cycles(how_many: int) -> None:
        for _ in range(how_many):
            handle = library.start_workflow(gated)
            library.send(handle.workflow_id, "approve")
            assert handle.get_result() == "done"

    return cycles


def sayso(home: str) -> Callable[[int], object]:
    """Sayso as one host among several, so that its writers are driven exactly as a peer's are."""
    measuring, os.environ["SAYSO_HOST_NAME"] = import_module("benchmarks.measuring"), os.path.basename(home)
    opened = measuring.Sayso.open(home)
    opened.action(measuring.nothing)
    return lambda how_many: [measuring.cycle(opened, number) for number in range(how_many)]


if __name__ == "__main__":
    work = {each.__name__: each for each in (langgraph, eventsourcing, dbos, sayso)}[sys.argv[1]](sys.argv[2])
    for line in sys.stdin:
        began = time.perf_counter()
        work(int(line))
        print(time.perf_counter() - began, flush=True)
    # DBOS leaves threads running, which would keep this process alive.
    os._exit(0)
