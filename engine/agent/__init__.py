"""Sayso's own agent loop.

A turn starts with a short plan. The model then replies with tool calls, each call is answered, and that repeats until
the model sums up or a bound is reached. Every step is an event, and the model's history is rebuilt from those events
before each reply. The loop holds only an `AgentHandle`, so it can read and propose but never approve or run.
"""
