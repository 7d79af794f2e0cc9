"""A wrapped program's terminal.

`relayed_streams` stands between the program and the person's own streams, and `reset` puts the person's terminal back
in order before a card is shown on it. While the program runs, `screen` keeps a notice in view, and lends the whole
screen to Sayso when `screen_key` finds its key. `drawing` has what it takes to give that back.
"""
