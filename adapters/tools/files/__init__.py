"""The reads of files and folders, and the actions `trash`, `move` and `rename`.

A read opens a file through `opening` and walks a folder through `walking`, which apply the allowed folders and the
denylist. Two apply the denylist themselves: `storage` has a faster walk, and `startup` opens files in fixed places.
Trashing, moving and restoring are all one kind of work, a list of `steps`. `planning` checks and measures them, `probe`
checks them again, `effects` carries them out and `undo` reverses them.
"""
