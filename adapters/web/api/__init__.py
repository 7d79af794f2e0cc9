"""The HTTP API. Every change that a page makes comes through here too."""
