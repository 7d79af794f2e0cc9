"""Pages, rendered on the server. They only look."""
