"""The tables as queries see them. The migrations own their types, keys and indexes."""

from sqlalchemy import TableClause, column, table

from ...engine.core.record import Record
from ...engine.ports.rows import ROW_KINDS, Row

# The newest migration. A release that adds an event type adds a migration too, so older ones refuse its logs.
REVISION = "0001"
KNOWN_REVISIONS = ("0001",)

events = table("events", *map(column, Record._fields))
attachments = table("attachments", column("digest"), column("body"))
log_head = table("log_head", column("store"), column("position"), column("hash"), column("omitted_through"))
workers = table("workers", column("host"), column("seen_at"))
PROJECTIONS: dict[type[Row], TableClause] = {
    kind: table(name, *map(column, kind._fields)) for name, kind in ROW_KINDS.items()
}
