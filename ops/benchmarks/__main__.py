"""Runs the benchmarks that are named, or all of them."""

import importlib
import os
import platform
import sqlite3
import sys

SUBJECTS = (
    "cycles",
    "scale",
    "questions",
    "reading",
    "growth",
    "commands",
    "large_change",
    "redaction",
    "server",
    "tasks",
    "workspaces",
    "installs",
    "small_start",
    "refs",
    "steps",
    "features",
    "first_byte",
    "postgres",
)

if unknown := [name for name in sys.argv[1:] if name not in SUBJECTS]:
    sys.exit(f"There is no benchmark named {unknown[0]}. Name any of: {', '.join(SUBJECTS)}")
print(f"{platform.platform()}, {os.cpu_count()} cores")
print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
for subject in sys.argv[1:] or SUBJECTS:
    module = importlib.import_module(f"{__package__}.{subject}")
    print(f"\n{module.__doc__}", flush=True)
    module.run()
