"""The workspace that a card belongs to, and the reads that cards cite. The store fills both in from its events."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("cards", sa.Column("workspace", sa.Text()))
    op.create_table(
        "cited",
        sa.Column("position", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
    )
