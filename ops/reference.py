"""Rewrites the generated parts of the docs. With --check, it only says whether they are out of date."""

import re
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path


def tools() -> Iterator[str]:
    settings = import_module("sayso.adapters.config.settings").Settings(home="")
    catalogue = import_module("sayso.adapters.app.catalogue").build_catalogue(settings)
    groups = {"Reads": catalogue.reads, "Actions": catalogue.actions, "Actions that no agent has": catalogue.for_people}
    for heading, group in groups.items():
        yield f"\n## {heading}"
        for tool in group.values():
            yield f"\n### `{tool.name}`\n\n{tool.summary}\n\n| Argument | Default | Meaning |\n|---|---|---|"
            for name, field in tool.arguments.model_fields.items():
                default = "required" if field.is_required() else str(field.default).lower()
                yield f"| `{name}` | {default} | {field.description} |"


def transitions() -> Iterator[str]:
    yield "```mermaid\nstateDiagram-v2\n    [*] --> pending"
    for (status, event), following in import_module("sayso.engine.core.transitions").TRANSITIONS.items():
        yield from (f"    {status} --> {each}: {event.type}" for each in following if each != status)
    yield "```"


def errors() -> Iterator[str]:
    yield "| Exit status | HTTP status | Retry | Meaning | Codes |\n|---|---|---|---|---|"
    for row in import_module("sayso.engine.core.error_codes").TABLE:
        statuses = (
            f"{row.kind.exit_status} | {row.http_status or row.kind.http_status} | {'yes' if row.retry else 'no'}"
        )
        yield f"| {statuses} | {row.meaning} | {', '.join(f'`{code}`' for code in row.codes.split())} |"


def generate(match: re.Match[str]) -> str:
    lines = {"tools": tools, "transitions": transitions, "errors": errors}[match[1]]()
    return "\n".join([f"<!-- generated: {match[1]} -->", *lines, "<!-- end -->"])


for page in sorted((Path(__file__).parents[1] / "docs").rglob("*.md")):
    written = page.read_text(encoding="utf-8")
    wanted = re.sub(r"(?s)<!-- generated: (\w+) -->.*?<!-- end -->", generate, written)
    if wanted != written:
        if "--check" in sys.argv:
            sys.exit(f"{page.name} is out of date. Run ops/reference.py without --check.")
        page.write_text(wanted, encoding="utf-8")
