"""All that the CLI prints passes through here, where text is made harmless to a terminal."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from typing import IO, TYPE_CHECKING

import typer

from ...engine.core import lossless
from ...engine.core.errors import Refusal, SaysoError
from ...engine.core.wording import to_datetime, visible
from ...engine.views.base import View, with_error
from ..system.terminal import default_pager

if TYPE_CHECKING:
    from rich.console import Console
    from rich.status import Status
    from rich.text import Text

_json_output: ContextVar[IO[str] | None] = ContextVar("json_output", default=None)
_captured: ContextVar[list["Text"] | None] = ContextVar("captured", default=None)
Part = str | tuple[str, str]  # A part of a line is plain text, or text with its style.


def _console(file: IO[str]) -> "Console":
    from rich.console import Console

    return Console(file=file, highlight=False, color_system=None if os.environ.get("NO_COLOR") else "auto")


class Spinner:
    """Progress on standard error, on a terminal only, once work has taken long enough to notice."""

    def __init__(self) -> None:
        self._since: float | None = None
        self._status: Status | None = None

    def __call__(self, message: str) -> None:
        self._since = self._since or time.monotonic()
        if message.endswith("…"):
            # It is printed as a plain line, because a spinner would wipe out git's question for a passphrase.
            if sys.stderr.isatty():
                say((message, "dim"), error=True)
        elif time.monotonic() - self._since >= 0.3:
            self.show(message)

    def show(self, message: str, stream: str = "") -> None:
        """Show a message at once, with the last lines of a stream of text under it."""
        if not sys.stderr.isatty():
            return
        from rich.text import Text

        text = Text(visible(message), no_wrap=not stream, overflow="fold" if stream else "ellipsis")
        for line in stream[-600:].splitlines()[-8:]:
            text.append(f"\n{visible(line)}", style="dim italic")
        if self._status is None:
            self._status = _console(sys.stderr).status(text)
            self._status.start()
        self._status.update(text)

    def clear(self) -> None:
        if self._status:
            self._status.stop()
        self._since = self._status = None


spinner = Spinner()


def say(*parts: Part, margin: str = "", error: bool = False) -> None:
    """Print one line.

    On a terminal it wraps inside its margin, so that untrusted text cannot pose as a line of Sayso's.
    """
    spinner.clear()
    file = sys.stderr if error else sys.stdout
    pieces = [(visible(part), "") if isinstance(part, str) else (visible(part[0]), part[1]) for part in parts]
    if (captured := _captured.get()) is None and not file.isatty():
        print(margin + "".join(text for text, _ in pieces), file=file)
        return
    from rich.text import Text

    console = _console(file)
    text = Text.assemble(*pieces)
    wraps = margin or captured is not None
    for line in text.wrap(console, max(20, console.width - len(margin)), overflow="fold") if wraps else [text]:
        if captured is None:
            console.print(Text(margin) + line, soft_wrap=True)
        else:
            captured.append(Text(margin) + line)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say((f"Warning: {warning}", "yellow"), error=True)


def lines_of(show: Callable[[], object]) -> list["Text"]:
    """The lines of the terminal that `show` would fill."""
    token = _captured.set(captured := [])
    try:
        show()
    finally:
        _captured.reset(token)
    return captured


def print_lines(lines: Iterable["Text"]) -> None:
    console = _console(sys.stdout)
    for line in lines:
        console.print(line, soft_wrap=True)


def page_through(lines: Iterable["Text"]) -> None:
    """Show lines in the person's pager. They are made only as the pager takes them."""
    console = _console(sys.stdout)

    def coloured(line: "Text") -> str:
        with console.capture() as capture:
            console.print(line, soft_wrap=True)
        return capture.get()

    if not (command := os.environ.get("PAGER") or default_pager()):
        print_lines(lines)
        return
    render: Callable[[Text], str] = coloured if command.startswith("less -FRX") else lambda line: f"{line.plain}\n"
    with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, bufsize=0) as pager, suppress(BrokenPipeError):
        assert pager.stdin
        for line in lines:
            pager.stdin.write(render(line).encode(errors="backslashreplace"))


def table(headings: Sequence[str], rows: Sequence[Sequence[Part]]) -> None:
    """Print aligned columns. No cell is ever cut, and the last column runs as long as it needs."""
    from rich.cells import cell_len

    def width(cell: Part) -> int:
        return cell_len(visible(cell if isinstance(cell, str) else cell[0]))

    lines: list[Sequence[Part]] = [[(heading, "dim") for heading in headings], *rows]
    widths = [max(width(line[column]) for line in lines) for column in range(len(headings) - 1)]
    for line in lines:
        padded = (
            part for cell, room in zip(line, widths, strict=False) for part in (cell, " " * (room - width(cell) + 2))
        )
        say(*padded, line[-1])


def local_time(microseconds: int) -> str:
    return to_datetime(microseconds).astimezone().strftime("%Y-%m-%d %H:%M:%S")


@contextmanager
def only_json() -> Generator[None]:
    """Keep standard output for the JSON.

    Anything else that is printed, as by a user's action, goes to standard error.
    """
    token = _json_output.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_output.reset(token)


def print_json(payload: View | Mapping[str, object], error: SaysoError | None = None) -> None:
    spinner.clear()
    print(
        lossless.printable(with_error(payload.as_json() if isinstance(payload, View) else payload, error), indent=2),
        file=_json_output.get() or sys.stdout,
    )


def print_error(error: SaysoError) -> None:
    # Flushing can fail, because the error being reported may be that standard output cannot be written.
    with suppress(OSError):
        sys.stdout.flush()
    label = "Refused" if isinstance(error, Refusal) else "Error"
    say((f"{label} ({error.code}): ", "bold red"), error.message, error=True)
    say(error.hint, error=True)


def finish(
    as_json: bool, payload: View | Mapping[str, object], show: Callable[[], object], error: SaysoError | None = None
) -> None:
    """End a command with its result, which may come with an error."""
    if as_json:
        print_json(payload, error)
    else:
        show()
        if error:
            print_error(error)
    if error:
        raise typer.Exit(error.exit_status)
