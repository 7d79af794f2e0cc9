"""Another MCP server's tools, as reads and actions of Sayso's.

`connection` runs that server as a child process. `forwarding` makes a card of a call and checks that the tool has not
changed, and `effects` sends the call once it is approved.
"""
