"""Questioning, checking and maintaining the log.

`activity`, `path_history` and `past_state` answer an auditor's questions from the indexes, and `trashed` finds what
cards have put in the Trash. `verify` follows the hash chain from the first event. `replay` rebuilds the projections
from the events and compares them with the stored ones, and `export` hands a verified log to a writer. `erase`,
`old_reads` and `retention` remove attachments and snapshots, and record that they did. `recovery` repairs, imports or
accepts a restored store. Nothing here can run a card.
"""
