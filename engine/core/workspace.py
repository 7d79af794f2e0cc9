"""A workspace's history, folded from its events. Its files are on the disk, behind the `Copies` port."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from . import events
from .card_contents import Author

APPLY, ALLOW_HOST = "apply_workspace", "allow_host"


def workspace_of(proposal: events.CardProposed) -> str | None:
    """The workspace that a card belongs to, if any."""
    is_built_in = proposal.action in (APPLY, ALLOW_HOST) and not proposal.owner
    return str(proposal.args.get("workspace")) if is_built_in else None


@dataclass(frozen=True)
class History:
    program: str | None = None  # This names the program that was started last.
    is_unfinished: bool = False  # The last program has no recorded end.
    exit_code: int | None = None
    # These hosts and ports have been reached since the workspace last started with no unapplied work.
    reached: tuple[str, ...] = ()
    authors: tuple[Author, ...] = ()  # These people have started programs in it since then.


def history_of(stream: Iterable[events.Event]) -> History:
    history = History()
    for event in stream:
        match event:
            case events.WorkspaceStarted():
                earlier = history if event.resumes else History()
                history = History(event.program, True, None, earlier.reached, (*earlier.authors, *event.authors))
            case events.WorkspaceReached() if event.destination not in history.reached:
                history = replace(history, reached=(*history.reached, event.destination))
            case events.WorkspaceEnded():
                history = replace(history, is_unfinished=False, exit_code=event.exit_code)
            case _:
                pass
    return history
