"""Change sets: what a command, an edit or an undo will do to files, path by path."""
