"""`activity`, `trash` and `events`."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Annotated, Literal

import typer

from ....engine.core import lossless
from ....engine.core.errors import BadInput
from ....engine.core.wording import before_and_after, size
from ....engine.log.projections.activity import OUTCOMES, figures_of
from ....engine.ports.rows import ActivityRow
from ...app import following as feed
from ...config.filters import LAST_POSITION, activity_filter
from ...feed.lines import line_in
from ...reports.json_views import activity_json, trash_json
from ...tools.files.trashed import recently_trashed
from ..card_view import BODY, styled
from ..common import JsonFlag, Newest, looking
from ..output import finish, local_time, print_json, say, table


def activity(
    action: Annotated[str | None, typer.Option(help="Only this action or read.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only this actor, or this kind: user, agent, system.")] = None,
    outcome: Annotated[str | None, typer.Option(help=f"One of: {', '.join(OUTCOMES)}.")] = None,
    card: Annotated[str | None, typer.Option(help="Only this card.")] = None,
    plan: Annotated[str | None, typer.Option(help="Only this plan.")] = None,
    since: Annotated[str | None, typer.Option(metavar="TIME", help="From a date, a time or an age such as 2h.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Up to a date, a time or an age.")] = None,
    before: Annotated[
        int | None, typer.Option(metavar="POSITION", min=1, max=LAST_POSITION, help="Page back from here.")
    ] = None,
    newest: Newest = 50,
    as_json: JsonFlag = False,
) -> None:
    """Show who did what, and with what result."""
    wanted = activity_filter(newest + 1, action, actor, outcome, card, plan, since, until, before)
    with looking() as operator:
        rows = operator.queries.activity(wanted)
    more, rows = len(rows) > newest, rows[-newest:]

    def show() -> None:
        if not rows:
            say("No activity to show.")
        if more:
            say((f"There is more before this. To see it, add: --before {rows[0].position}", "dim"))
        show_activity(rows, hosts=operator.settings.is_shared)

    finish(as_json, {"activity": [activity_json(row) for row in rows], "more": more}, show)


def show_activity(rows: Sequence[ActivityRow], *, hosts: bool = False) -> None:
    for row in rows:
        what = f"  {row.action}{f' {row.card}' if row.card else ''}{f' on {row.host}' if hosts and row.host else ''} "
        say(
            (local_time(row.time), "dim"),
            f"  {row.actor}",
            (what, "bold"),
            styled(row.outcome),
            f"  {row.target}".rstrip(),
        )
        # After a decision, the message is the person's own words.
        message = (
            f'"{row.message}"' if row.message and row.outcome in ("endorsed", "approved", "rejected") else row.message
        )
        for detail in filter(None, (message, before_and_after(*figures_of(row)))):
            say((detail, "dim"), margin=BODY)


def trash(newest: Newest = 50, as_json: JsonFlag = False) -> None:
    """List what Sayso put in the Trash, and whether it is still there."""
    with looking() as operator:
        items, more = recently_trashed(operator.queries, newest)

    def show() -> None:
        if more:
            say((f"From the newest {newest} cards only. To see more, raise --limit.", "dim"))
        if not items:
            return say("Nothing that Sayso put in the Trash.")
        rows = [
            [
                local_time(item.card.changed_at),
                item.card.id,
                item.card.proposal.proposed_by,
                item.state.replace("in_trash", "in the Trash"),
                size(item.landed.size_bytes),
                item.landed.source,
            ]
            for item in items
        ]
        table(["time", "card", "proposed by", "now", "size", "path"], rows)
        if any(item.state == "in_trash" for item in items):
            say()
            say("To bring a card's items back: sayso undo CARD")
        return None

    finish(as_json, trash_json(items, more), show)


def events(
    after: Annotated[
        int, typer.Option(metavar="POSITION", min=0, max=LAST_POSITION, help="Start after this event.")
    ] = 0,
    follow: Annotated[bool, typer.Option("--follow", help="Keep going, and record expiries as they fall due.")] = False,
    envelope: Annotated[Literal["jsonl", "cloudevents"], typer.Option("--format", help="The envelope.")] = "jsonl",
    as_json: JsonFlag = False,
) -> None:
    """Print the event feed, one JSON object a line."""
    if as_json and follow:
        raise BadInput("bad_usage", "--json prints one object, so it cannot follow.", "Drop --json: each line is JSON.")
    with looking() as operator:
        line = partial(line_in, envelope, store=operator.bench.journal.store.id)
        if as_json:
            print_json({"events": [lossless.loads(line(each)) for each in feed.recorded(operator.queries, after)]})
        elif follow:
            with closing(feed.follow(operator.bench, after)) as records:
                for record in records:
                    print(line(record), flush=True)
        else:
            for record in feed.recorded(operator.queries, after):
                print(line(record))
