"""Pure values and decisions: no clock, no storage, no effects."""
