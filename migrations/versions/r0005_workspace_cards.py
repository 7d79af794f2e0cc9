"""The workspace that a card belongs to. The store fills the column in from its events."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("cards", sa.Column("workspace", sa.Text()))
