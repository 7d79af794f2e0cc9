"""An agent's turn as a report.

`outline` decides what a report says, as a list of lines. `pages` sets those lines as Markdown or HTML, and the CLI
prints them as text.
"""
