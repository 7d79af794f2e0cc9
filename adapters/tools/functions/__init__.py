"""Reads and actions that are a user's own functions."""
