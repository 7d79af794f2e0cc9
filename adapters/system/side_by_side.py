"""Doing one small job for each of many files. A few processes share it, as threads would only wait for each other."""

import marshal
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from itertools import chain, zip_longest
from typing import IO, Any, TypeVar

_Result = TypeVar("_Result")
_FILES_PER_PROCESS, _MOST_PROCESSES, _FILES_PER_ANSWER = 1_000, 4, 200


def for_each(
    job: Callable[[str, str], _Result], paths: Sequence[str], given: str
) -> Generator[tuple[str, _Result | None]]:
    """Call `job(path, given)` for each path, in any order. None stands for one that raised OSError or was cut off.

    The job must be a module's own function, and return only plain tuples, numbers and text.
    """
    count = min(len(paths) // _FILES_PER_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES)
    if count < 2:
        yield from ((path, _tried(job, path, given)) for path in paths)
        return
    with ExitStack() as stack:
        shares = (paths[len(paths) * number // count : len(paths) * (number + 1) // count] for number in range(count))
        answers = [zip_longest(share, _answers(_start(stack, job, share, given))) for share in shares]
        yield from ((str(path), result) for path, result in filter(None, chain.from_iterable(zip_longest(*answers))))


def _tried(job: Callable[[str, str], _Result], path: str, given: str) -> _Result | None:
    try:
        return job(path, given)
    except OSError:
        return None


def _start(stack: ExitStack, job: Callable[[str, str], object], paths: Sequence[str], given: str) -> IO[bytes]:
    with tempfile.TemporaryFile() as order:
        marshal.dump((job.__module__, job.__name__, [*paths], given), order)
        order.seek(0)
        command = [sys.executable, "-P", "-m", __name__]
        process = subprocess.Popen(command, stdin=order, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    stack.callback(stack.enter_context(process).kill)
    assert process.stdout
    return process.stdout


def _answers(pipe: IO[bytes]) -> Iterator[Any]:
    with suppress(EOFError):
        while True:
            yield from marshal.loads(marshal.load(pipe))


def _serve() -> None:
    module, name, paths, given = marshal.loads(sys.stdin.buffer.read())
    job = getattr(import_module(module), name)
    for start in range(0, len(paths), _FILES_PER_ANSWER):
        results = [_tried(job, path, given) for path in paths[start : start + _FILES_PER_ANSWER]]
        # Wrapped in bytes, an answer takes one read of the pipe, and not one for each of its values.
        marshal.dump(marshal.dumps(results), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
