"""The code that applies change sets.

`apply` works through the edits, and `entries` creates each file, link or folder.
"""
