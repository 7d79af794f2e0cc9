"""What the engine needs from outside, as interfaces that the adapters implement.

`store` and `rows` are the database, `host` is the clock and the locks, `tools` is the reads and actions, `files` is the
Trash and the snapshots, `copies` is the workspaces' files, and `model` and `watcher` are the two ends of the agent's
loop. Tests inject their faults here.
"""
