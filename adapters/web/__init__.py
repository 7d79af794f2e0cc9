"""`sayso serve`: the HTTP API, the pages and the jobs behind them.

Every request passes `admission`, and `callers` then hands its route the facade that the token's role allows. `api`
answers with the CLI's JSON, and `pages` renders the same views as HTML. `hub` follows the log once for all event
streams, and `chats` runs the server's own agent.
"""
