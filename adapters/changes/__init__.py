"""Change sets: exactly what a command, an edit, a workspace or an undo will do to files.

Each of those is a `source` of edits, and an edit is a path with its state before and after (`nodes`). `change_card` is
the one way from there to a card. It has `net_result` work out what crosses: `selection` leaves paths out,
`hidden_files` and `git` see that the rest is sound, and `merging` adds what the person has changed meanwhile.
`databases` and `rebuildable` folders cross whole or not at all. `storage` then keeps the contents in `snapshots`, and
`preview` describes the `change_set`.

`probe` checks that every path is still in its before state, `effects` applies the edits, and `undo` swaps their two
sides. `file_view` shows the files as a plan's waiting change sets will leave them.
"""
