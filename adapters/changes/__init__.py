"""Change sets: exactly what a command, an edit or an undo will do to files.

A change set is a list of edits, each a path with its state before and after (`nodes`, `change_set`). Where `renames`
finds that contents only move, they are renamed and never copied (`net_change`). `preview` stores the other new contents
in `snapshots` and words the card. `probe` checks that every path is still in its before state, `effects` applies the
edits, and `undo` swaps their two sides. `file_view` shows the files as a plan's waiting change sets will leave them.
"""
