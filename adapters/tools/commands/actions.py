"""Preparing `command`: rehearsed where that is possible, and otherwise a card for its text."""

from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from ....engine.core.arguments import Arguments, Target, check_text
from ....engine.core.card_contents import Passage, Preview
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_COMMAND_CHARACTERS
from ....engine.core.values import JsonObject
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ....engine.views.tools import Reading
from ...changes.change_set import ChangeSet
from ...changes.file_view import FileView
from ...changes.git.layout import repository_beside, work_tree_of
from ...config.settings import Settings
from ...sandbox.choice import best_sandbox
from ...sandbox.interface import Job
from ...system.files import nearest_existing
from ...system.shell import SHELL, check_runnable
from ..arguments import FollowedPath, Included, is_passable, path_target
from .confinement import check_stays_inside
from .rehearsing import rehearse
from .unrehearsed import CommandRun, prepare_run
from .verdict import check_not_denied, judge


def _command(text: str) -> str:
    if not check_text("command", text, MAX_COMMAND_CHARACTERS).strip() or not is_passable(text):
        raise ValueError("should be a shell command")
    return text


class _ShellText(Arguments):
    command: Annotated[str, AfterValidator(_command)] = Field(description=f"For {SHELL}.")

    def withheld(self) -> tuple[str, ...]:
        # A long command is kept out of the event, because it is likely to hold a file's contents.
        return ("command",) if headline(self.command) != self.command else ()


class CheckArgs(_ShellText):
    cwd: FollowedPath | None = Field(None, description="The folder to run it in.")


class CommandArgs(_ShellText):
    # The schema marks `cwd` as required, because a model has no current folder. A person at a shell can leave it out.
    model_config = ConfigDict(json_schema_extra={"required": ["command", "cwd"]})

    cwd: FollowedPath = Field(".", validate_default=True, description="The folder to run it in.")
    network: bool = Field(False, description="It needs the network, so it runs only once approved.")
    rehearse: bool = Field(True, description="Try it on a copy first.")
    include: Included = []

    def only_for_a_person(self) -> tuple[str, ...]:
        return ("include",) if self.include else ()

    def targets(self) -> list[Target]:
        folder = nearest_existing(self.cwd)
        return [replace(path_target(folder), project=work_tree_of(folder) or folder)]


def headline(command: str) -> str:
    first = command.strip().partition("\n")[0][:200]
    return command if first == command else first if first == command.strip() else f"{first} …"


def check_command(settings: Settings, args: CheckArgs, context: Context) -> Reading:
    verdict, support = judge(args.command, args.cwd, settings), best_sandbox(settings).support()
    reasons = list(verdict.denials)
    try:
        if args.cwd:
            context.policy.check_read(args.cwd)
        if not support.confines:
            check_stays_inside(verdict.script, context.policy)
    except Refusal as refusal:
        reasons.append(refusal.message)
    result: JsonObject = {
        "denied": bool(reasons),
        "reasons": [*reasons],
        "risks": [*verdict.risks],
        "unclear": [*verdict.script.unclear],
        "can_rehearse": support.rehearses,
    }
    return Reading(
        result, f"denied: {reasons[0]}" if reasons else f"not denied; risks: {some([*verdict.risks]) or 'none'}"
    )


def prepare_command(
    settings: Settings, args: CommandArgs, context: Context
) -> Prepared[ChangeSet | CommandRun] | Reading:
    check_runnable(args.command, args.cwd)
    verdict = check_not_denied(args.command, args.cwd, settings)
    root, view = _folder_of(args.cwd, context), FileView(context.earlier)
    view.lstat(args.cwd)
    if not view.is_folder(args.cwd):
        raise BadInput("bad_argument", f"{args.cwd} is not a folder.", "Give a folder as cwd.")
    support = best_sandbox(settings).support()
    if args.rehearse and not args.network and support.rehearses:
        job = Job(args.command, args.cwd, root, git_folder=repository_beside(root, args.cwd, context.policy))
        made = rehearse(job, verdict, args.include, context, settings)
        return made if isinstance(made, Reading) else Prepared(args, _with_command(made[0], args), made[1])
    why = "it needs the network" if args.network else support.detail if args.rehearse else "as proposed"
    preview, work = prepare_run(args.command, args.cwd, args.network, why, verdict, context, settings)
    return Prepared(args, _with_command(preview, args), work)


def _folder_of(cwd: str, context: Context) -> str:
    try:
        return context.policy.folder_of(cwd)
    except Refusal as refusal:
        if refusal.code != "not_allowed" or not context.policy.allowed:
            raise
        hint = f"A command runs in the current folder, or in its --cwd. Allowed: {some(context.policy.allowed, most=5)}"
        raise Refusal(refusal.code, refusal.message, hint) from refusal


def _with_command(preview: Preview, args: CommandArgs) -> Preview:
    command = Passage(kind="command", title=args.cwd, text=args.command)
    return preview.model_copy(update={"target": headline(args.command), "passages": (command, *preview.passages)})
