"""Checking a file card's targets: before it acts, afterwards, and after a crash."""

import os
from collections.abc import Collection, Iterator, Sequence

from ....engine.core.card_contents import Item
from ....engine.core.errors import Refusal, file_changed
from ....engine.core.values import Figures
from ....engine.ports.tools import Context, Probe
from ...system.files import Inode, identity_of, is_direct, nearest_existing
from ...system.survey import Survey, survey
from ...system.trash import no_trash
from ...system.volumes import volume_figures
from .ignore_rules import check_stay_ignored
from .relocations import Relocation, Relocations, check_no_writes_are_lost, done, total_size


class RelocationProbe(Probe[Relocations]):
    def revalidate(self, work: Relocations, context: Context) -> Figures:
        steps, surveyed = work.steps, list[tuple[Relocation, Survey]]()
        for step in steps:
            if step.kind != "restore":
                context.policy.check_change(step.source)
            if step.destination:
                context.clearing(work.cleared).policy.check_change(step.destination)
            check_places(step)
            try:
                found = survey(step.source, context)
            except (FileNotFoundError, NotADirectoryError):
                raise file_changed(f"{step.source} is changing right now.") from None
            if found.fingerprint != step.fingerprint:
                raise file_changed(f"{step.source} has changed since the card was prepared.")
            surveyed.append((step, found))
        check_no_writes_are_lost(surveyed)
        check_stay_ignored(surveyed, context.policy)
        return _figures(steps, len(steps), total_size(steps))

    def paths(self, work: Relocations) -> Collection[str]:
        ends = (path for step in work.steps for path in (step.source, step.destination, *step.new_folders))
        return [path for path in ends if path]

    def measure(self, work: Relocations, context: Context) -> Figures:
        steps = work.steps
        left = [step.source for step in steps if os.path.lexists(step.source) and is_direct(step.source)]
        linked: set[Inode] = set()
        return _figures(steps, len(left), total_size(survey(path, context, linked) for path in left))


def check_places(step: Relocation) -> None:
    """The quick part of revalidation, which the effect repeats an instant before each step."""
    for path in filter(None, (step.source, step.destination)):
        if not is_direct(path):
            raise file_changed(f"A folder above {path} is now a link.")
    if not os.path.lexists(step.source):
        message = f"File not found: {step.source} is gone."
        raise Refusal("file_not_found", message, "Reject the card, or edit its paths.")
    if identity_of(step.source) != step.identity:
        raise file_changed(f"{step.source} is no longer the one on the card.")
    if step.destination and os.path.lexists(step.destination):
        raise file_changed(f"Something is now at {step.destination}, and Sayso never overwrites.")
    if step.landing and not (os.path.lexists(step.landing) and identity_of(step.landing) == step.landing_identity):
        raise file_changed(f"The folder {step.landing} is no longer the one on the card.")
    if step.kind == "trash" and not (step.can and step.can.is_usable()):
        raise no_trash(step.source)


def _figures(steps: Sequence[Relocation], items: int, total: int) -> Figures:
    first = steps[0]
    place, folder = "in_trash" if first.kind == "restore" else "at_source", os.path.dirname(first.path)
    figures: Figures = {f"items_{place}": items, f"size_{place}_bytes": total, **volume_figures(folder)}
    if first.landing and os.stat(first.landing).st_dev != os.stat(nearest_existing(folder)).st_dev:
        figures |= {f"destination_{name}": value for name, value in volume_figures(first.landing).items()}
    return figures


def observe_step(step: Relocation, context: Context) -> Item:
    """How far a step got that was cut off, judging by where its item is."""
    if os.path.lexists(step.source) and identity_of(step.source) == step.identity:
        message = "Still where it was, whole"
        message += "" if survey(step.source, context).mark == step.mark else ", and changed by something else"
        if step.destination and os.path.lexists(step.destination):
            message += f". What is at {step.destination} differs from it, and was left alone"
        return Item(path=step.path, status="not_done", message=message)
    for location in _possible_locations(step):
        if survey(location, context).mark == step.mark:
            return done(step, location, step.mark, step.new_folders)
    return Item(path=step.path, status="unknown", message="Neither where it was nor where it was going")


def _possible_locations(step: Relocation) -> Iterator[str]:
    if step.destination and os.path.lexists(step.destination):
        yield step.destination
    elif step.kind == "trash" and step.can:
        yield from step.can.locations_of(step.source)
