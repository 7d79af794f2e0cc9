"""The two cards of a workspace, and its files as the engine asks for them.

`applying` prepares the card of a workspace's net change, which is an ordinary change set from then on. `hosts` prepares
the card for a host. `local_copies` joins `adapters/workspaces/copy/` to the engine's port.
"""
