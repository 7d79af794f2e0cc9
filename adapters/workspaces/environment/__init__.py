"""What a wrapped program is given.

`options` has what the person asked for, and `arrangement` works out the rest from the program's profile. `models` picks
the route that the agent itself would take, judging by `facts`. `set_up` reads the person's own settings for the agent,
and `home` puts those in the workspace's home. `logins` shares a sign-in between workspaces, `network` tells each tool
of the proxy, and `left_outside` finds what the program changed beside the folder.
"""
