"""The reads and actions, one folder for each subject.

A read looks and returns a result. An action has a preparer, which measures its target and returns a preview and the
work; a probe, which checks the target again; and an effect, in the folder's `effects.py`. Only an effect changes the
user's system. A preparer may write in Sayso's own state folder, and may rehearse a command in the sandbox.
`app/catalogue.py` lists every tool.
"""
