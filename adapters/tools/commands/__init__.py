"""The action `command`, and the read `check_command`.

`script`, `words` and `wrappers` parse a command's text into simple commands, and `verdict` holds each against the
`rules`. `actions` then rehearses the command in the sandbox, and makes a card of its change set. If it cannot be
rehearsed, `unrehearsed` makes a card of its text, and `effects` runs that between two snapshots.
"""
