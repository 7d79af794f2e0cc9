"""The database's schema, as Alembic migrations.

The store applies them when it is opened. None may rewrite a stored event, or leave the append-only triggers off.
"""
