"""Carrying out a file card, step by step, with an outcome for each."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile

from ....engine.core.card_contents import Ending, Item, Outcome
from ....engine.core.errors import Refusal, changed_while_running
from ....engine.core.path_policy import ancestors
from ....engine.core.wording import counted, size, some
from ....engine.ports.tools import Context
from ...system.effects import trash
from ...system.effects.relocate import mark_after_moving, relocate
from ...system.effects.relocate import recover as recover_move
from ...system.files import is_direct
from ...system.open_files import CAN_MOVE_OPEN_FILES, check_not_in_use
from ...system.survey import survey
from ...system.syncing import sync_folder
from .probe import check_places, observe_step
from .relocations import Relocation, Relocations, done, total_size


def relocate_all(work: Relocations, context: Context) -> Ending:
    steps = work.steps
    items: list[Item] = []
    warnings: list[str] = []
    for number, step in enumerate(steps, start=1):
        context.progress(f"Moving {number:,} of {len(steps):,}: {step.path}")
        items.append(_carry_out(step, context, warnings))
    _remove_if_empty(folder for step in steps for folder in step.tidy)
    status, outcome = _summarise(steps, items)
    return status, outcome.model_copy(update={"warnings": tuple(warnings)}) if warnings else outcome


def recover(work: Relocations, context: Context) -> Sequence[Item]:
    items = [_recover(step, context) for step in work.steps]
    _remove_if_empty(folder for step in work.steps for folder in (*step.tidy, *step.new_folders))
    return items


def _recover(step: Relocation, context: Context) -> Item:
    notes: list[str] = []
    if step.destination is None:
        assert step.can
        location = trash.recover_put(
            step.source, step.can, context, notes, lambda found: survey(found, context).mark == step.mark
        )
    elif step.can:
        location = trash.recover_take_out(step.source, step.destination, step.can, context, notes)
    else:
        location = recover_move(step.source, os.path.dirname(step.destination), context, notes)
    if location is None or not os.path.lexists(location):
        return observe_step(step, context)
    item = done(step, location, survey(location, context).mark, step.new_folders)
    return item.model_copy(update={"message": ". ".join([item.message, *notes])})


def _carry_out(step: Relocation, context: Context, warnings: list[str]) -> Item:
    made: list[str] = []
    try:
        _check_again(step, context)
        location = _relocate(step, made, context, warnings)
    except (OSError, Refusal) as error:
        _remove_if_empty(made)
        cause = error.message if isinstance(error, Refusal) else error.strerror or str(error)
        return Item(path=step.path, status="failed", message=cause)
    for path in (location, *made, step.source):
        sync_folder(os.path.dirname(path))
    mark = mark_after_moving(step.path, step, location, context, warnings)
    return done(step, location, mark, tuple(reversed(made)))


def _check_again(step: Relocation, context: Context) -> None:
    """Check a step again just before it, because checking and moving the other paths took time."""
    check_places(step)
    # This compares the mark and not the fingerprint, which changes when an earlier step moves another hard link to the
    # same file.
    if (found := survey(step.source, context)).mark != step.mark:
        raise changed_while_running(step.source)
    # Looking at every process again for each item that is only renamed would take longer than all the moves.
    if step.copies or not CAN_MOVE_OPEN_FILES:
        check_not_in_use(found.regular_files)


def _relocate(step: Relocation, made: list[str], context: Context, warnings: list[str]) -> str:
    if step.destination is None:
        assert step.can
        return trash.put(step.source, step.can, context, warnings)
    missing = takewhile(lambda folder: not os.path.lexists(folder), ancestors(step.destination))
    for folder in reversed(list(missing)):
        os.mkdir(folder)
        made.append(folder)
    if step.can:
        trash.take_out(step.source, step.destination, step.can, context, warnings)
    else:
        relocate(step.source, step.destination, context, warnings)
    return step.destination


def _remove_if_empty(folders: Iterable[str]) -> None:
    for folder in sorted(set(folders), key=len, reverse=True):
        with suppress(OSError):
            if is_direct(folder):
                os.rmdir(folder)
                sync_folder(os.path.dirname(folder))


def _is_kept(step: Relocation, item: Item) -> bool:
    return step.can is not None and step.can.is_kept(str(item.detail.get("location", "")))


def _summarise(steps: Sequence[Relocation], items: Sequence[Item]) -> Ending:
    moved = [step for step, item in zip(steps, items, strict=True) if item.status == "done"]
    amount = f"{counted(len(moved), 'item')} ({size(total_size(moved))})"
    places = [step.destination or "" for step in moved]
    places = places if len(places) == 1 else sorted({os.path.dirname(place) for place in places})
    message = {
        "trash": f"Moved {amount} to the Trash. It takes up space there until the Trash is emptied.",
        "move": f"Moved {amount} to {some(places, most=3)}.",
        "restore": f"Restored {amount} from the Trash.",
    }[steps[0].kind]
    if moved and all(os.path.dirname(step.destination or "") == os.path.dirname(step.source) for step in moved):
        message = f"Renamed {amount} {'to' if len(moved) == 1 else 'in'} {some(places, most=3)}."
    if kept := sum(_is_kept(step, item) for step, item in zip(steps, items, strict=True)):
        message = f"Removed {amount}. Sayso itself keeps {kept:,}, which the Recycle Bin was not seen to take."
    problems = [item for item in items if item.status != "done"]
    if not problems:
        return "done", Outcome(code="done", message=message, items=tuple(items))
    first = f"{problems[0].path}: {problems[0].message.rstrip('.')}"
    shortfall = f"Could not move {counted(len(problems), 'item')}{', the first' if len(problems) > 1 else ''}: {first}."
    return "failed", Outcome(
        code="partly_done" if moved else "failed",
        message=f"{message} {shortfall}" if moved else shortfall,
        hint="Fix the cause, then propose what is left as a new card.",
        items=tuple(items),
    )
