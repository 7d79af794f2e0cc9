"""The code that applies change sets.

`apply` works through the steps, `removals` moves items to and from the Trash, `entries` creates each file, link or
folder and sets its metadata, and `repositories` moves git's refs.
"""
