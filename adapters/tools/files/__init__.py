"""The reads of files and folders, and the actions `trash` and `move`.

A read opens a file only through `opening` and walks a folder only through `walking`, which apply the allowed folders
and the denylist. Trashing, moving and restoring are all one kind of work, a list of `steps`. `planning` checks and
measures them, `probe` checks them again, `effects` carries them out and `undo` reverses them.
"""
