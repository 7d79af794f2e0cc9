"""Running a shell command: the walls around it, its environment and its limits."""
