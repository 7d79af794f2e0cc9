"""Preparing `apply_workspace`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator, Field

from ....engine.core.arguments import Arguments
from ....engine.core.card_contents import Passage, Preview
from ....engine.core.card_lines import Note
from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.core.shrinking import shortened
from ....engine.core.wording import counted, one_line, some
from ....engine.core.workspace import Account
from ....engine.ports.tools import Context, Prepared
from ....engine.views.steps import cost_in_words
from ...changes.change_set import ChangeSet
from ...changes.losses import lost_contents
from ...changes.snapshots.repository import SnapshotRepository
from ...config.settings import Settings
from ...workspaces.copy.card import card_of, lasting_choice
from ...workspaces.copy.last_run import LastRun, last_run_in
from ...workspaces.copy.local_copies import work_in
from ...workspaces.copy.workspace import Workspace
from ...workspaces.environment.outside import Outside
from ...workspaces.environment.pushes import last_wish
from ...workspaces.steps.placeholders import PREFIX
from ..arguments import ChoiceArgs

_MOST_IN_A_TITLE, _MOST_IN_A_SUBJECT = 100, 72
_MOST_CLAIMED = 2_000


def _whole_id(text: str) -> str:
    if not re.fullmatch(r"w[a-z0-9]{7}", text := text.strip().lower()):
        raise ValueError("should be a workspace's whole id")
    return text


class WorkspaceArgs(Arguments):
    workspace: Annotated[str, AfterValidator(_whole_id)] = Field(description="The workspace's id.")


class ApplyArgs(ChoiceArgs, WorkspaceArgs):
    pass


def prepare_apply(settings: Settings, args: ApplyArgs, context: Context) -> Prepared[ChangeSet]:
    workspace, history = Workspace(settings, args.workspace), context.history_of(args.workspace)
    program, cautions = history.program or "a program", list[Note]()
    if history.is_unfinished and not history.is_in_a_shell and workspace.is_running():
        cautions.append(Note(text=f"{program} is still running, so this is its work so far"))
    elif history.exit_code != 0:
        ending = "was cut off" if history.exit_code is None else f"exited with status {history.exit_code}"
        cautions.append(Note(text=f"{program} {ending}, so these changes may be unfinished"))
    cautions += (Note(text=each) for each in history.limited)
    if history.unrecorded:
        text = (
            f"The record of its steps may be incomplete: it also reached {some(history.unrecorded)}, off the "
            f"recorded route"
        )
        cautions.append(Note(text=text))
    account = context.account_of(history.conversation) if history.conversation else None
    with work_in(workspace, context) as found:
        choice = lasting_choice(found, replace(args.choice, message=args.message or _usual_message(program, account)))
        args = args.model_copy(update={"exclude": choice.exclude, "exclude_hunk": choice.hunks})
        try:
            preview, work, _ = card_of(found, f"Apply {program}'s work in {workspace.folder}", choice, cautions)
        except Refusal as refusal:
            if refusal.code not in ("file_in_use", "permission_denied", "no_trash"):
                raise
            step = suggest(f"{refusal.hint} The work is kept. Then", "workspace propose", workspace.id)
            raise Refusal(refusal.code, refusal.message, step) from refusal
    update = {
        "target": f"{workspace.folder}, from workspace {workspace.id}",
        "figures": preview.figures | {"exit_code": history.exit_code},
    }
    beside = [
        *([] if history.reached else [Note(text="reached  no host")]),
        *history.notes(Outside(workspace).changed()),
    ]
    losses = lost_contents(work.net, SnapshotRepository(work.shadow))
    preview = preview.model_copy(update=update)
    if history.conversation and account:
        preview = _with_account(preview, program, history.conversation, account)
    if wish := last_wish(workspace):
        push = f"to {'force-push' if wish.force else 'push'} {work.goes_on or wish.branch} to {wish.remote}"
        push += f" as {wish.to}" if wish.to else ""
        beside.append(Note(text=f"asks     {push}, which is a card of its own once this has run"))
    if (run := last_run_in(workspace)).options.check:
        preview = _with_check(preview, workspace, run, history.reached, work, context)
    preview = preview.showing(beside, first_cautions=losses)
    return Prepared(args, preview, work, authors=history.authors)


def _usual_message(program: str, account: Account | None) -> str:
    """A masked secret in the prompt must not reach a commit."""
    is_usable = account and account.prompt and PREFIX not in account.prompt
    return one_line(account.prompt, _MOST_IN_A_SUBJECT) if account and is_usable else f"Add {program}'s work"


def _with_account(preview: Preview, program: str, conversation: str, account: Account) -> Preview:
    figures = {"conversation": conversation, "steps": account.steps, "last_step": account.last_step}
    claim = Passage(kind="claim", title=program, text=shortened(account.closing_words, _MOST_CLAIMED))
    update = {
        "prompt": one_line(account.prompt, _MOST_IN_A_TITLE),
        "figures": preview.figures | figures | {"tokens": account.tokens, "dollars": account.dollars},
        "passages": (*preview.passages, claim) if claim.text else preview.passages,
    }
    line = Note(text=f"took     {counted(account.steps, 'step')} · {cost_in_words(account.tokens, account.dollars)}")
    unparsed = Note(
        text=(
            f"The record of its steps is incomplete: Sayso could not read "
            f"{counted(account.unparsed, 'reply', 'replies')}"
        )
    )
    return preview.model_copy(update=update).showing([line], [unparsed] if account.unparsed else [])


def _with_check(
    preview: Preview, workspace: Workspace, run: LastRun, reached: Sequence[str], work: ChangeSet, context: Context
) -> Preview:
    # This loads the sandbox and the proxy, which no other card needs.
    from ...workspaces.checking import hosts_of_a_check, run_check

    check = run_check(workspace, run, hosts := hosts_of_a_check(run, reached), work, context)
    could_reach = f", and could reach {', '.join(hosts)}" if hosts else ""
    line = Note(text=f"checked  {check.command}: {check.ending} on exactly these files{could_reach}")
    failure = [] if check.has_passed else [Note(text=f"Your check {check.ending}: {check.command}")]
    return preview.model_copy(update={"check": check}).showing([line], first_cautions=failure)
