"""The log as other programs receive it.

`lines` gives each event as one line of JSON. `webhooks` pushes those lines to receivers, and `notifications` tells
people that a plan is waiting. `exporting` writes a verified log as JSONL (`export_file`, which also reads one back), or
as CSV or HTML (`audit_reports`).
"""
