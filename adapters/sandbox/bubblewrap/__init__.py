"""The sandbox on Linux.

`sandbox` starts bubblewrap with the namespaces and the few read-only folders from `mounts`. For a rehearsal, the
allowed folder is covered by an `overlay`, so that the command's writes land in a scratch folder. `collecting` reads
them from there as edits. `support` finds out whether any of this works on this system.
"""
