"""Cycles of propose, approve and run on one PostgreSQL log, with each writer a host of its own."""

import multiprocessing
import os
import sys
import time
from importlib import import_module
from multiprocessing.synchronize import Barrier
from pathlib import Path

import psutil

from sayso import Sayso

from .measuring import cycle, nothing, scratch_home

_SECONDS = 10


def _write(home: str, ready: Barrier, results: "multiprocessing.Queue[int]") -> None:
    os.environ["SAYSO_HOST_NAME"] = os.path.basename(home)
    with Sayso.open(home) as sayso:
        sayso.action(nothing)
        cycle(sayso)
        ready.wait()
        cycles, end = 0, time.monotonic() + _SECONDS
        while time.monotonic() < end:
            cycle(sayso, cycles)
            cycles += time.monotonic() < end
    results.put(cycles)


def _share_locked(url: str, seconds: float) -> float:
    """The share of the time for which some transaction holds the lock on the log's head."""
    samples, end = list[bool](), time.monotonic() + seconds
    with import_module("support.postgres").connect(url) as connection:
        while time.monotonic() < end:
            query = "SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_xid IS NOT NULL"
            samples.append(connection.execute(query).fetchone()[0])
            time.sleep(0.02)
    return sum(samples) / len(samples)


def run() -> None:
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    forking = multiprocessing.get_context("fork")
    with scratch_home() as root, import_module("support.postgres").Cluster(durable=True) as cluster:
        for writers in (1, 4, 16):
            os.environ["SAYSO_DATABASE_URL"] = url = cluster.new_database()
            ready = forking.Barrier(writers + 1)
            results: multiprocessing.Queue[int] = forking.Queue()
            homes = [str(root / f"host-{writers}-{number}") for number in range(writers)]
            processes = [forking.Process(target=_write, args=(home, ready, results), daemon=True) for home in homes]
            for process in processes:
                process.start()
            ready.wait(120)
            psutil.cpu_percent()
            locked, busy = _share_locked(url, _SECONDS), psutil.cpu_percent()
            rate = sum(results.get(timeout=120) for _ in processes) / _SECONDS
            print(f"{writers:2} writers: {rate:5.1f} cycles a second; head locked {locked:.0%}; CPU {busy:.0f}%")
