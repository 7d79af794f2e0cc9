"""The facade for a wrapped agent's steps: looking at them, and going back to one."""

from collections.abc import Callable
from typing import Any

from ..core import events
from ..core.card import REPLACEABLE
from ..core.errors import BadInput, refusing_os_errors
from ..core.next_step import suggest
from ..core.workspace import APPLY, conversation_of
from ..decide.workspace_cards import cards_of, withdraw
from ..log.card_views import view_cards
from ..log.following import undone_by
from ..log.runtime import Runtime
from ..log.steps import step_log
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.copies import Copies
from ..ports.files import Files
from ..views.files import ChangedPaths
from ..views.steps import Blamed, Rewound, StepLog


class Steps:
    def __init__(self, runtime: Runtime, files: Files, copies: Copies, whole_id: Callable[[str | None], str]) -> None:
        self._runtime, self._files, self._copies, self._whole_id = runtime, files, copies, whole_id

    def log(self, given: str | None, step: int | None = None) -> StepLog:
        """The steps of a conversation, of a card, or of a workspace since it last started with no unapplied work."""
        with self._runtime.journal.read() as log:
            workspace, conversation = self._recorded(log, given)
            is_current = workspace in self._copies.folders() and log.history_of(workspace).conversation == conversation
        with refusing_os_errors():
            is_running = is_current and self._copies.is_running(workspace)
            held = self._copies.measured(workspace) if conversation and is_current else {}
        with self._runtime.journal.read() as log:
            found = step_log(log, workspace, conversation, held, is_running=is_running)
        if step is None:
            return found
        if not (only := [each for each in found.steps if each.step == step]):
            raise BadInput(
                "bad_argument",
                f"There is no step {step}.",
                suggest("For the steps", "workspace log", given or workspace),
            )
        return found.model_copy(update={"steps": only})

    def _recorded(self, log: LogView, given: str | None) -> tuple[str, str | None]:
        if given is None or not given.startswith(("c", "p", "t")):
            return (workspace := self._whole_id(given)), log.history_of(workspace).conversation
        if given.startswith("t"):
            name = log.conversation_id(given)
        else:
            name = conversation_of(view_cards(log, log.any_id(given))[-1])
        starts = (each for each in (log.conversation(name) if name else ()) if isinstance(each, events.TurnStarted))
        if not (workspace := next((each.workspace for each in starts), None)):
            raise BadInput(
                "bad_argument", f"{given} is no wrapped agent's recorded work.", suggest("See", "workspace list")
            )
        return workspace, name

    def prompts(self, workspace: str) -> list[str]:
        """The person's words in each conversation that the workspace has had."""
        with self._runtime.journal.read() as log:
            names = (
                each.conversation for each in log.conversation(workspace) if isinstance(each, events.WorkspaceRecording)
            )
            starts = (each for name in names for each in log.conversation(name) if isinstance(each, events.TurnStarted))
            return [said for each in starts if (said := log.attachment(each, "request"))]

    def wait_for_news(self, seconds: float) -> None:
        with self._runtime.journal.read() as log:
            seen = log.reader.head().position
        self._runtime.journal.store.wait(seen, seconds)

    def changed_paths(self, workspace: str | None, step: int) -> ChangedPaths:
        with refusing_os_errors():
            paths = self._copies.changed_by(workspace := self._whole_id(workspace), step)
        return ChangedPaths.of(workspace, paths)

    def blame(self, workspace: str | None, path: str) -> Blamed:
        workspace, path = self._whole_id(workspace), self._files.link_and_target(path)[0]
        UnitOfWork(self._runtime).current_context().policy.check_read(path)
        with refusing_os_errors():
            return self._copies.blame(workspace, path)

    def rewind(self, workspace: str | None, step: int) -> Rewound:
        """Put the workspace's files back as they were just before a step. That changes only the workspace."""
        workspace = self._whole_id(workspace)
        with self._runtime.journal.read() as log:
            if not (conversation := log.history_of(workspace).conversation):
                advice = suggest("Steps are recorded once an agent talks to its model. See", "workspace list")
                raise BadInput("bad_argument", f"Workspace {workspace} has no steps.", advice)
            applied = _applied(log, workspace, conversation)
        with refusing_os_errors():
            rewound = self._copies.rewind(workspace, step, applied, UnitOfWork(self._runtime).current_context())
        with self._runtime.journal.write() as log:
            withdraw(log, cards_of(log, workspace, APPLY, REPLACEABLE), "withdrawn", "Its workspace was rewound.")
            counts: dict[str, Any] = {"paths": len(rewound.paths), "not_restored": len(rewound.not_restored)}
            event = events.StepRewound(
                workspace=workspace, conversation=conversation, step=rewound.step, to=step, **counts
            )
            log.append(conversation, event)
        return rewound


def _applied(log: LogView, workspace: str, conversation: str) -> dict[str, int]:
    """Each file and git folder that a card of this conversation has taken, with the last step that the card knew."""
    found: dict[str, int] = {}
    for card in cards_of(log, workspace, APPLY, ["done"]):
        if conversation_of(card.preview) == conversation and not undone_by(log, card):
            paths = [each for change in card.preview.changes for each in (change.path, change.moved_from) if each]
            paths += (f"{ref.repository}/.git" for ref in card.preview.git)
            found |= dict.fromkeys(paths, int(card.preview.figures.get("last_step") or 0))
    return found
