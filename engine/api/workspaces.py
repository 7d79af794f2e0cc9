"""The facade for workspaces. Only a person has it: a wrapped program has no way to call Sayso."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from ..core import events
from ..core.arguments import check_text
from ..core.card import REPLACEABLE
from ..core.errors import BadInput, Refusal, SaysoError, refusing_os_errors, workspace_busy
from ..core.hosts import NetworkHost
from ..core.next_step import suggest
from ..core.path_policy import is_within
from ..core.redaction import redact
from ..core.shrinking import shortened
from ..core.wording import some
from ..core.workspace import APPLY, AWAITED
from ..core.wrap_options import WrapOptions
from ..decide import review
from ..decide.budget_gate import BudgetGate
from ..decide.host_gate import HostGate, hosts_by_card
from ..decide.workspace_cards import cards_of, propose_for, withdraw
from ..log.journal import SYSTEM
from ..log.new_ids import new_id
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..ports.copies import Copies, Sides
from ..ports.files import Files
from ..ports.tools import Context
from ..propose.drafting import authors_with
from ..views.cards import CardView
from ..views.files import ChangedPaths
from ..views.workspaces import (
    Conflict,
    Discarded,
    HandedOver,
    Published,
    Synced,
    WorkspaceList,
    WorkspaceNews,
    WorkspaceView,
)
from .recording import Recording
from .reviews import Reviews
from .steps import Steps

__all__ = ["HostGate", "Launch", "Run", "Workspaces"]


@dataclass(frozen=True)
class Launch:
    """A program that is to run in a workspace, and what it may reach in this run alone."""

    program: str
    arguments: Sequence[str]
    hosts: Sequence[NetworkHost] = ()
    unwanted_hosts: Sequence[NetworkHost] = ()
    ports: Sequence[int] = ()
    published: Sequence[int] = ()
    read: Sequence[str] = ()
    is_a_shell: bool = False
    is_recorded: bool = False  # It has a route to a model, so its arguments may hold a prompt.


@dataclass
class Run:
    resumes: bool  # The workspace holds unapplied work from an earlier run.
    gate: HostGate
    budget: BudgetGate
    recording: Callable[[], Recording]
    context: Context
    exit_code: int | None = None  # Whoever runs the program sets this.


class Workspaces:
    def __init__(self, runtime: Runtime, files: Files, copies: Copies) -> None:
        self._runtime, self._files, self._copies = runtime, files, copies
        self.steps = Steps(runtime, files, copies, self.whole_id)
        self._followed: set[str] = set()
        self.reviews = Reviews(runtime, copies)

    def context(self) -> Context:
        return UnitOfWork(self._runtime).current_context()

    def whole_id(self, prefix: str | None) -> str:
        """With no id, this is the only workspace of the current folder, or its only one that is in use."""
        if prefix is None:
            return self._of_this_folder()
        prefix = check_text("id of a workspace", prefix).strip().lower()
        found = [each for each in self._copies.folders() if prefix and each.startswith(prefix)]
        if len(found) > 1:
            raise BadInput("ambiguous_id", f"{prefix!r} is the start of {some(found)}.", "Give more of the id.")
        if not found:
            message = f"No workspace has an id that starts with {prefix!r}."
            raise BadInput("unknown_id", message, suggest("To see the ids", "workspace list"))
        return found[0]

    def around_here(self) -> list[str]:
        """The workspaces of the nearest folder that holds the current one and has any."""
        here = self._files.spellings(".")[1]
        around = {each: folder for each, folder in self._copies.folders().items() if is_within(here, folder)}
        return [each for each, folder in around.items() if len(folder) == max(map(len, around.values()))]

    def _of_this_folder(self) -> str:
        found = self.around_here()
        if len(found) > 1:
            context = self.context()
            found = [
                each for each in found if self._copies.is_running(each) or self._may_hold_work(each, context)
            ] or found
        if len(found) > 1:
            raise BadInput("ambiguous_id", f"This folder has the workspaces {some(found)}.", "Give one of those ids.")
        if not found:
            raise BadInput(
                "unknown_id", "The current folder has no workspace.", suggest("To see the ids", "workspace list")
            )
        return found[0]

    def folder(self, written: str | None, workspace: str | None) -> str:
        """The allowed folder that a program is to work in: a workspace's own, or else the one named."""
        folder = self._files.spellings(written or ".")[1]
        if workspace is not None:
            own = self._copies.folders()[workspace := self.whole_id(workspace)]
            if written is not None and folder != own:
                raise BadInput("bad_usage", f"Workspace {workspace} is a copy of {own}.", "Leave --folder out.")
            folder = own
        self.context().policy.check_read(folder)
        if not self._files.is_folder(folder):
            raise BadInput("bad_argument", f"{folder} is not a folder.", "Give a folder that exists.")
        return folder

    def saved_options(self, folder: str) -> WrapOptions:
        with self._runtime.journal.read() as log:
            return log.policy().saved.get(folder) or WrapOptions()

    def save_options(self, folder: str, options: WrapOptions) -> None:
        with self._runtime.journal.write() as log:
            event = events.OptionsSaved(path=folder, host=self._runtime.name, options=options)
            log.append(events.POLICY_STREAM, event)

    def record_limit(self, workspace: str, setting: str, program: str, message: str) -> None:
        self._record(events.WorkspaceLimited(workspace=workspace, setting=setting, program=program, message=message))

    def listed(self) -> WorkspaceList:
        context, found = self.context(), list[WorkspaceView]()
        for workspace, folder in self._copies.folders().items():
            with self._runtime.journal.read() as log:
                history, hosts = log.history_of(workspace), hosts_by_card(log, workspace)
                cards = cards_of(log, workspace, APPLY, REPLACEABLE)
            is_running = self._copies.is_running(workspace)
            view = WorkspaceView(
                id=workspace,
                folder=folder,
                location=self._copies.location(workspace),
                state="running" if is_running else "unapplied" if self._may_hold_work(workspace, context) else "clean",
                program=history.program,
                disk_bytes=self._copies.disk_bytes(workspace),
                card=cards[-1].id if cards else None,
                hosts=tuple(map(str, hosts)),
            )
            found.append(view)
        return WorkspaceList(workspaces=found)

    def without_cards(self) -> list[WorkspaceNews]:
        """The workspaces that are running, or whose last program ended in no card. No file of theirs is looked at."""
        found: list[WorkspaceNews] = []
        for workspace, folder in self._copies.folders().items():
            with self._runtime.journal.read() as log:
                history, last = log.history_of(workspace), log.last_own_event(workspace)
                newest_card = cards_of(log.abridged(), workspace, APPLY)[-1:]
            refused = last[1] if last and isinstance(last[1], events.ProposalRefused) else None
            if last and newest_card and newest_card[0].position > last[0].position:
                refused = None
            # A sync leaves the conflicts that it could not settle.
            has_conflicts = bool(
                last and isinstance(last[1], events.WorkspaceSynced) and self._copies.conflicts(workspace)
            )
            trouble = refused.message if refused else "It has conflicts to settle." if has_conflicts else None
            if history.is_unfinished and trouble is None:
                trouble = "" if self._copies.is_running(workspace) else "Nobody saw its program end."
            if trouble is not None:
                has_conflicts |= bool(refused and refused.code == "conflict")
                found.append(
                    WorkspaceNews(
                        id=workspace,
                        folder=folder,
                        program=history.program,
                        trouble=trouble,
                        has_conflicts=has_conflicts,
                    )
                )
        return found

    def _may_hold_work(self, workspace: str, context: Context) -> bool:
        with suppress(Refusal), refusing_os_errors():
            return self._copies.holds_work(workspace, context)
        return True

    def changed_paths(self, workspace: str | None, under: str | None = None) -> ChangedPaths:
        """What has been changed in a workspace's files so far, even while its program runs."""
        with refusing_os_errors():
            paths = self._copies.changed_paths(workspace := self.whole_id(workspace), self.context())
        place = self._files.spellings(under)[0] if under else None
        if place and not (paths := [each for each in paths if is_within(each.path, place)]):
            step = suggest("For its paths", "workspace diff", workspace, "--names")
            raise BadInput("bad_argument", f"Workspace {workspace} does not change {place}.", step)
        return ChangedPaths.of(workspace, paths, place)

    def sync(
        self,
        workspace: str | None,
        mine: Sequence[str] = (),
        theirs: Sequence[str] = (),
        edited: Mapping[str, str] = {},
    ) -> Synced:
        """Bring the person's own changes into a workspace, and settle conflicts for them or for the program."""
        mine, theirs = ([self._files.link_and_target(path)[0] for path in paths] for paths in (mine, theirs))
        sides = Sides(mine, theirs, {self._files.link_and_target(path)[0]: text for path, text in edited.items()})
        with refusing_os_errors():
            synced = self._copies.sync(workspace := self.whole_id(workspace), sides, self.context())
        with self._runtime.journal.write() as log:
            # A card that was measured before the sync would, once applied, move the base back past it.
            withdraw(log, cards_of(log, workspace, APPLY, REPLACEABLE), "withdrawn", "Its workspace was synced.")
            event = events.WorkspaceSynced(workspace=workspace, paths=synced.paths, conflicts=len(synced.conflicts))
            log.append(workspace, event)
        return synced

    def propose(
        self,
        workspace: str | None,
        exclude: Sequence[str] = (),
        include: Sequence[str] = (),
        program: str | None = None,
        **choice: object,
    ) -> CardView:
        """Make the card of a workspace's net change. It takes the place of any earlier one that still waits.

        `choice` has any other arguments of the card, such as `exclude_hunk`.
        """
        unit, workspace = UnitOfWork(self._runtime), self.whole_id(workspace)
        self._record_unseen_end(workspace)
        with unit.read() as log:
            earlier = cards_of(log, workspace, APPLY, REPLACEABLE)
            # A recorded agent's work is its own, whoever asks for the card.
            history = log.history_of(workspace)
            program = program or (history.program if history.conversation else None)

        def refused(error: SaysoError) -> tuple[str, events.Refused] | None:
            event = events.ProposalRefused(action=APPLY, code=error.code, message=error.message)
            return None if error.code == "no_change" else (workspace, event)

        try:
            with unit.recording_refusals(refused):
                given = {"workspace": workspace, "exclude": [*exclude], "include": [*include], **choice}
                return propose_for(unit, APPLY, given, program and f"agent:{program}", earlier)
        except Refusal as refusal:
            if refusal.code == "no_change" and earlier:
                with unit.write() as log:
                    withdraw(log, earlier, "withdrawn", "Its workspace no longer holds those changes.")
            raise

    def conflicts(self, workspace: str | None) -> list[Conflict]:
        with refusing_os_errors():
            return self._copies.conflicts(self.whole_id(workspace))

    def hand_over(self, workspace: str | None) -> HandedOver:
        """Leave a workspace's conflicts to its agent."""
        if is_running := self._copies.is_running(workspace := self.whole_id(workspace)):
            self._copies.hand_over(workspace)
        return HandedOver(workspace=workspace, is_told=is_running)

    def refresh_cards_beside(self, applied: CardView) -> None:
        """Merge the undecided cards of the folder's other workspaces again, so that each can be applied next."""
        with self._runtime.journal.read() as log:
            waiting = [(row.id, row.workspace) for row in log.projections.cards(actions=[APPLY], statuses=["pending"])]
        folders = self._copies.folders() if waiting else {}
        for card, workspace in waiting:
            # A card that now conflicts stays as it is, and says so when it is refreshed.
            with suppress(Refusal, BadInput):
                if workspace != applied.workspace and folders.get(workspace or "") == folders.get(
                    applied.workspace or ""
                ):
                    review.prepare_again(UnitOfWork(self._runtime), card, "refresh", {})

    def follow_final_ids(self, workspace: str) -> None:
        with self._runtime.journal.read() as log:
            done = [
                row.id
                for row in log.projections.cards(actions=[APPLY], statuses=["done"], newest=20)
                if row.workspace == workspace
            ]
        if done and done[-1] not in self._followed:
            self._followed.add(done[-1])
            with refusing_os_errors():
                self._copies.follow_final_ids(workspace, self.context())

    def wished_push(self, workspace: str, card: CardView | None = None) -> dict[str, object] | None:
        """The arguments of the push that a workspace's program asked for.

        If `card` made a branch, it is of that one.
        """
        wish = self._copies.wished_push(workspace) if workspace in self._copies.folders() else None
        branch = card and card.figures.get("branch")
        return wish | {"branch": branch, "to": None, "force": False} if wish and branch else wish

    def is_running(self, workspace: str) -> bool:
        return self._copies.is_running(workspace)

    def record_joining(self, workspace: str, program: str) -> None:
        self._record(
            events.WorkspaceJoined(workspace=workspace, program=program, authors=authors_with((), self._runtime))
        )

    def publish(self, workspace: str | None, port: int) -> Published:
        """Show a port of a running workspace on this machine, until its program ends."""
        if not self._copies.is_running(workspace := self.whole_id(workspace)):
            step = suggest("To start its program with that port", "wrap", "--resume", "--publish", str(port))
            raise Refusal("unsupported", f"Nothing is running in workspace {workspace}.", step)
        self._copies.publish(workspace, port)
        self._record(events.WorkspacePublished(workspace=workspace, port=port))
        return Published(workspace=workspace, url=f"http://127.0.0.1:{port}")

    def discard(self, workspace: str | None) -> Discarded:
        with self._reserving(workspace := self.whole_id(workspace)):
            self._record_unseen_end(workspace)
            with self._runtime.journal.write() as log:
                cards = [card for name in (APPLY, *AWAITED) for card in cards_of(log, workspace, name, REPLACEABLE)]
                withdraw(log, cards, "withdrawn", "Its workspace was discarded.")
                log.append(workspace, events.WorkspaceDiscarded(workspace=workspace))
            return self._copies.discard(workspace, self.context())

    @contextmanager
    def reserved(self, folders: Sequence[str], workspace: str | None) -> Generator[tuple[str, list[str]]]:
        """Choose the workspace for a run, and yield it with the folder's others that hold unapplied work.

        Unless one is named, it is an idle one with no unapplied work, or else a new copy.
        """
        if workspace is not None:
            with self._reserving(workspace := self.whole_id(workspace)):
                yield workspace, []
            return
        context, unapplied, folder = self.context(), list[str](), folders[0]
        for each in (each for each, its_folder in self._copies.folders().items() if its_folder == folder):
            with self._copies.reserved(each) as is_free:
                if is_free and self._may_hold_work(each, context):
                    unapplied.append(each)
                elif is_free and self._copies.is_copy_of(each, folders, context):
                    yield each, unapplied
                    return
        with self._runtime.journal.read() as log:
            workspace = new_id("w", log.reader.last_sequence)
        with self._reserving(workspace):
            with refusing_os_errors():
                self._copies.create(workspace, folders, context)
            self._record_opening(workspace, folder)
            yield workspace, unapplied

    @contextmanager
    def running(self, workspace: str, launch: Launch, announce: Callable[[CardView], None]) -> Generator[Run]:
        """Record a program's start in a reserved workspace, and its end however that comes."""
        # If its first copy was cut off, the workspace is not in the log yet.
        self._record_opening(workspace, self._copies.folders()[workspace])
        self._record_unseen_end(workspace)
        context, proposer = self.context(), f"agent:{launch.program}"
        with ExitStack() as stack:
            with refusing_os_errors():
                resumes = stack.enter_context(self._copies.running(workspace, context))
            arguments = tuple(shortened(redact(each), 1_000) for each in launch.arguments[:100])
            started = events.WorkspaceStarted(
                workspace=workspace,
                program=launch.program,
                arguments=() if launch.is_recorded else arguments,
                hosts=tuple(map(str, launch.hosts)),
                ports=tuple(launch.ports),
                published=tuple(launch.published),
                read=tuple(launch.read),
                resumes=resumes,
                is_a_shell=launch.is_a_shell,
                authors=authors_with((), self._runtime),
            )
            self._record(started, {"arguments": arguments} if launch.is_recorded else None)
            gate = HostGate(self._runtime, workspace, proposer, launch.hosts, launch.unwanted_hosts, announce)
            budget = BudgetGate(self._runtime, workspace, proposer, announce)
            run = Run(resumes, gate, budget, partial(Recording, self._runtime, workspace, proposer), context)
            stack.callback(lambda: self._record(events.WorkspaceEnded(workspace=workspace, exit_code=run.exit_code)))
            stack.callback(gate.close)
            stack.callback(budget.close)
            yield run

    @contextmanager
    def _reserving(self, workspace: str) -> Generator[None]:
        with self._copies.reserved(workspace) as is_free:
            if not is_free:
                raise workspace_busy(workspace)
            yield

    def _record_opening(self, workspace: str, folder: str) -> None:
        with self._runtime.journal.write() as log:
            if not log.reader.last_sequence(workspace):
                opened = events.WorkspaceOpened(workspace=workspace, folder=folder, host=self._runtime.host.name)
                log.append(workspace, opened)

    def _record_unseen_end(self, workspace: str) -> None:
        with self._runtime.journal.write() as log:
            if log.history_of(workspace).is_unfinished and not self._copies.is_running(workspace):
                log.append(workspace, events.WorkspaceEnded(workspace=workspace, exit_code=None), actor=SYSTEM)

    def _record(self, event: events.WorkspaceEvent, attachments: Mapping[str, object] | None = None) -> None:
        with self._runtime.journal.write() as log:
            log.append(event.workspace, event, attachments)
