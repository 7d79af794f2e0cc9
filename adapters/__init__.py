"""Everything that touches the outside world.

`cli`, `web`, `mcp` and `python` are the front ends, and call only the engine's facades. `app` wires those facades to
the groups below it, which implement the engine's ports. Each group imports only from those after it in this list: cli,
the other front ends, app, feed, reports and models, tools, sandbox, changes, store, config, system.
"""
