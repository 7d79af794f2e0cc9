"""A workspace's only way out, and the only way in.

The sandbox has no network. Its first process listens on loopback ports inside and hands those sockets out, and
`serving` answers on them with a thread for each connection. `outward` is the proxy proper, and the `--port` relay. Both
reach only what `dialling` has checked. Both go through the person's own proxy, in `upstream`, if there is one.
`model` puts the real key into requests for the model, `tokens` a token into reads of a private host, and `publishing`
lets the person's browser in. All the HTTP among them is parsed and written by h11, in `exchange`.
"""
