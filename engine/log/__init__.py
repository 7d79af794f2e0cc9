"""The event log, and the state that is read from it.

`journal` is the only way to write: it redacts an event, chains its hash, stores it and updates the projections, all in
one transaction. `view` is the way to read: it checks each event's hash and folds a stream into a card or a policy. A
command does both through one `unit_of_work`. The projections only help to find cards; what a card says always comes
from its events.
"""
