"""`agent`, `chat` and `conversations`."""

import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import typer

from ....engine.agent.loop import Agent, Bounds
from ....engine.agent.toolbox import Toolbox
from ....engine.agent.transcript import ERASED, TurnRecord, transcript, with_successors
from ....engine.core.card import Card
from ....engine.core.errors import BadInput, SaysoError
from ....engine.core.wording import timestamp
from ....engine.propose.turns import AgentHandle
from ...app.wiring import open_agent
from ...config.settings import load_settings
from ...reports import outline, pages
from ..card_view import show_next_step
from ..common import JsonFlag, Newest, connected, looking
from ..keys import at_terminal
from ..model_options import BaseUrl, ModelOption, Seconds, Steps, Tools, listed, model_for
from ..output import exit_status, finish, local_time, print_error, print_json, say, spinner, table
from ..turn_view import Narrating, Streaming, show_lines
from .review import Sitting

Form = Literal["text", "markdown", "json", "html"]
FormOption = Annotated[Form, typer.Option("--format", help="How to write the report.")]
_CANCELLED = 130


def _take_turn(agent: Agent, watcher: Streaming, request: str, conversation: str | None) -> TurnRecord:
    watcher.conversation = None
    try:
        return agent.take_turn(request, conversation)
    except KeyboardInterrupt:
        if watcher.conversation is None:
            raise
        return transcript(agent.handle, watcher.conversation)[-1]
    finally:
        spinner.clear()


def _close_turn(handle: AgentHandle, turn: TurnRecord) -> SaysoError | None:
    """Finish a narrated turn, and go on into review. Returns any problem with a card that was run there."""
    cards = with_successors(handle, turn.card_ids)
    if turn.steps:
        show_lines(outline.closing(turn, cards))
    if turn.outcome == "cancelled":
        say("Cancelled.", error=True)
    if turn.error:
        print_error(turn.error)
    if not cards or turn.outcome == "cancelled" or not at_terminal():
        show_next_step(cards)
        return None
    say()
    # A connection of its own: the loop's handle cannot decide anything.
    with connected() as operator:
        sitting = Sitting(operator)
        sitting.go_through([operator.queries.card(card.id) for card in cards])
    return sitting.problem


def _write_report(form: Form, turns: Sequence[tuple[TurnRecord, list[Card]]]) -> None:
    lines = (line for turn, cards in turns for line in outline.whole(turn, cards))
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
    form: FormOption = "text",
    steps: Steps = Bounds.steps,
    seconds: Seconds = int(Bounds.seconds),
    as_json: JsonFlag = False,
) -> None:
    """Give a model one goal. It reads and proposes; you decide."""
    settings, form = load_settings(), "json" if as_json else form
    model, watcher = model_for(settings, spec, base_url), Narrating() if form == "text" else Streaming()
    with open_agent(settings, model.name, progress=spinner) as handle:
        loop = Agent(handle, model, Toolbox(handle.tools(), listed(tools)), Bounds(steps, seconds), watcher)
        _warn_of_no_folders(handle)
        turn = _take_turn(loop, watcher, goal, None)
        problem = turn.error
        if form == "text":
            problem = _close_turn(handle, turn) or problem
        elif form == "json":
            print_json(outline.turn_json(turn, with_successors(handle, turn.card_ids)))
        else:
            _write_report(form, [(turn, with_successors(handle, turn.card_ids))])
            if problem:
                print_error(problem)
    raise typer.Exit(_CANCELLED if turn.outcome == "cancelled" else exit_status(problem) if problem else 0)


def _conversation_to_resume(given: str | None) -> str:
    with connected() as operator:
        if given is not None:
            return operator.queries.conversation_id(given)
        if latest := operator.queries.conversations(1):
            return latest[0].id
    raise BadInput("unknown_id", "There is no conversation to resume.", "Start one: sayso chat")


def _prompter(earlier: Sequence[TurnRecord]) -> Callable[[], str]:
    if not at_terminal():
        return input
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory

    # From the log, not a file of its own, so that erasing a request erases it here too.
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
    steps: Steps = Bounds.steps,
    seconds: Seconds = int(Bounds.seconds),
) -> None:
    """Talk with a model, and review its cards as they come."""
    settings, watcher = load_settings(), Narrating()
    model = model_for(settings, spec, base_url)
    conversation = _conversation_to_resume(conversation) if resume or conversation is not None else None
    with open_agent(settings, model.name, progress=spinner) as handle:
        loop = Agent(handle, model, Toolbox(handle.tools(), listed(tools)), Bounds(steps, seconds), watcher)
        earlier = transcript(handle, conversation) if conversation else []
        _write_report("text", [(turn, with_successors(handle, turn.card_ids)) for turn in earlier[-1:]])
        say(f"Chatting with {model.name}. Ctrl-C cancels a turn; Ctrl-D or /quit leaves.")
        _warn_of_no_folders(handle)
        prompt = _prompter(earlier)
        while True:
            try:
                if (request := prompt().strip()) in ("/quit", "/exit"):
                    break
                if request:
                    turn = _take_turn(loop, watcher, request, conversation)
                    conversation = turn.conversation
                    _close_turn(handle, turn)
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
    """List conversations, or replay one from the log. No model is called."""
    form = "json" if as_json else form
    with looking() as operator, open_agent(load_settings(), "replay") as handle:
        if conversation is not None:
            found = operator.queries.conversation_id(conversation)
            turns = [(turn, with_successors(handle, turn.card_ids)) for turn in transcript(handle, found)]
            if form == "json":
                return print_json({"conversation": found, "turns": [outline.turn_json(*each) for each in turns]})
            return _write_report(form, turns)
        rows = [(row, transcript(handle, row.id)) for row in operator.queries.conversations(newest + 1)]
    more, rows = len(rows) > newest, rows[-newest:]

    def show() -> None:
        if not rows:
            return say("No conversations yet. To start one: sayso chat")
        if more:
            say(("Earlier ones are not shown. To see them, raise --limit.", "dim"))
        cells = [[row.id, local_time(row.time), str(len(turns)), turns[0].request] for row, turns in rows]
        return table(["conversation", "started", "turns", "first request"], cells)

    views = [
        {"id": row.id, "started_at": timestamp(row.time), "turns": len(turns), "goal": turns[0].request}
        for row, turns in rows
    ]
    return finish(form == "json", {"conversations": views, "more": more}, show)
