"""The shadow git repository, which keeps what commands and edits replace."""
