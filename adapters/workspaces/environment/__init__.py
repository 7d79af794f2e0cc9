"""What a wrapped program is given.

`arrangement` works that out from the program's profile and from the person's flags and variables. `logins` shares an
agent's sign-in between its private homes.
"""
