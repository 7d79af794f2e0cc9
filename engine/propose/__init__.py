"""Reading and proposing: the one path that a person and an agent share.

`reads` runs a read and records its result. `proposals` turns requests into cards: `drafting` has each action prepare
its preview and its work, on top of the plan's earlier change sets from `stacking`. An agent comes in through `turns`,
and `grounding` refuses any target that it has not seen in a read. Nothing here changes the user's system.
"""
