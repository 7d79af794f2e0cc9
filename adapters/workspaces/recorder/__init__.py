"""Recording what an agent and its model say to each other. All of it passes through the proxy, so no hook is needed.

`wire/` reads the four formats. For each request, `recorder` notes what is new in it, has `masking` put placeholders for
its secrets, and waits for the `budget`. `passing` hands the reply on as it comes, but holds back each tool call until
it is an event and a checkpoint has been taken. `prompts` tells the person's own words from what an agent adds to them.
"""
