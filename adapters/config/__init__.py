"""What people write for Sayso: settings, plan files, times and URLs.

`documents` turns a file into data, whichever editor saved it, and bounds its size and depth. The other modules validate
that data, and name the cause of any error. No setting can loosen a promise.
"""
