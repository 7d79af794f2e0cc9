"""Sayso's rules: what may be proposed, approved and run, and the log that records it.

The engine does no SQL, HTTP or process work. All that it needs from outside comes through `ports`. A front end enters
at `api`, and each group imports only from those after it in this list: api, agent, decide, propose, run, audit, log,
ports, views, core.
"""
