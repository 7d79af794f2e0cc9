"""What only a person may do.

`review` approves, rejects, edits and refreshes cards. A card never changes, so an edit or a refresh prepares a new card
in the old one's place, through `replacing`. `folders` and `rules` change the host's policy. Each decision is checked by
the pure rules in `core.decisions` and recorded as an event, and so is each refusal. Nothing here runs a card.
"""
