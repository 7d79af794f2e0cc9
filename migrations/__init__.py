"""Alembic migrations. None of them may rewrite a stored event, or leave the append-only triggers off."""
