"""`agent`, `chat` and `conversations`."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from ....engine.api.agent import Agent, AgentHandle, Bounds
from ....engine.core.errors import BadInput, SaysoError
from ....engine.core.next_step import suggest
from ....engine.core.wording import one_line
from ....engine.views.turns import ERASED, TurnRecord
from ...app.wiring import open_agent
from ...config.settings import load_settings
from ...models.choice import model_for
from ...reports import outline, pages, sarif
from ..card_view import show_next_step
from ..common import FailOnOption, FolderOption, JsonFlag, Newest, exit_if_severe, observing, operating
from ..keys import at_terminal
from ..model_options import BaseUrl, ModelOption, Seconds, Steps, Tools, listed
from ..output import finish, local_time, only_json, print_error, print_json, say, spinner, table
from ..reviewing import ReviewPass
from ..turn_view import Narrating, Streaming, show_lines

Form = Literal["text", "markdown", "json", "html"]
FormOption = Annotated[Form, typer.Option("--format", help="How to write the report.")]
AgentFormOption = Annotated[Literal[Form, "sarif"], typer.Option("--format", help="How to write the report.")]
_CANCELLED = 130
_CHAT_HELP = (
    "Say what you would like done. The agent reads and proposes, and you then review its cards. "
    "Ctrl-C cancels a turn, /help shows this, and Ctrl-D or /quit leaves."
)


def _take_turn(agent: Agent, watcher: Streaming, request: str, conversation: str | None) -> TurnRecord:
    watcher.conversation = None
    try:
        return agent.take_turn(request, conversation)
    except KeyboardInterrupt:
        if watcher.conversation is None:
            raise
        return agent.handle.turns(watcher.conversation, with_cards=True)[-1]
    finally:
        spinner.clear()


def _close_turn(turn: TurnRecord) -> SaysoError | None:
    """Show how a turn ended, and go on to review its cards.

    Return any problem with a card that was run in that review.
    """
    cards = turn.cards
    if turn.steps:
        show_lines(outline.closing(turn))
    if turn.outcome == "cancelled":
        say("Cancelled.", error=True)
    if turn.error:
        print_error(turn.error)
    if not cards or turn.outcome == "cancelled" or not at_terminal():
        show_next_step(cards)
        return None
    say()
    # Reviewing needs an operator, because the agent's handle cannot decide anything.
    with operating() as operator:
        review_pass = ReviewPass(operator)
        review_pass.go_through([operator.card(card.id) for card in cards])
    return review_pass.problem


def _write_report(form: Form, turns: Sequence[TurnRecord]) -> None:
    lines = (line for turn in turns for line in outline.whole(turn))
    if form == "text":
        show_lines(lines)
    else:
        sys.stdout.buffer.writelines(
            part.encode() for part in (pages.html if form == "html" else pages.markdown)(lines)
        )


def _warn_of_no_folders(handle: AgentHandle) -> None:
    if not handle.allowed_folders():
        say(
            ("No folder is allowed yet, so the agent cannot see any file. To allow one: sayso allow PATH", "yellow"),
            error=True,
        )


def agent(
    goal: Annotated[str, typer.Option(metavar="TEXT", help="What you would like done.")],
    spec: ModelOption = None,
    base_url: BaseUrl = None,
    tools: Tools = None,
    folder: FolderOption = None,
    form: AgentFormOption = "text",
    fail_on: FailOnOption = None,
    steps: Steps = Bounds.steps,
    seconds: Seconds = int(Bounds.seconds),
    as_json: JsonFlag = False,
) -> None:
    settings, form = load_settings(), "json" if as_json else form
    model, watcher = model_for(settings, spec, base_url), Narrating() if form == "text" else Streaming()
    with (
        only_json() if form == "sarif" else nullcontext(),
        open_agent(settings, model.name, progress=spinner, folder=folder) as handle,
    ):
        loop = Agent(handle, model, listed(tools), Bounds(steps, seconds), watcher)
        _warn_of_no_folders(handle)
        turn = _take_turn(loop, watcher, goal, None)
        problem = turn.error
        if form == "text":
            problem = _close_turn(turn) or problem
        elif form == "json":
            print_json(outline.turn_json(turn))
        else:
            if form == "sarif":
                print_json(sarif.of_turn(turn, Path.cwd()))
            else:
                _write_report(form, [turn])
            if problem:
                print_error(problem)
    if turn.outcome == "cancelled":
        raise typer.Exit(_CANCELLED)
    if problem:
        raise typer.Exit(problem.exit_status)
    exit_if_severe(turn.findings, fail_on)


_MOST_SEARCHED = 100


def _conversation_to_resume(given: str | None) -> str:
    with operating() as operator:
        if given is not None:
            return operator.conversation_id(given)
        if chats := [each for each in operator.conversations(_MOST_SEARCHED).conversations if not each.workspace]:
            return chats[-1].id
    raise BadInput("unknown_id", "There is no conversation to resume.", suggest("Start one", "chat"))


def _prompter(earlier: Sequence[TurnRecord]) -> Callable[[], str]:
    if not at_terminal():
        return input
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory

    # The prompt's history comes from the log and not from a file, so that an erased request is gone from it too.
    history = InMemoryHistory([turn.request for turn in earlier if turn.request != ERASED])
    session: PromptSession[str] = PromptSession(history=history)
    return lambda: session.prompt("\nyou> ")


def chat(
    conversation: Annotated[str | None, typer.Argument(metavar="CONVERSATION", help="The one to resume.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with a conversation: the newest, unless one is named.")
    ] = False,
    spec: ModelOption = None,
    base_url: BaseUrl = None,
    tools: Tools = None,
    folder: FolderOption = None,
    steps: Steps = Bounds.steps,
    seconds: Seconds = int(Bounds.seconds),
) -> None:
    settings, watcher = load_settings(), Narrating()
    model = model_for(settings, spec, base_url)
    conversation = _conversation_to_resume(conversation) if resume or conversation is not None else None
    with open_agent(settings, model.name, progress=spinner, folder=folder) as handle:
        loop = Agent(handle, model, listed(tools), Bounds(steps, seconds), watcher)
        earlier = handle.turns(conversation, with_cards=True) if conversation else []
        _write_report("text", earlier[-1:])
        say(f"Chatting with {model.name}. Ctrl-C cancels a turn; Ctrl-D or /quit leaves.")
        _warn_of_no_folders(handle)
        prompt = _prompter(earlier)
        while True:
            try:
                if (request := prompt().strip()) in ("/quit", "/exit"):
                    break
                if re.fullmatch(r"/[a-z?]+", request) and not os.path.lexists(request):
                    say(_CHAT_HELP if request in ("/help", "/?") else f"There is no command {request}. {_CHAT_HELP}")
                elif request:
                    turn = _take_turn(loop, watcher, request, conversation)
                    conversation = turn.conversation
                    _close_turn(turn)
            except EOFError:
                break
            except KeyboardInterrupt:
                if not at_terminal():
                    raise
            except SaysoError as error:
                if error.code != "too_large":
                    raise
                print_error(error)
    if conversation:
        say(f"To go on later: sayso chat --resume {conversation}")


def conversations(
    conversation: Annotated[str | None, typer.Argument(metavar="CONVERSATION", help="Replay this one.")] = None,
    form: FormOption = "text",
    newest: Newest = 20,
    as_json: JsonFlag = False,
) -> None:
    form = "json" if as_json else form
    with observing() as observer:
        if conversation is not None:
            turns = observer.turns(found := observer.conversation_id(conversation))
            if form == "json":
                return print_json({"conversation": found, "turns": [*map(outline.turn_json, turns)]})
            return _write_report(form, turns)
        listing = observer.conversations(newest)

    def show() -> None:
        if not listing.conversations:
            return say("No conversations yet. To start one: sayso chat")
        if listing.more:
            say(("Earlier ones are not shown. To see them, raise --limit.", "dim"))
        rows = [
            [each.id, local_time(each.started_at), str(each.turns), one_line(each.goal, 200)]
            for each in listing.conversations
        ]
        return table(["conversation", "started", "turns", "first request"], rows)

    return finish(form == "json", listing, show)
