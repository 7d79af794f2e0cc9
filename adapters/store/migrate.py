"""Bringing a database's schema up to date."""

import os.path

from sqlalchemy import Connection

from ... import migrations


def upgrade(connection: Connection) -> None:
    # Imported here: Alembic is slow to load, and is needed once per release.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", os.path.dirname(migrations.__file__).replace("%", "%%"))
    command.upgrade(config, "head")
