"""Moving a user's files, to another place or to the Trash, without ever overwriting one.

Only effects may import this.
"""
