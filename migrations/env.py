"""Runs inside the transaction that the store hands over, so an upgrade happens whole or not at all."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
