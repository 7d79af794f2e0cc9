"""The typed results that the facades return.

A view is plain data, with no access to the store. The CLI and the pages render views, and the CLI's JSON, the
HTTP API's answers, its OpenAPI schemas and the Python API's objects are all made from them. So a field that is
added to a view reaches every front end. JSON keys are public: they may be added, but never renamed or dropped.
"""
