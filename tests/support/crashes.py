"""Kills a real runner at each point in turn: before a line of the executor or an effect, or before a file operation."""

import json
import os
import signal
import sys
import threading
from itertools import count
from pathlib import Path

from support import witness
from support.world import World

_CHANGES = (
    "open",
    "shutil.rmtree",
    *(f"os.{each}" for each in ["rename", "chmod", "mkdir", "symlink", "utime", "remove", "rmdir"]),
)


def _is_traced(code):
    file = code.co_filename
    # The executor's lines are the same for every action, so only the `tally` run is killed at each of them.
    if sys.argv[1] == "tally":
        return file.endswith("engine/run/executor.py") or (
            file.endswith("engine/log/journal.py") and code.co_name == "write"
        )
    return file.endswith(("files/effects.py", "effects/trash.py", "plat_other.py")) or code.co_name == "_run_in_order"


def _run_until_line(world, card, last):
    # A line counts once between commits, which keeps loops from multiplying the rounds.
    seen, steps = set(), count(1)

    def trace(frame, event, argument):
        if not _is_traced(frame.f_code) or frame.f_code.co_name == "<module>":
            return None
        if event == "line" and (frame.f_code, frame.f_lineno) not in seen:
            seen.add((frame.f_code, frame.f_lineno))
            if next(steps) == last:
                os.kill(os.getpid(), signal.SIGKILL)
        if event == "return" and frame.f_code.co_name == "write":
            seen.difference_update({line for line in seen if line[0] is frame.f_code})
        return trace

    world.open()
    sys.settrace(trace)
    world.run(card)


def _round(world, action, number):
    name = f"item-{number}"
    path = world.file(name)
    args = {"tally": {"line": name}, "trash": {"paths": [name]}, "move": {"paths": [name], "to": f"to-{number}/"}}
    card = world.approved(action, **args[action])
    acknowledged = world.records()
    world.close()
    if not (pid := os.fork()):
        try:
            _run_until_line(world, card, number)
        except BaseException:
            os._exit(1)
        os._exit(0)
    ending = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert ending in (0, -signal.SIGKILL)

    def times_acted():
        places = (world.trash / "files" / name, world.folder / f"to-{number}" / name)
        return witness.lines().count(name) + sum(place.exists() for place in places)

    world.open()
    world.operator.catch_up()
    status, acted = world.card(card).status, times_acted()
    assert world.records()[: len(acknowledged)] == acknowledged
    assert acted <= 1
    assert (status, acted) in (("approved", 0), ("unknown", 0), ("unknown", 1), ("done", 1))

    world.run(card)
    assert times_acted() == (1 if status == "approved" else acted)
    if action != "tally" and status == "unknown":
        assert [item.status for item in world.card(card).outcome.items] == ["done" if acted else "not_done"]
        if acted:
            world.do("undo", card=card.id)
        assert path.read_text() == "contents"
    return ending, f"{status}/{'acted' if acted else 'untouched'}"


def kill_at_call(last, *folders, only_writes=False):
    """Have this process killed before its nth operation in one of these folders.

    With `only_writes`, opening a file to read it does not count, and starting a program after the first write does.
    """
    calls = 0

    def audit(event, arguments):
        nonlocal calls
        # The exclusive rename goes through ctypes, where its only trace is that the function is looked up.
        is_rename = event == "ctypes.dlsym" and arguments[1] == "renameat2"
        is_change = event in _CHANGES and any(str(folder) in str(arguments) for folder in folders)
        if only_writes and event == "open":
            is_change = is_change and bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if is_rename or is_change or (only_writes and calls and event == "subprocess.Popen"):
            calls += 1
            if calls == last:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(audit)


def kill_after(seconds):
    """Have this process killed that much later, for a moment at which it is waiting for another."""
    threading.Timer(seconds, os.kill, [os.getpid(), signal.SIGKILL]).start()


def die_at_call(world, card, last, *folders):
    """Run the card in a process of its own, which is killed before its nth operation in one of these folders."""
    world.close()
    if pid := os.fork():
        ending = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        world.open()
        return ending
    try:
        world.open()
        kill_at_call(last, *folders)
        world.run(card)
    finally:
        os._exit(0)


def main():
    endings, seen = set(), set()
    with World(Path.home().parent) as world:
        # One run here builds the pydantic schemas, which each forked child would otherwise build again.
        world.do("trash", paths=[world.file("warm-up")])
        for number in count(1):
            ending, state = _round(world, sys.argv[1], number)
            if ending == 0:
                break
            endings.add(-ending), seen.add(state)
        assert world.audit() == []
    print(json.dumps({"rounds": number, "killed_by": list(endings), "seen": sorted(seen)}))
