"""The code that applies change sets.

`apply` works through the steps, `removals` moves items to and from the Trash, `entries` creates each file, link or
folder and sets its metadata, `repositories` moves git's refs, and `recovery` clears up after a card that stopped
half-way. `salvage` sends to the Trash what a pruned snapshot had the only copy of.
"""
