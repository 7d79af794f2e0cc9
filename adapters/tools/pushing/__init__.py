"""`push`: sending one branch to a remote, with the person's own git."""
