"""The pure heart of the engine: values and rules, with no clock, storage or effect.

`events` defines every event. `card` folds a card's events through one table of transitions, and `decisions` says which
event may come next. `path_policy`, `denylist`, `host_policy` and `grounding` say where Sayso may work, who must approve
and what an agent may name. `error_codes` lists every way in which a request can go wrong.
"""
