"""Keeps worker processes going while it kills them, fills their disks, locks their store and steps their clock.

The seed fixes the order of the faults, though not where they land.
"""

import errno
import mmap
import os
import random
import shutil
import signal
import sqlite3
import struct
import time
import traceback
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sayso.engine.core.errors import Failure
from support.world import Clock

WORKERS = 3
_OFFSET = mmap.mmap(-1, 8)  # Every process adds this shared offset to its wall clock.


class SteppedClock(Clock):
    def __call__(self):
        self.wall = struct.unpack("q", _OFFSET)[0]
        return super().__call__()


class Turmoil:
    def __init__(self, work, database, volumes, seed):
        """`work` is given a worker's number and its dice. Each of `volumes` must be small, and the test's own."""
        self.faults = Counter()
        self._work, self._database, self._volumes = work, database, volumes
        self._dice, self._workers = random.Random(seed), {}

    def __enter__(self):
        for number in range(WORKERS):
            self._start(number)
        return self

    def __exit__(self, *error):
        for worker in self._workers.values():
            os.kill(worker, signal.SIGKILL), os.waitpid(worker, 0)

    def inject_each(self, kills, pause):
        """Inject so many kills and one of each other fault, in any order. `pause` is called with dice before each."""
        for fault in self._dice.sample(["kill"] * kills + ["disk", "lock", "forward", "back"], kills + 4):
            pause(self._dice)
            self.faults[fault] += 1
            if fault == "kill":
                os.kill(self._workers[number := self._dice.randrange(WORKERS)], signal.SIGKILL)
                self._replace_if_ended(number, 0)
            elif fault == "disk":
                volume = self._volumes[self.faults[fault] % len(self._volumes)]
                os.waitpid(in_child(_fill, volume, self._database), 0)
            elif fault == "lock":
                os.waitpid(in_child(_hold_lock, self._database), 0)
            else:
                step = self._dice.randint(10, 7_200) * (10**6 if fault == "forward" else -(10**6))
                _OFFSET[:] = struct.pack("q", struct.unpack("q", _OFFSET)[0] + step)

    def wait(self, seconds):
        """Sleep, and then replace the workers that have ended by themselves."""
        time.sleep(seconds)
        for number in range(WORKERS):
            self._replace_if_ended(number, os.WNOHANG)

    def _start(self, number):
        self._workers[number] = in_child(self._work, number, random.Random(self._dice.random()))

    def _replace_if_ended(self, number, options):
        if os.waitpid(self._workers[number], options)[0]:
            self._start(number)


def in_child(work, *arguments):
    if pid := os.fork():
        return pid
    try:
        work(*arguments)
    except BaseException:
        with _crash_file().open("a") as file:
            traceback.print_exc(file=file)
    finally:
        os._exit(0)


@contextmanager
def full_disk_as_failure():
    """The facades leave it to the front ends to explain this error, as the command line does."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise Failure("disk_full", str(error), "") from error


def _crash_file():
    return Path.home().parent / "crashes"


def crashes():
    """The tracebacks of the workers that ended in an error."""
    return _crash_file().read_text() if _crash_file().exists() else ""


def _hold_lock(database):
    with suppress(sqlite3.Error), closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE"), time.sleep(0.25)


def _fill(volume, database):
    with open(volume / "filler", "wb", buffering=0) as filler:
        _take_free_space(filler, volume)
        # SQLite reuses its WAL, so a reader is held open here to make every write need new space.
        with suppress(sqlite3.Error), closing(sqlite3.connect(database, isolation_level=None)) as connection:
            connection.execute("BEGIN"), connection.execute("SELECT 1 FROM events").fetchone()
            # Sayso gives up its reserve on a full disk, and that is taken too.
            for _ in range(20):
                time.sleep(0.02), _take_free_space(filler, volume)
    (volume / "filler").unlink()


def _take_free_space(filler, volume):
    # Asking for half at a time still succeeds while the workers take some.
    while free := shutil.disk_usage(volume).free:
        with suppress(OSError):
            os.posix_fallocate(filler.fileno(), filler.seek(0, os.SEEK_END), max(free // 2, 1))
