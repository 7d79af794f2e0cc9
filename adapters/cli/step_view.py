"""Showing a wrapped agent's steps in the terminal."""

from collections.abc import Sequence

from ...engine.core.wording import counted, one_line, relative
from ...engine.views.steps import Blamed, Rewound, StepLog, StepView, cost_in_words
from .card_view import BODY, CHANGE_STYLES, QUOTED
from .output import say

_MOST_PATHS, _MOST_NOT_RESTORED = 8, 20
_MOST_OF_A_PROMPT = 300


def show_steps(steps: Sequence[StepView], folder: str, last_prompt: str | None = None) -> None:
    for step in steps:
        if step.prompt != last_prompt and (last_prompt := step.prompt):
            say((f"> {one_line(step.prompt, _MOST_OF_A_PROMPT)}", "bold"))
        _show_heading(step)
        if step.text and not step.calls:
            say(one_line(step.text, _MOST_OF_A_PROMPT), margin=QUOTED)
        for call in step.calls:
            say((call.tool, "cyan"), " ", call.gist, margin=QUOTED)
        _show_changes(step, folder, _MOST_PATHS)


def show_step(step: StepView, folder: str) -> None:
    _show_heading(step)
    _quote("The prompt:", step.prompt)
    _quote("The model said:", step.text)
    for call in step.calls:
        _quote(f"{call.tool}:", call.in_full or "(no arguments)")
        _quote("The result, as the agent reported it:", call.result or "")
    _show_changes(step, folder, len(step.changes))


def show_totals(log: StepLog) -> None:
    if not log.conversation:
        return say(f"Workspace {log.workspace} has no steps. They are recorded once an agent talks to its model.")
    if log.last_prompt and not (log.steps and log.steps[-1].prompt == log.last_prompt):
        say((f"> {one_line(log.last_prompt, _MOST_OF_A_PROMPT)}", "bold"))
    _quote(f"{log.program} says:", log.closing_words)
    running = " · still running, and --follow shows more" if log.is_running else ""
    return say(f"{counted(len(log.steps), 'step')} · {cost_in_words(log.tokens, log.dollars)}{running}")


def show_blame(blamed: Blamed, log: StepLog) -> None:
    width = len(str(len(blamed.lines)))
    for line in blamed.lines:
        step = f"step {line.step}" if line.step else ""
        say((f"{step:9}", "cyan"), (f"{line.line:{width}} ", "dim"), line.text.removesuffix("\r").expandtabs(4))
    if numbers := {line.step for line in blamed.lines} - {None}:
        say()
        show_steps([each for each in log.steps if each.step in numbers], log.folder)


def show_rewound(rewound: Rewound) -> None:
    say(rewound.message)
    for each in rewound.not_restored[:_MOST_NOT_RESTORED]:
        say((f"! Not restored: {each.path}. ", "yellow"), each.why, margin=BODY)
    if len(rewound.not_restored) > _MOST_NOT_RESTORED:
        say(f"and {len(rewound.not_restored) - _MOST_NOT_RESTORED:,} more", margin=BODY)


def _show_heading(step: StepView) -> None:
    cost = [cost_in_words(step.tokens, step.dollars)] if step.tokens else []
    say((f"Step {step.step}", "bold"), ("".join(f" · {each}" for each in (*cost, *step.remarks)), "dim"))


def _show_changes(step: StepView, folder: str, most: int) -> None:
    for change in step.changes[:most]:
        say(
            (f"{change.kind[0].upper()}  ", CHANGE_STYLES[change.kind]),
            relative(change.path, f"{folder}/"),
            margin=BODY,
        )
    if len(step.changes) > most:
        say((f"and {len(step.changes) - most:,} more, which --step {step.step} shows", "dim"), margin=BODY)


def _quote(heading: str, text: str) -> None:
    if text:
        say((heading, "dim"), margin=BODY)
        for line in text.removesuffix("\n").split("\n"):
            say(line.expandtabs(4), margin=QUOTED)
