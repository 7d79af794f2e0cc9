"""Helpers for the tests. Only the clock is ever faked."""
