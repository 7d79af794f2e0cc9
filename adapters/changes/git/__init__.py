"""Git repositories as refs, objects and an index, and not as files.

`crossing` takes the files that a program changed in a git folder, and sorts them by what `layout` says they are. Hooks,
`settings` and anything unknown are withheld. From the rest, `measuring` makes a `change`: the refs that move, the index
entries that differ, and `packs` of the new objects. `landing` fits that change to the repository as `checking` finds it
now, after `replay` has taken the left-out paths out of its commits. `describing` has git check the result, and finds
the commits for the card. `writing` carries a change out, on the real repository or, for `layers`, on a copy.

All of that goes through git's own plumbing, so every format of refs and of the index works. Until a card runs, git is
run only in a `scratch` repository. That borrows the real objects, and never sees a hook, a filter or a setting that an
agent could have written.
"""
