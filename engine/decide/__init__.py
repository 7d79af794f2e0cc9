"""What only a person may do.

`review` approves, rejects, edits, refreshes and resolves cards. A card never changes, so an edit or a refresh prepares
a new card in the old one's place, through `replacing`, and `needing` deals with the cards that need the old one.
`late_approval` is a refresh and an approval in one step. `folders` and `rules` change the host's policy. Each decision
is checked by the pure rules in `core.decisions` and recorded as an event, and so is each refusal. `combining` makes one
card of a plan's change sets, and `undoing` takes back a whole plan.

`workspace_cards` makes and withdraws a workspace's cards, and `host_gate` holds a connection until its host is allowed.
The only card that is run from here is a host's, which the gate hands to the executor once a person has approved it.
"""
