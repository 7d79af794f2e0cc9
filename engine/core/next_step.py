"""What to do about an error, as data. Each front end turns it into a command, a link or a call of its own."""

import shlex
from dataclasses import dataclass


@dataclass(frozen=True)
class NextStep:
    advice: str
    operation: str | None = None  # An operation has the name of the CLI's command for it, such as `audit verify`.
    arguments: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return " ".join([f"sayso {self.operation}", *map(shlex.quote, self.arguments)])

    def followed_by(self, *arguments: str) -> "NextStep":
        return NextStep(self.advice, self.operation, (*self.arguments, *arguments))

    def __str__(self) -> str:
        """The command line's wording, which is also the `hint` in JSON and in the log."""
        return f"{self.advice}: {self.command}" if self.operation else self.advice


def suggest(advice: str, operation: str, *arguments: str) -> NextStep:
    return NextStep(advice, operation, arguments)


ASK_ANOTHER = suggest("Ask another reviewer. To give one access", "token create", "NAME", "--role", "reviewer")
