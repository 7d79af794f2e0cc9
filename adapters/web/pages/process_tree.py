"""Processes under their parents, with the heaviest branch first."""

from collections.abc import Iterator, Sequence
from typing import Any

Process = dict[str, Any]


def as_tree(processes: Sequence[Process], most: int) -> Iterator[tuple[Process, int]]:
    """The first `most` processes and their ancestors, each with its depth."""
    by_pid = {each["pid"]: each for each in processes}
    weights, parents = dict[int, float](), dict[int, int | None]()
    for process in processes[:most]:
        line: list[int] = [process["pid"]]
        while (parent := by_pid[line[-1]]["parent_pid"]) in by_pid and parent not in line:
            line.append(parent)
        for pid, parent in zip(line, [*line[1:], None], strict=True):
            weights[pid] = weights.get(pid, 0) + (process.get("memory_bytes") or 0)
            parents.setdefault(pid, parent)
    children = dict[int | None, list[int]]()
    for pid in sorted(weights, key=weights.__getitem__):
        children.setdefault(parents[pid], []).append(pid)
    pending = [(pid, 0) for pid in children.get(None, ())]
    while pending:
        pid, depth = pending.pop()
        yield by_pid[pid], depth
        pending += ((child, depth + 1) for child in children.get(pid, ()))
