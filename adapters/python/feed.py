"""The part of `Sayso` that reads the feed, and keeps its consumers' cursors."""

from collections.abc import AsyncGenerator, Generator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

from ...engine.api.operator import Operator
from ...engine.core.event_filter import EventFilter
from ...engine.core.record import Head
from ..app import following as feed
from ..config.settings import Settings
from ..feed.cursors import Cursors, Place
from ..feed.event_schema import event_schema
from ..feed.lines import Envelope
from .asynchrony import async_form, in_thread
from .cards import Event, event_of
from .errors import explaining_os_errors, validated
from .values import Position


class FeedMethods:
    _operator: Operator
    _settings: Settings

    def events(
        self,
        after: int = 0,
        *,
        follow: bool = False,
        types: str | Sequence[str] = (),
        actor: str | None = None,
        plan: str | None = None,
        cursor: str | None = None,
    ) -> Generator[Event]:
        """The feed, from after a position. With `follow` it never ends. `types` are globs, such as `card.*`.

        A `cursor` goes on from where it was left, and only a new one starts at `after`. An event counts as handled
        once the next is asked for, so the one at which a loop breaks or raises comes again.
        """
        wanted = self._filter(types, actor, plan)
        with (
            explaining_os_errors(),
            self._cursors.reading(cursor, after) as place,
            closing((feed.follow if follow else feed.recorded)(self._operator, wanted, place)) as records,
        ):
            yield from map(event_of, records)

    async def events_async(
        self,
        after: int = 0,
        *,
        follow: bool = False,
        types: str | Sequence[str] = (),
        actor: str | None = None,
        plan: str | None = None,
        cursor: str | None = None,
    ) -> AsyncGenerator[Event]:
        wanted = await in_thread(partial(self._filter, types, actor, plan))
        held, more = ExitStack(), True
        with explaining_os_errors():
            try:
                place = await in_thread(lambda: held.enter_context(self._cursors.reading(cursor, after)))
                while more or follow:
                    read = partial(feed.next_stretch, self._operator, wanted, place, waits=follow)
                    records, reached, more = await in_thread(read)
                    for record in records:
                        yield event_of(record)
                        await _advance(place, record.head)
                    await _advance(place, reached)
            finally:
                await in_thread(held.close)

    @validated
    def event_schema(self, envelope: Envelope = "jsonl") -> dict[str, Any]:
        """The JSON Schema of a line of the feed. Its `$defs` has each type's `data`, under that type's name."""
        return event_schema(envelope)

    @explaining_os_errors()
    def cursors(self) -> dict[str, Any]:
        """As `sayso cursor list --json`."""
        return self._cursors.listed().as_json()

    @validated
    def move_cursor(self, name: str, after: Position | None) -> dict[str, Any]:
        """Put a cursor, which may be new, after a position. With None, it skips every event so far."""
        return self._cursors.move(name, after).as_json()

    @validated
    def remove_cursor(self, name: str) -> None:
        self._cursors.remove(name)

    @property
    def _cursors(self) -> Cursors:
        return Cursors(self._settings, self._operator)

    @explaining_os_errors()
    def _filter(self, types: str | Sequence[str], actor: str | None, plan: str | None) -> EventFilter:
        return self._operator.event_filter([types] if isinstance(types, str) else types, actor, plan)

    event_schema_async = async_form(event_schema)
    cursors_async = async_form(cursors)
    move_cursor_async = async_form(move_cursor)
    remove_cursor_async = async_form(remove_cursor)


async def _advance(place: Place, reached: Head) -> None:
    place.reached = reached
    if place.is_save_due():
        await in_thread(place.save)
