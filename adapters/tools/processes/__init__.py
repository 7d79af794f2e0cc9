"""The reads of processes, and the actions `terminate`, `kill` and `set_priority`.

A PID can be reused, so `pinning` ties each card to one process by its start time and its program, and refuses the
processes that Sayso must leave alone. `effects` checks that pin once more as it acts.
"""
