"""The log on SQLAlchemy Core."""
