"""`sayso eval`: measuring how faithfully a model calls tools.

`tasks` lists small requests with the call that each should lead to. `scoring` sends them through the real agent loop in
a scratch folder, and marks the calls.
"""
