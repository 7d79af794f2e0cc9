"""Git repositories as refs, objects and an index, and not as files.

When a rehearsal changes a repository, `layout` tells git's bookkeeping from the ordinary files around it, such as hooks
and settings. `measuring` turns the bookkeeping into a `change`: the refs that move, the index entries that differ, and
a pack of the new objects. `describing` finds the commits, and what they hold that the files' diff does not show.
`checking` compares a change with the repository as it is now, and `ignoring` asks git which paths it ignores.

Except to list settings, git runs in a `scratch` repository with settings of Sayso's own. It borrows the real
objects, but it never sees a hook, a filter or a setting that an agent could have written.
"""
