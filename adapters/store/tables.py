"""The tables as queries see them. The migrations own their types, keys and indexes."""

from sqlalchemy import TableClause, column, table

from ...engine.core.record import Record
from ...engine.ports.rows import ROW_KINDS, Row

# A release that adds a type or a field of event adds a migration too, so that older releases refuse its stores.
KNOWN_REVISIONS = ("0001", "0002", "0003", "0004", "0005")
REVISION = KNOWN_REVISIONS[-1]

events = table("events", *map(column, Record._fields))
attachments = table("attachments", column("digest"), column("body"))
log_head = table("log_head", column("store"), column("position"), column("hash"), column("omitted_through"))
workers = table("workers", column("host"), column("seen_at"))
PROJECTIONS: dict[type[Row], TableClause] = {
    kind: table(name, *map(column, kind._fields)) for name, kind in ROW_KINDS.items()
}
