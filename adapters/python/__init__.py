"""The Python API. Only the names that the `sayso` package exports are public.

`api.Sayso` wraps the person's facade and `proposer.Proposer` wraps the agent's. `decorators` turns a user's functions
into reads and actions, and `cards` holds the objects that a program gets back.
"""
