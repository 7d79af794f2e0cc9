"""One card for a whole task: the net change of a plan's stacked change sets.

`actions` folds the steps' stored changes, so no command runs again, and merges the result with the disk as it is now.
`preview` words the card, with a line for each step and what each command printed.
"""
