"""The only code that changes a user's system. Only the executor calls it."""
