"""The reads of sockets, and the firewall's actions.

`sockets` says what holds a port. `rules` prepares and checks a change to Sayso's own nftables table, and `effects`
applies it.
"""
