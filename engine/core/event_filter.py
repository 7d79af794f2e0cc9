"""Which events a subscriber wants: those of some types, of one actor, or of one plan."""

from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from .actors import names_of
from .errors import unknown_name
from .events import EVENT_TYPES
from .record import Record
from .values import Frozen

CLOUDEVENTS_PREFIX = "sayso."


class EventFilter(Frozen):
    """An event must pass each part that is set."""

    types: tuple[str, ...] = ()  # These are globs, such as `card.*`, of which one must match.
    actor: str | None = None  # This is any of the names that `names_of` gives.
    plan: str | None = None  # This is a plan's whole id.

    def passes(self, record: Record, cards_of_plan: Collection[str] = ()) -> bool:
        return (
            (not self.types or record.type in _types_matching(self.types))
            and (self.actor is None or self.actor in names_of(record.actor))
            and (self.plan is None or record.stream in cards_of_plan)
        )


def check_types(patterns: Iterable[str]) -> None:
    for pattern in patterns:
        if not _types_matching((pattern,)):
            groups = {f"{name.partition('.')[0]}.*" for name in EVENT_TYPES}
            raise unknown_name("type of event", pattern, {*EVENT_TYPES, *groups})


EVERY_EVENT = EventFilter()


@lru_cache(maxsize=256)
def _types_matching(patterns: tuple[str, ...]) -> frozenset[str]:
    globs = [each.removeprefix(CLOUDEVENTS_PREFIX) for each in patterns]
    return frozenset(name for name in EVENT_TYPES if any(fnmatchcase(name, glob) for glob in globs))
