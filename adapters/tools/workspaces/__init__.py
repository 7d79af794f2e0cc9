"""The two cards of a workspace.

`applying` prepares the card of a workspace's net change, which is an ordinary change set from then on. `hosts` prepares
the card for a host.
"""
