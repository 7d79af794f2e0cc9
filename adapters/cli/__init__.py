"""The command line.

`main` turns every way of ending into a message and an exit status, and `app` loads only the command that was asked for.
A command opens a facade through `common`, and prints the view that it gets back: as JSON, or for people through the
`*_view` modules. All text passes through `output`, which makes it harmless to a terminal.
"""
