"""Sayso as an MCP server, and as a gate in front of another."""
