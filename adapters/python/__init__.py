"""The Python API. Only the names that the `sayso` package exports are public.

`api.Sayso` wraps the person's facade, with its methods in `deciding`, `feed`, `proofs`, `reports`, `schedules` and
`workspaces`. `proposer` wraps the agent's facade, and `service` a service's. `decorators` turns a user's functions into
reads and actions, and `cards` holds the objects that a program gets back. Every call that reaches the store goes
through `errors`. `testing` is a plugin for pytest.
"""
