"""Proving, replaying and repairing the log."""
