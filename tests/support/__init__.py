"""Helpers for the tests: scratch worlds, real servers and child processes, and stand-ins for models and clocks."""
