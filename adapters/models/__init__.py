"""The providers behind the engine's `Model` port.

`choice` picks one from a name such as `openai:gpt-5`, and imports its library only then. Each provider turns a prompt
into its own wire format, and its errors into the common ones in `failures`. None retries, because the agent's loop does
that.
"""
