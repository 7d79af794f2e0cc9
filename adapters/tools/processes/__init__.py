"""Looking at processes."""
