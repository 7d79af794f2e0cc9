"""A wrapped program's terminal.

`relayed_streams` stands between the program and the person's own streams, and `reset` puts the person's terminal back
in order before a card is shown on it.
"""
