"""A combined card: the net change first, and then the steps that made it."""

from collections.abc import Iterator, Sequence

from ....engine.core.card import Card
from ....engine.core.card_contents import Passage, Preview
from ....engine.core.wording import counted
from ....engine.ports.tools import Context
from ...changes.change_set import ChangeSet
from ...changes.file_view import FileView
from ...changes.losses import lost_contents
from ...changes.preview import preview_of
from ...changes.snapshots.repository import SnapshotRepository
from ...config.settings import Settings

_MOST_OUTPUT_LINES = 10


def combined_preview(work: ChangeSet, combined: Sequence[Card], context: Context, settings: Settings) -> Preview:
    steps = [*_steps(combined, context)]
    is_undo = all(step.proposal.action == "undo" for step in steps)
    title = (
        f"Undo {counted(len(steps), 'card')}: put the files back"
        if is_undo
        else f"Apply {counted(len(steps), 'step')} as one change"
    )
    preview = preview_of(title, work, FileView(), context, settings)
    losses = lost_contents(work.net, SnapshotRepository(work.shadow)) if work.commands else ()
    update = {
        "steps": (*preview.steps, *(_line(number, step) for number, step in enumerate(steps, start=1))),
        "risks": tuple(dict.fromkeys([*preview.risks, *(risk for step in combined for risk in step.preview.risks)])),
        "warnings": (*losses, *preview.warnings, *work.caveats),
        "figures": preview.figures | {"steps": len(steps)},
        "passages": (*(passage for step in steps for passage in _command_and_output(step)), *preview.passages),
    }
    return preview.model_copy(update=update)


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
