"""Looking at files."""
