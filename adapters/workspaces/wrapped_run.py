"""Running a wrapped program from its copy to its card."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ...engine.api.operator import Operator
from ...engine.api.workspaces import Run, Workspaces
from ...engine.core.card_lines import Note
from ...engine.core.errors import BadInput, SaysoError
from ...engine.core.hosts import NetworkHost, parse_host
from ...engine.core.next_step import suggest
from ...engine.core.path_policy import is_within
from ...engine.core.wrap_options import WrapOptions
from ...engine.views.workspaces import Wrapped
from ..config.profiles import Profile, load_profile
from ..config.settings import Settings
from ..sandbox.choice import workspace_sandbox
from ..sandbox.showing.certificates import Certificates
from .attending import OwnScreen
from .briefing import Briefing
from .copy.last_run import LastRun, last_run_in
from .copy.workspace import Workspace
from .environment.arrangement import Arrangement
from .environment.options import Wanted, main_folder, options_of
from .environment.outside import Outside
from .environment.resuming import Resumed, resumed
from .proxy.dialling import LOOPBACK
from .proxy.own_services import OwnServices
from .proxy.publishing import listen_for
from .proxy.tokens import Tokens
from .proxy.upstream import Upstream
from .visit import Visit


@dataclass(frozen=True)
class RunResult:
    wrapped: Wrapped
    program: str
    can_resume: bool  # Its profile says how it goes on with a conversation.
    error: SaysoError | None = None  # This says why there is no card, unless that is because nothing changed.
    note: str = ""  # If nothing changed, this says so, and names anything that was left out.
    beside: Sequence[Note] = ()  # If there is no card, these say what it would have of what happened beside the folder.


def wrap(
    operator: Operator,
    settings: Settings,
    wanted: Wanted,
    output: int,
    brief: Callable[[Briefing], None],
    may_allow: Callable[[str], bool] = lambda folder: False,
    own_screen: OwnScreen | None = None,
) -> RunResult:
    """Run a program in a workspace, with its standard output on the descriptor `output`, and make its card.

    Everything that can be refused without copying is refused first.
    """
    sandbox, workspaces, last, feedback = workspace_sandbox(settings), operator.workspaces, LastRun(), None
    needs_pasting = False
    if wanted.resumes or wanted.workspace is not None:
        wanted = replace(wanted, workspace=(name := workspaces.whole_id(wanted.workspace)))
        last = last_run_in(Workspace(settings, name))
        if wanted.resumes:
            feedback = workspaces.reviews.feedback(name)
            command, needs_pasting = _resumed(workspaces, settings, name, last, feedback.prompt)
            wanted = replace(wanted, command=command)
    folders, arrangement = _arrange(operator, settings, wanted, last, may_allow)
    if feedback and feedback.prompt and not arrangement.profile.resume:
        arrangement.variables["REVIEW_COMMENTS"] = feedback.prompt
    with ExitStack() as stack:
        published = {port: stack.enter_context(listen_for(settings, port)) for port in arrangement.launch.published}
        if wanted.save:
            workspaces.save_options(folders[0], arrangement.options)
        name, unapplied = stack.enter_context(workspaces.reserved(folders, wanted.workspace))
        visit = Visit(workspaces, sandbox, workspace := Workspace(settings, name), arrangement, published, own_screen)
        with workspaces.running(
            name, replace(arrangement.launch, is_a_shell=wanted.is_a_shell), visit.attendant.announce
        ) as run:
            if not wanted.is_a_shell:
                _remember(workspace, last.command if wanted.resumes else wanted.command, arrangement, last)
            if needs_pasting:
                visit.attendant.tell_once_ready()
            elif feedback:
                workspaces.reviews.record_told(name, feedback)
            wrapped = Wrapped.of([], workspace=name, exit_code=visit.run(run, output, unapplied, brief, stack))
        ending = RunResult(wrapped, arrangement.name, bool(arrangement.profile.resume))
        return ending if wanted.is_a_shell else _with_card(ending, workspaces, workspace, run)


def _resumed(workspaces: Workspaces, settings: Settings, workspace: str, last: LastRun, feedback: str) -> Resumed:
    if not last.command:
        step = suggest("Name the program", "wrap", "--workspace", workspace, "--", "PROGRAM")
        raise BadInput("bad_usage", f"Workspace {workspace} does not know how its program was started.", step)
    profile = load_profile(settings, os.path.basename(last.command[0])) or Profile()
    return resumed(profile, last.command, workspaces.steps.prompts(workspace), feedback)


def _remember(workspace: Workspace, command: Sequence[str], arrangement: Arrangement, last: LastRun) -> None:
    model_hosts = {*last.model_hosts, *(str(each.route.host.as_asked) for each in arrangement.models.values())}
    fields = {"command": tuple(command), "cwd": arrangement.cwd, "options": arrangement.options}
    last.model_copy(update=fields | {"model_hosts": tuple(sorted(model_hosts))}).save(workspace)


def _with_card(ending: RunResult, workspaces: Workspaces, workspace: Workspace, run: Run) -> RunResult:
    try:
        card = workspaces.propose(workspace.id, program=ending.program)
    except SaysoError as error:
        history = run.context.history_of(workspace.id)
        beside = [*history.notes(Outside(workspace).changed()), *(Note(text=each) for each in history.limited)]
        is_idle = error.code == "no_change"
        return replace(ending, error=None if is_idle else error, note=error.message if is_idle else "", beside=beside)
    return replace(ending, wrapped=Wrapped.of([card], workspace=workspace.id, exit_code=ending.wrapped.exit_code))


def _arrange(
    operator: Operator, settings: Settings, wanted: Wanted, last: LastRun, may_allow: Callable[[str], bool]
) -> tuple[list[str], Arrangement]:
    workspaces, folder = operator.workspaces, main_folder(operator, wanted, may_allow)
    denylist = workspaces.context().policy.denylist
    kept = last.options if wanted.resumes or wanted.is_a_shell else WrapOptions(check=last.options.check)
    options = options_of(wanted, workspaces.saved_options(folder).with_more(kept), denylist)
    if wanted.workspace is None:
        folders = [folder, *(workspaces.folder(each, None) for each in options.folders)]
        folders = [each for each in dict.fromkeys(folders) if not any(each.startswith(f"{o}/") for o in folders)]
    else:
        folders = Workspace(settings, wanted.workspace).roots
        lacking = (each for each in wanted.folders if not any(is_within(os.path.realpath(each), f) for f in folders))
        if missing := next(lacking, None):
            raise BadInput("bad_usage", f"That workspace has no copy of {missing}.", "Leave --folder out.")
    # An agent finds its conversations by the folder that it was started in.
    here = last.cwd if wanted.resumes else os.path.realpath(os.getcwd())
    cwd = here if any(is_within(here, each) for each in folders) else folder
    tokens = Tokens({parse_host(host): variable for host, variable in operator.policy().token_from.items()})
    arrangement = Arrangement(settings, wanted.command, options, cwd, tokens, denylist)
    Upstream.of_the_person(Certificates())
    if wanted.workspace is None:
        arrangement.find_file()
    for port in arrangement.launch.ports:
        OwnServices(settings).check(NetworkHost("127.0.0.1", port), LOOPBACK)
    return folders, arrangement
