"""Read tools, preparers and probes. They look, and never change anything."""
