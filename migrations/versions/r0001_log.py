"""The log, its attachments and its projections."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

# On SQLite, only a plain INTEGER key is the row id, which saves an index.
_POSITION = sa.BigInteger().with_variant(sa.Integer(), "sqlite")

# Ids are looked up by ranges, which must not depend on a locale.
_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_APPEND_ONLY = "SELECT RAISE(ABORT, 'events are append-only')"


def _texts(*names: str, nullable: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, _TEXT, nullable=nullable) for name in names]


def _numbers(*names: str) -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger(), nullable=False) for name in names]


def _position() -> sa.Column[int]:
    return sa.Column("position", _POSITION, primary_key=True, autoincrement=False)


def upgrade() -> None:
    op.create_table(
        "events",
        _position(),
        *_texts("type", "actor", "stream", "data", "hash"),
        *_numbers("version", "time", "sequence"),
    )
    op.create_index("events_by_stream", "events", ["stream", "sequence"], unique=True)
    op.create_table("attachments", sa.Column("digest", sa.Text(), primary_key=True), *_texts("body"))
    head = op.create_table(
        "log_head",
        sa.Column("store", sa.Text(), primary_key=True),
        *_numbers("position", "omitted_through"),
        *_texts("hash"),
    )
    op.bulk_insert(head, [{"store": secrets.token_hex(8), "position": 0, "omitted_through": 0, "hash": "0" * 64}])
    op.create_table("workers", sa.Column("host", sa.Text(), primary_key=True), *_numbers("seen_at"))
    _create_projections()
    if op.get_bind().dialect.name == "postgresql":
        _create_postgresql_triggers()
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"CREATE TRIGGER events_no_update BEFORE UPDATE ON events BEGIN {_APPEND_ONLY}; END")
        op.execute(f"CREATE TRIGGER events_no_delete BEFORE DELETE ON events BEGIN {_APPEND_ONLY}; END")
        # This trigger is needed too, because INSERT OR REPLACE deletes a row without firing the delete trigger.
        op.execute(
            "CREATE TRIGGER events_no_replace BEFORE INSERT ON events"
            " WHEN EXISTS (SELECT 1 FROM events WHERE position = NEW.position)"
            " OR EXISTS (SELECT 1 FROM events WHERE stream = NEW.stream AND sequence = NEW.sequence)"
            f" BEGIN {_APPEND_ONLY}; END"
        )


def _create_projections() -> None:
    op.create_table("plans", _position(), *_texts("id", "title", "proposed_by"), *_numbers("time"))
    op.create_table(
        "cards",
        _position(),
        *_texts("id", "plan", "action", "status", "target", "host"),
        *_texts("key", nullable=True),
        *_numbers("place"),
    )
    op.create_table(
        "tokens", _position(), *_texts("id", "boot"), *_numbers("issued_at", "expires_at", "expires_at_uptime")
    )
    op.create_table(
        "activity",
        _position(),
        *_numbers("time"),
        *_texts("actor", "action", "outcome", "target", "message"),
        *_texts("card", "plan", "code", "figures", "host", nullable=True),
    )
    op.create_table("conversations", _position(), *_texts("id"), *_numbers("time"))
    op.create_table("requests", _position(), *_texts("id", "kind", "plan", "host"), *_numbers("time"))
    op.create_table("matches", _position(), *_texts("id"))
    for table in ("plans", "cards", "tokens", "matches", "requests", "conversations"):
        op.create_index(f"{table}_by_id", table, ["id"], unique=True)
    for column in ("plan", "status"):
        op.create_index(f"cards_by_{column}", "cards", [column])
    keyed = sa.text("key IS NOT NULL")
    op.create_index("cards_by_key", "cards", ["key"], sqlite_where=keyed, postgresql_where=keyed)
    for column in ("card", "action"):
        op.create_index(f"activity_by_{column}", "activity", [column])


def _create_postgresql_triggers() -> None:
    for name, body in (
        ("refuse", "RAISE EXCEPTION 'events are append-only'"),
        ("announce", "PERFORM pg_notify('sayso', NEW.position::text); RETURN NULL"),
    ):
        op.execute(f"CREATE FUNCTION sayso_{name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$")
    op.execute("CREATE TRIGGER events_no_change BEFORE UPDATE OR DELETE ON events EXECUTE FUNCTION sayso_refuse()")
    op.execute("CREATE TRIGGER events_no_truncate BEFORE TRUNCATE ON events EXECUTE FUNCTION sayso_refuse()")
    op.execute("CREATE TRIGGER head_moved AFTER UPDATE ON log_head FOR EACH ROW EXECUTE FUNCTION sayso_announce()")
