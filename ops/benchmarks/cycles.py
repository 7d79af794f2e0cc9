"""Propose, approve and run through the Python API, beside LangGraph's interrupt and resume."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

from sayso import Sayso
from sayso.adapters.store.head_file import HeadFile
from sayso.adapters.store.statements import Sql
from sayso.adapters.store.transaction import SqlWriter

from .measuring import cycle, medians, nothing, peer, report, scratch_home, timed

_BATCH, _ROUNDS = 100, 9


def _size(database: Path) -> float:
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[
            0
        ]


def _plan(sayso: Sayso) -> None:
    cards = [sayso.propose("nothing", number=0)]
    cards += [sayso.propose("nothing", plan=cards[0].plan, number=number) for number in range(1, _BATCH)]
    for card in cards:
        sayso.approve(card.id)
    assert {card.status for card in sayso.run(cards[0].plan)} == {"done"}


def _profile(sayso: Sayso) -> None:
    """Where a cycle's time goes."""
    parts = {"commits": (SqlWriter, "commit"), "head copy": (HeadFile, "write")}
    parts |= {"SQL queries": (Sql, "rows"), "SQL writes": (Sql, "write")}
    spent = dict.fromkeys(parts, 0.0)

    def timing(name: str, method: Callable[..., object]) -> Callable[..., object]:
        def timed_method(*args: object, **options: object) -> object:
            began, result = time.perf_counter(), method(*args, **options)
            spent[name] += time.perf_counter() - began
            return result

        return timed_method

    with ExitStack() as patches:
        for name, (owner, method) in parts.items():
            patches.enter_context(mock.patch.object(owner, method, timing(name, getattr(owner, method))))
        total = timed(lambda: [cycle(sayso) for _ in range(10 * _BATCH)])
    shares = {**spent, "the engine's Python": total - sum(spent.values())}
    print("Of a cycle: " + ", ".join(f"{name} {seconds / total:.0%}" for name, seconds in shares.items()))


def run() -> None:
    with (
        scratch_home() as root,
        Sayso.open() as sayso,
        Sayso.open(root / "plans") as for_plans,
        peer("langgraph", root / "langgraph.db") as langgraph,
        closing(sqlite3.connect(root / "bare.db", isolation_level=None)) as bare,
    ):
        for each in (sayso, for_plans):
            each.allow(root / "home")
            each.action(nothing)
        bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE rows (data)")
        trials = {
            "ours": lambda: timed(lambda: [cycle(sayso, number) for number in range(_BATCH)]),
            "plan": lambda: timed(lambda: _plan(for_plans)),
            "langgraph": lambda: langgraph(_BATCH),
            "bare": lambda: timed(lambda: [bare.execute("INSERT INTO rows VALUES (1)") for _ in range(4 * _BATCH)]),
        }
        found = {name: seconds / _BATCH for name, seconds in medians(trials, _ROUNDS).items()}
        report("Cycles a second, beside LangGraph", 1 / found["ours"], 1 / found["langgraph"], "at least 1.7", "/s")
        report(
            "  in plans of 100, proposed card by card", 1 / found["plan"], 1 / found["langgraph"], "at least 2", "/s"
        )
        report("A cycle, beside four bare commits", found["ours"], found["bare"])
        ours, theirs = (_size(root / name) / _BATCH / (_ROUNDS + 1) for name in ("state/sayso.db", "langgraph.db"))
        report("Disk a cycle, beside LangGraph", ours, theirs, "at most 0.75", "B")
        _profile(sayso)
