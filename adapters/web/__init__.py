"""`sayso serve`: the HTTP API, the pages and the jobs behind them."""
