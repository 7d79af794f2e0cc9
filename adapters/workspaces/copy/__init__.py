"""A workspace's files: a private copy of a folder, and the base that both sides' changes are measured from.

The `base` holds two stamps for each path, of the person's file and of its copy, so `stamps` finds either side's changes
without reading a file. `trees` shows the base and the copy as files. `work` turns the copy's differences into changes,
of which `card` makes a card. `sync` goes the other way, with `filler` doing its copying and `conflicts` keeping track
of what it could not merge. A first copy is a sync from an empty base.

A program has had its way with the copy. Nothing here follows a link in it or runs git on it, and nothing writes to
it while a program is running.
"""
