"""Where Sayso is put together.

`wiring` joins the engine to a store, a host and the tools in `catalogue`, and returns a facade. `journal` opens the log
alone, for commands that need no tool. The rest is what several front ends share above the engine: background jobs, the
worker's loop, access tokens, export files, `doctor` and the eval.
"""
