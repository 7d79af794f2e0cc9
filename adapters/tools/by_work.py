"""`command` and `undo` each have several kinds of work. A key that only one kind has tells them apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...engine.core.card_contents import Item
from ...engine.core.values import Figures, JsonObject
from ...engine.ports.tools import Context, Probe

T = TypeVar("T")


def by_work(choices: Mapping[str, T], work: JsonObject) -> T:
    return next(choice for key, choice in choices.items() if key in work)


@dataclass(frozen=True)
class ProbeByWork:
    probes: Mapping[str, Probe]

    def revalidate(self, work: JsonObject, context: Context) -> Figures:
        return by_work(self.probes, work).revalidate(work, context)

    def measure(self, work: JsonObject, context: Context) -> Figures:
        return by_work(self.probes, work).measure(work, context)

    def observe(self, work: JsonObject, context: Context) -> Sequence[Item]:
        return by_work(self.probes, work).observe(work, context)
