"""The web app's pages, rendered on the server from the engine's views.

`routes` gathers what each page shows, and `rendering` escapes it into the templates. Loading a page never decides or
runs a card: its buttons call the HTTP API. The System page does run reads, which are logged, and `signing_in` makes and
revokes browser tokens.
"""
