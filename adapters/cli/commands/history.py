"""`activity` and `trash`."""

from typing import Annotated

import typer

from ....engine.core.wording import before_and_after, size
from ....engine.views.files import TrashedItem
from ....engine.views.history import OUTCOMES, ActivityEntry
from ...config.filters import activity_filter
from ..card_view import BODY, styled
from ..common import Before, JsonFlag, Newest, Since, Until, inspecting, observing
from ..output import finish, local_time, say, table, warn


def activity(
    action: Annotated[str | None, typer.Option(help="Only this action or read.")] = None,
    actor: Annotated[str | None, typer.Option(help="Only this actor, or this kind: user, agent, system.")] = None,
    outcome: Annotated[str | None, typer.Option(help=f"One of: {', '.join(OUTCOMES)}.")] = None,
    card: Annotated[str | None, typer.Option(help="Only this card.")] = None,
    plan: Annotated[str | None, typer.Option(help="Only this plan.")] = None,
    path: Annotated[
        str | None,
        typer.Option(
            "--path", metavar="PATH", help="Only cards that touch this or anything under it, through renames."
        ),
    ] = None,
    proposed_by: Annotated[
        str | None, typer.Option(metavar="WHO", help="Only their cards, with what edits and refreshes made of them.")
    ] = None,
    reads_for: Annotated[str | None, typer.Option(metavar="CARD", help="Only the reads that led to this card.")] = None,
    since: Since = None,
    until: Until = None,
    before: Before = None,
    newest: Newest = 50,
    as_json: JsonFlag = False,
) -> None:
    wanted = activity_filter(
        newest,
        action=action,
        actor=actor,
        outcome=outcome,
        card=card,
        plan=plan,
        path=path,
        proposed_by=proposed_by,
        reads_for=reads_for,
        since=since,
        until=until,
        before=before,
    )
    # Only the tools can say whether an action that the log lacks is a valid one.
    with inspecting() if action else observing() as observer:
        found = observer.activity(wanted)
    warn(found.warnings)

    def show() -> None:
        if not found.activity:
            say("No activity to show.")
        if found.more:
            say((f"There is more before this. To see it, add: --before {found.next_before}", "dim"))
        for entry in found.activity:
            _show_entry(entry, with_host=observer.is_shared)

    finish(as_json, found, show)


def _show_entry(entry: ActivityEntry, *, with_host: bool) -> None:
    card, host = f" {entry.card}" if entry.card else "", f" on {entry.host}" if with_host and entry.host else ""
    who_and_what = (local_time(entry.time), "dim"), f"  {entry.actor}", (f"  {entry.action}{card}{host} ", "bold")
    say(*who_and_what, styled(entry.outcome), f"  {entry.target}".rstrip())
    message = f'"{entry.message}"' if entry.message and entry.quotes_a_person else entry.message
    for detail in filter(None, (message, before_and_after(entry.before, entry.after), entry.people)):
        say((detail, "dim"), margin=BODY)


def trash(newest: Newest = 50, as_json: JsonFlag = False) -> None:
    with inspecting() as operator:
        found = operator.trash(newest)

    def show() -> None:
        if found.more:
            say((f"From the newest {newest} cards only. To see more, raise --limit.", "dim"))
        if not found.items:
            return say("Nothing that Sayso put in the Trash.")
        rows = [
            [local_time(item.time), item.card, item.proposed_by, _where(item), size(item.size_bytes), item.path]
            for item in found.items
        ]
        table(["time", "card", "proposed by", "now", "size", "path"], rows)
        if any(item.state == "in_trash" for item in found.items):
            say()
            say("To bring a card's items back: sayso undo CARD")
        return None

    finish(as_json, found, show)


def _where(item: TrashedItem) -> str:
    if item.state == "in_trash" and item.kept_days is not None:
        return f"kept for {item.kept_days:g} days"
    return "in the Trash" if item.state == "in_trash" else item.state
