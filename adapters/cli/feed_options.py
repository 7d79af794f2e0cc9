"""The options that filter the feed, which `events` and `webhook add` share."""

from typing import Annotated

import typer

TypesOption = Annotated[
    list[str] | None,
    typer.Option("--type", metavar="PATTERN", help="Only events of this type, such as 'card.*'. It can be repeated."),
]
ActorOption = Annotated[
    str | None,
    typer.Option("--actor", metavar="WHO", help="Only this actor's events: a name, or a kind such as agent."),
]
PlanOption = Annotated[str | None, typer.Option("--plan", metavar="PLAN", help="Only the events of this plan's cards.")]
