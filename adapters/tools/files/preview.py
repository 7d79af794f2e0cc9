"""Saying what a list of planned steps will do."""

import os
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from ....engine.core.arguments import Arguments
from ....engine.core.card_contents import Change, Preview, Subject
from ....engine.core.card_lines import MoveStep, Note, naming
from ....engine.core.wording import counted, duration, folder_around, relative, size, some
from ....engine.ports.tools import Prepared
from ...changes.hazards import EXPOSED, open_for_writing
from ...system.open_files import writers
from .planning import Planned, Planner
from .relocations import Relocation, Relocations, total_size


def prepared(args: Arguments, title: str, planner: Planner, warnings: Sequence[str] = ()) -> Prepared[Relocations]:
    planner.check_whole()
    planned = planner.planned
    steps = tuple(each.step for each in planned)
    total, files = total_size(steps), sum(each.survey.files for each in planned)
    trashes = any(step.kind == "trash" for step in steps)
    together = f"{counted(len(steps), 'item')}, {size(total)} in {counted(files, 'file')}"
    extent = _extent(planned[0]) if len(planned) == 1 else together
    folders = Counter(os.path.dirname(step.destination) for step in steps if step.kind == "move" and step.destination)
    if len(folders) > 1:
        around = folder_around([*folders])
        extent += f" ({some([f'{count:,} to {relative(each, around)}' for each, count in folders.most_common()], 20)})"
    age = duration(time.time() - max(each.survey.modified for each in planned))
    preview = Preview(
        title=title,
        target=some([step.path for step in steps], most=3),
        impact=f"{extent}, last modified {age} ago",
        undoable=True,
        undo=_undo_of(steps),
        figures={"items": len(steps), "files": files, "size_bytes": total},
        risks=("delete",) if trashes else (),
        changes=tuple(change for each in planned for change in _changes(each)),
        subjects=tuple(subject for step in steps for subject in _subjects(step)),
    )
    skipped = (note for why, paths in planner.skipped.items() for note in naming(f"Left out, {why}", paths, 20))
    all_cautions = [*skipped, *(Note(text=each) for each in warnings), *_cautions(planned), *_exposed(planner)]
    preview = preview.showing((_line(each, alone=len(planned) == 1) for each in planned), all_cautions)
    return Prepared(args, preview, Relocations(steps=steps, cleared=tuple(planner.cleared)))


def _undo_of(steps: Sequence[Relocation]) -> str:
    can = next((step.can for step in steps if step.kind == "trash"), None)
    if can and can.kept_days:
        return f"can be undone until the Recycle Bin is emptied, or for {can.kept_days:g} days if it does not take all"
    return "can be undone until the Trash is emptied" if can else "can be undone"


def _extent(planned: Planned) -> str:
    found = planned.survey
    if found.kind == "link":
        return f"a link to {os.readlink(planned.step.source)} (only the link moves)"
    if found.kind == "folder":
        return f"a folder of {size(found.size_bytes)} in {counted(found.files, 'file')}"
    return size(found.size_bytes) if found.kind == "file" else f"a {found.kind}"


def _line(planned: Planned, alone: bool) -> MoveStep:
    step, extent = planned.step, "" if alone else _extent(planned)
    if step.kind == "move":
        return MoveStep(path=step.source, destination=step.destination, extent=extent)
    return MoveStep(path=step.path, extent=extent)


def _changes(planned: Planned) -> Iterator[Change]:
    step = planned.step
    if step.kind != "restore":
        yield Change(path=step.source, kind="deleted")
    if step.destination:
        yield Change(path=step.destination, kind="added", moved_from=step.source if step.kind == "move" else None)


def _subjects(step: Relocation) -> Iterator[Subject]:
    yield Subject(name=step.path, identity=step.identity, state=step.fingerprint)
    if step.destination:
        yield Subject(name=f"The destination {step.destination}", identity="", state=step.landing_identity or "")


def _exposed(planner: Planner) -> list[Note]:
    ends = [path for each in planner.planned for path in (each.step.source, each.step.destination) if path]
    return naming(EXPOSED, sorted({file for path in ends for file in planner.policy.exposed_in(path)}))


def _cautions(planned: Sequence[Planned]) -> Iterator[Note]:
    steps = [each.step for each in planned]
    moved = (each for each in planned if each.step.kind != "trash")
    yield from open_for_writing(writers(path for each in moved for path in each.survey.regular_files))
    protected = [each.step.path + path[len(each.step.source) :] for each in planned for path in each.survey.protected]
    yield from naming(f"Takes along {counted(len(protected), 'denylisted item')}, unread", protected, 20)
    yield from naming(
        "The name ends in a space", [f'"{each.path}"' for each in steps if each.path != each.path.rstrip()], 10
    )
    used = sum(each.survey.disk_bytes for each in planned)
    if total_size(steps) > 2 * used + 1_000_000:
        yield Note(text=f"Sparse or compressed: it takes only {size(used)} on disk")
    copied = [step.path for step in steps if step.copies]
    yield from naming("Crosses volumes, so it is copied, compared, and then removed from its old place", copied, 10)
    parents = ((os.path.dirname(step.destination), step.landing) for step in steps if step.destination)
    if new := sorted({parent for parent, landing in parents if parent != landing}):
        yield Note(text=f"Creates {some(new)}")
    tidied = sorted({folder for step in steps for folder in step.tidy})
    yield from naming("Removes the folders that the card made, if they end up empty", tidied, 10)
