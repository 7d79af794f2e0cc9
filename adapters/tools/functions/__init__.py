"""Reads and actions that are a user's own Python functions.

`defining` derives a tool from a function's signature, and `modules` finds such functions in the modules that the
settings name. `preparing` makes the card for a call and checks its fingerprint, and `effects` makes the call.
`binding` ties an action to its code, and to its service if it has one.
"""
