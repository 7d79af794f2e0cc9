"""Saying what a list of planned steps will do."""

import os
import time
from collections.abc import Iterator, Sequence

from ....engine.core.arguments import Arguments
from ....engine.core.card_contents import Change, Preview, Subject
from ....engine.core.wording import counted, duration, size, some
from ....engine.ports.tools import Prepared
from ...changes.hazards import EXPOSED, open_for_writing
from ...system.open_files import writers
from .planning import Planned, Planner
from .relocations import Relocation, Relocations, total_size


def prepared(args: Arguments, title: str, planner: Planner, warnings: Sequence[str] = ()) -> Prepared[Relocations]:
    planned = planner.planned
    steps = tuple(each.step for each in planned)
    total, files = total_size(steps), sum(each.survey.files for each in planned)
    trashes = any(step.kind == "trash" for step in steps)
    together = f"{counted(len(steps), 'item')}, {size(total)} in {counted(files, 'file')}"
    extent = _extent(planned[0]) if len(planned) == 1 else together
    age = duration(time.time() - max(each.survey.modified for each in planned))
    preview = Preview(
        title=title,
        target=some([step.path for step in steps], most=3),
        impact=f"{extent}, last modified {age} ago",
        undoable=True,
        undo=_undo_of(steps),
        steps=tuple(_line(each, alone=len(planned) == 1) for each in planned),
        figures={"items": len(steps), "files": files, "size_bytes": total},
        risks=("delete",) if trashes else (),
        warnings=(*warnings, *_warnings(planned), *_exposed(planner)),
        changes=tuple(change for each in planned for change in _changes(each)),
        subjects=tuple(subject for step in steps for subject in _subjects(step)),
    )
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


def _line(planned: Planned, alone: bool) -> str:
    step = planned.step
    line = f"{step.source} → {step.destination}" if step.kind == "move" else step.path
    return line if alone else f"{line} · {_extent(planned)}"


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


def _exposed(planner: Planner) -> Iterator[str]:
    ends = [path for each in planner.planned for path in (each.step.source, each.step.destination) if path]
    if exposed := sorted({file for path in ends for file in planner.policy.exposed_in(path)}):
        yield f"{EXPOSED}: {some(exposed, most=5)}"


def _warnings(planned: Sequence[Planned]) -> Iterator[str]:
    steps = [each.step for each in planned]
    yield from open_for_writing(writers(path for each in planned for path in each.survey.regular_files))
    protected = [each.step.path + path[len(each.step.source) :] for each in planned for path in each.survey.protected]
    if protected:
        yield f"Takes along {counted(len(protected), 'denylisted item')}, unread: {some(protected, most=20)}"
    if spaced := [f'"{step.path}"' for step in steps if step.path != step.path.rstrip()]:
        yield f"The name ends in a space: {some(spaced)}"
    used = sum(each.survey.disk_bytes for each in planned)
    if total_size(steps) > 2 * used + 1_000_000:
        yield f"Sparse or compressed: it takes only {size(used)} on disk"
    if copied := [each.step.path for each in planned if each.step.copies]:
        yield f"Crosses volumes, so it is copied, compared, and then removed from its old place: {some(copied)}"
    parents = ((os.path.dirname(step.destination), step.landing) for step in steps if step.destination)
    if new := sorted({parent for parent, landing in parents if parent != landing}):
        yield f"Creates {some(new)}"
    if tidied := sorted({folder for step in steps for folder in step.tidy}):
        yield f"Removes the folders that the card made, if they end up empty: {some(tidied)}"
