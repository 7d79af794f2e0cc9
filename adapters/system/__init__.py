"""This machine, and everything that differs by operating system.

No other package tests which OS it is on. Each module here covers one subject, such as locks, the clock, volumes or the
Trash, and offers the same functions everywhere. Those that change a user's files are apart, in `effects`.
"""
