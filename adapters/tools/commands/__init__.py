"""Judging and rehearsing shell commands."""
