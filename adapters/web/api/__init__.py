"""The HTTP API, with one module of routes for each subject. `inputs` holds what they share.

An agent can use only `proposing`, and an auditor only `auditing`, `feed` and `proofs`. A page makes every change
through these routes too.
"""
