"""A workspace's files: a private copy of a folder, and the base that both sides' changes are measured from.

The `base` holds two stamps for each path, of the person's file and of its copy, so `walking` finds either side's
changes without reading a file. `contents` recovers what a changed file held at the base, from the person's own file,
from git or from a copy that was kept. `survey` sorts the copy's differences into work and what is left out, and
`offering` merges that work with the person's folder for a card. `syncing` goes the other way, and `filling` does its
copying. A first copy is a sync from an empty base.

A program has had its way with the copy. Nothing here follows a link in it or runs git on it, and nothing writes to
it while a program is running.
"""
