"""`events`."""

import sys
from contextlib import closing
from typing import Annotated

import typer

from ....engine.api.observer import Observer
from ....engine.core import lossless
from ....engine.core.errors import BadInput
from ....engine.core.event_filter import EventFilter
from ...app import following as feed
from ...config.filters import LAST_POSITION
from ...config.settings import load_settings
from ...feed.cursors import Cursors, Place
from ...feed.event_schema import event_schema
from ...feed.lines import Envelope, line_in
from ..common import JsonFlag, inspecting
from ..feed_options import ActorOption, PlanOption, TypesOption
from ..output import print_json


def events(
    after: Annotated[
        int, typer.Option(metavar="POSITION", min=0, max=LAST_POSITION, help="Start after this event.")
    ] = 0,
    cursor: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Go on from where this cursor was left. Only a new one starts at --after."),
    ] = None,
    types: TypesOption = None,
    actor: ActorOption = None,
    plan: PlanOption = None,
    follow: Annotated[bool, typer.Option("--follow", help="Keep going, and record expiries as they fall due.")] = False,
    envelope: Annotated[Envelope, typer.Option("--format", help="The envelope.")] = "jsonl",
    schema: Annotated[bool, typer.Option("--schema", help="Print the JSON Schema of a line, and no events.")] = False,
    as_json: JsonFlag = False,
) -> None:
    if schema:
        print_json(event_schema(envelope))
        return
    if as_json and follow:
        raise BadInput("bad_usage", "--json prints one object, so it cannot follow.", "Drop --json: each line is JSON.")
    with inspecting() as operator:
        wanted = operator.event_filter(types or (), actor, plan)
        with Cursors(load_settings(), operator).reading(cursor, after) as place:
            if as_json:
                _print_as_one(operator, wanted, place, envelope)
                return
            with closing((feed.follow if follow else feed.recorded)(operator, wanted, place)) as records:
                for record in records:
                    # A cursor must not move past a line that is still in this process's buffer.
                    print(line_in(envelope, record, operator.store_id), flush=follow or cursor is not None)


def _print_as_one(observer: Observer, wanted: EventFilter, place: Place, envelope: Envelope) -> None:
    """No event is handled until the whole object is out, so `place` moves only then."""
    ahead = Place(observer.head(place.position()))
    lines = (line_in(envelope, record, observer.store_id) for record in feed.recorded(observer, wanted, ahead))
    print_json({"events": [*map(lossless.loads, lines)]})
    # With --json, `sys.stdout` stands for standard error, and the object went to the real one.
    if sys.__stdout__:
        sys.__stdout__.flush()
    place.reached = ahead.reached
