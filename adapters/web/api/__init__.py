"""The HTTP API, one module for each role: `proposing` for agents, `deciding` for reviewers and `auditing` for auditors.

A page makes every change through these routes too.
"""
