"""What the rest of Sayso knows about a sandbox."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from socket import socket
from typing import TYPE_CHECKING, Protocol

from ...engine.core.card_lines import Note
from ...engine.ports.tools import Context
from ..changes.file_view import FileView
from ..changes.left_out import LeftOut
from ..changes.nodes import Edit

if TYPE_CHECKING:
    import psutil

    from .showing.shown import Shown

PRIVATE = "/run/sayso"  # Inside the sandbox, a command's scratch folder appears at this path.
ELSEWHERE_HOME = "/run/home"  # A wrapped program's home is here if the real one's path is in the folder that is copied.
# What a sandbox has at these paths is its own, and the real system has something else there or nothing.
PRIVATE_PLACES = (PRIVATE, ELSEWHERE_HOME, "/tmp", "/var/tmp", "/dev/shm")
WITHOUT_REHEARSAL = "To run it for real once it is approved, propose it with --no-rehearse (rehearse=false)."


@dataclass(frozen=True)
class Support:
    confines: bool
    rehearses: bool
    detail: str
    hint: str = ""


@dataclass(frozen=True)
class Shortfall:
    """Something that a sandbox lacks on this system, and the steps that mend it."""

    detail: str
    hint: str


@dataclass(frozen=True)
class Job:
    """A shell command, and all that it is given."""

    command: str
    cwd: str
    root: str  # This is the allowed folder that holds `cwd`, and the only place that a confined command can change.
    network: bool = False
    credentials: Mapping[str, str] = field(default_factory=dict[str, str])
    git_folder: str | None = None  # A rehearsal in a linked worktree can also change this folder, its repository.

    @property
    def folders(self) -> tuple[str, ...]:
        return (self.root, self.git_folder) if self.git_folder else (self.root,)


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None  # There is no exit code if Sayso stopped the command.
    output: str
    stopped: str | None
    left_running: tuple[str, ...] = ()  # These programs were still running when the command exited, and were ended.

    @property
    def ending(self) -> str:
        return f"was stopped {self.stopped}" if self.stopped else f"exited with status {self.exit_code}"


class RehearsedEdits(Protocol):
    """What a rehearsed command did to its copy of the folder."""

    edits: Sequence[Edit]
    cleared: list[str]  # The command made these files, which are named like secrets.
    never_renamed: set[str]  # Renaming these files would change their other names too.
    restored: dict[str, int]  # These files were last written at these times, and are as they had been.
    left_out: LeftOut
    cautions: list[Note]  # These say where applying the change will differ from having run the command.

    def copy_of(self, path: str) -> str:
        """Where the new contents of a changed path can be read."""
        ...


@dataclass(frozen=True)
class Rehearsal:
    ran: CommandResult
    hidden: list[str]  # The command could not see these paths.
    # These sentences explain failures that the sandbox caused, and that a real run would not have.
    limits_met: list[str]
    collect_changes: Callable[[], RehearsedEdits]
    began_ns: int


@dataclass(frozen=True)
class Program:
    """A program that is to run in a workspace, and all that it is given."""

    arguments: Sequence[str]
    file: str  # This is where the program was found.
    cwd: str
    tree: str  # The copy of each root is at this path followed by the root's.
    variables: Mapping[str, str]
    ports: Sequence[int]  # On each of these loopback ports of the sandbox, Sayso listens.
    own_places: Mapping[str, str]  # This maps each path that it can write, such as its home, to the folder behind it.
    layers: Mapping[str, str]  # This maps each folder of tools that it can change to where those changes are kept.
    files: Mapping[str, bytes]  # These are put in the sandbox's scratch folder.


class Joined(Protocol):
    def wait(self, unless_closed: socket) -> int:
        """Its exit status. It is hung up on if that socket's other end closes first."""
        ...


class Started(Protocol):
    """A running program."""

    listeners: Mapping[int, socket]

    def new_socket(self, family: int) -> socket:
        """A socket in the sandbox's own network."""
        ...

    def signal(self, number: int) -> None: ...

    def join(self, arguments: Sequence[str], cwd: str, streams: Sequence[int]) -> Joined:
        """Start another program beside it, with the same variables."""
        ...

    def pids(self) -> list[int]:
        """Every process in the sandbox but Sayso's own."""
        ...

    def processes(self) -> "list[psutil.Process]":
        """The program, and then all that it has started, oldest first."""
        ...

    def wait(self) -> int:
        """The program's exit status, once it and every process that it started have ended."""
        ...


class Sandbox(Protocol):
    def support(self) -> Support:
        """What this sandbox can do on this system."""
        ...

    def rehearse(self, job: Job, view: FileView, context: Context) -> AbstractContextManager[Rehearsal]:
        """Run a command on a throwaway copy of the folder as `view` shows it. The copy lasts until the block ends."""
        ...

    def run(self, job: Job, context: Context, last_check: Callable[[], None]) -> CommandResult:
        """Run a command on the real folder. `last_check` is called after any slow set-up, and may refuse."""
        ...


class WorkspaceSandbox(Protocol):
    def own_programs(self) -> list[str]:
        """What the sandbox itself runs, which must be shown too."""
        ...

    def start(self, program: Program, shown: "Shown", streams: Sequence[int]) -> AbstractContextManager[Started]:
        """Start a program with no network. None of its processes outlives the block, or this process."""
        ...
