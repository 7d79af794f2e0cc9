"""The Python API. The names that `sayso` exports from here are public; nothing else is."""
