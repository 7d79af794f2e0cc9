"""A combined card: the net change first, and then the steps that made it."""

from collections.abc import Iterator, Sequence

from ....engine.core.card import Card
from ....engine.core.card_contents import Passage, Preview
from ....engine.core.card_lines import Note
from ....engine.core.wording import counted
from ....engine.ports.tools import Context
from ...changes.change_set import ChangeSet
from ...changes.losses import lost_contents
from ...changes.snapshots.repository import SnapshotRepository

_MOST_OUTPUT_LINES = 10


def title_of(combined: Sequence[Card], context: Context) -> str:
    steps = [*_steps(combined, context)]
    if all(step.proposal.action == "undo" for step in steps):
        return f"Undo {counted(len(steps), 'card')}: put the files back"
    return f"Apply {counted(len(steps), 'step')} as one change"


def combined_preview(preview: Preview, work: ChangeSet, combined: Sequence[Card], context: Context) -> Preview:
    steps = [*_steps(combined, context)]
    losses = lost_contents(work.net, SnapshotRepository(work.shadow)) if work.commands else ()
    update = {
        "risks": tuple(dict.fromkeys([*preview.risks, *(risk for step in combined for risk in step.preview.risks)])),
        "figures": preview.figures | {"steps": len(steps)},
        "passages": (*(passage for step in steps for passage in _command_and_output(step)), *preview.passages),
    }
    lines = (Note(text=_line(number, step)) for number, step in enumerate(steps, start=1))
    return preview.model_copy(update=update).showing(lines, first_cautions=losses)


def _steps(cards: Sequence[Card], context: Context) -> Iterator[Card]:
    """The cards that were proposed in the first place, looking through any that were combined before."""
    for card in cards:
        inner = [*map(context.find_card, card.proposal.combines)]
        yield from _steps(inner, context) if inner else [card]


def _line(number: int, step: Card) -> str:
    status = step.preview.figures.get("exit_code")
    what = step.preview.title if step.proposal.action == "undo" else f"{step.proposal.action} {step.preview.target}"
    return f"step {number:<3} {step.id}  {what}" + (f" · exit status {status}" if status else "")


def _command_and_output(step: Card) -> Iterator[Passage]:
    for passage in step.preview.passages:
        lines = passage.text.splitlines(keepends=True)
        if passage.kind == "output" and (cut := len(lines) - _MOST_OUTPUT_LINES) > 0:
            title = f"The last {_MOST_OUTPUT_LINES} of {len(lines):,} lines; card {step.id} has them all"
            yield Passage(kind="output", title=title, text="".join(lines[cut:]))
        elif passage.kind != "diff":
            yield passage
