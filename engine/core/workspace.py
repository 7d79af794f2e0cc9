"""A workspace's history, folded from its events. Its files are on the disk, behind the `Copies` port."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from . import events
from .card_contents import Author, Preview
from .card_lines import Note
from .wording import some

APPLY, ALLOW_HOST, EXTEND_BUDGET = "apply_workspace", "allow_host", "extend_budget"
AWAITED = (ALLOW_HOST, EXTEND_BUDGET)  # The `wrap` that waits for such a card runs it.
_MOST_NAMED = 12
T = TypeVar("T")


def workspace_of(proposal: events.CardProposed) -> str | None:
    """The workspace that a card belongs to, if any."""
    is_built_in = proposal.action in (APPLY, *AWAITED) and not proposal.owner
    return str(proposal.args.get("workspace")) if is_built_in else None


def conversation_of(preview: Preview) -> str | None:
    """The recorded conversation whose work a workspace's card holds."""
    return found if isinstance(found := preview.figures.get("conversation"), str) else None


class Account(NamedTuple):
    """What a card says of a recorded conversation."""

    prompt: str
    closing_words: str
    steps: int
    last_step: int
    unparsed: int  # So many steps came from replies that Sayso could not read.
    tokens: int
    dollars: float | None


@dataclass(frozen=True)
class History:
    folder: str = ""
    program: str | None = None  # This names the program that was started last.
    is_unfinished: bool = False  # The last program has no recorded end.
    exit_code: int | None = None
    # These hosts and ports have been reached since the workspace last started with no unapplied work.
    reached: tuple[str, ...] = ()
    authors: tuple[Author, ...] = ()  # These people have started programs in it since then.
    blocked: tuple[str, ...] = ()
    published: tuple[int, ...] = ()
    limited: tuple[str, ...] = ()  # Each says that a process was ended, and why.
    is_in_a_shell: bool = False
    told_of: str | None = None  # This is the last card whose review the agent was given.
    conversation: str | None = None
    unrecorded: tuple[str, ...] = ()  # A model may have been reached at these hosts, off the record.

    def notes(self, outside: Sequence[str]) -> list[Note]:
        """What happened beside the folder. `outside` has the paths that were changed there."""
        lines = {
            "reached ": ", ".join(self.reached),
            "served  ": ", ".join(f"port {port}" for port in self.published),
            "blocked ": some(self.blocked, _MOST_NAMED) if self.blocked else "",
            "outside ": f"{some(outside, _MOST_NAMED)}: kept in the workspace, and not applied" if outside else "",
        }
        return [Note(text=f"{label} {text}") for label, text in lines.items() if text]


def history_of(stream: Iterable[events.Event]) -> History:
    history = History()
    for event in stream:
        match event:
            case events.WorkspaceOpened():
                history = replace(history, folder=event.folder)
            case events.WorkspaceStarted():
                earlier = history if event.resumes else History(history.folder)
                history = replace(earlier, is_unfinished=True, is_in_a_shell=event.is_a_shell and bool(earlier.program))
                if not history.is_in_a_shell:
                    history = replace(history, program=event.program, exit_code=None)
                history = replace(history, authors=(*earlier.authors, *event.authors))
                history = replace(history, published=_with(earlier.published, *event.published))
            case events.WorkspaceReached():
                history = replace(history, reached=_with(history.reached, event.destination))
            case events.WorkspaceBlocked():
                history = replace(history, blocked=_with(history.blocked, event.destination))
            case events.WorkspaceRecording():
                history = replace(history, conversation=event.conversation)
            case events.WorkspaceUnrecorded():
                history = replace(history, unrecorded=_with(history.unrecorded, event.destination))
            case events.WorkspaceLimited():
                history = replace(history, limited=_with(history.limited, event.message))
            case events.WorkspaceEnded():
                exit_code = history.exit_code if history.is_in_a_shell else event.exit_code
                history = replace(history, is_unfinished=False, exit_code=exit_code)
            case events.WorkspaceJoined():
                history = replace(history, authors=_with(history.authors, *event.authors))
            case events.WorkspacePublished():
                history = replace(history, published=_with(history.published, event.port))
            case events.WorkspaceTold():
                history = replace(history, told_of=event.review)
            case _:
                pass
    return history


def _with(known: tuple[T, ...], *more: T) -> tuple[T, ...]:
    return (*dict.fromkeys((*known, *more)),)
