"""`sayso wrap`: a program that works in a private copy of a folder.

`copy` keeps that copy and finds the work in it. `environment` works out what the program is given, `proxy` is its only
way out, and `terminal` relays its streams. `wrapped_run` joins those to the sandbox for as long as the program runs,
and then asks for its card.
"""
