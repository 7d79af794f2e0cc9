"""Snapshots: the contents that commands and edits replace, and those that they will write.

They are kept in a bare git repository in the state folder (`repository`), as one commit for each side of each card.
`saving` stores just the paths of a change set. `whole_folder` stores a whole folder, for a command whose changes are
not known beforehand. `retention` measures and deletes them.
"""
