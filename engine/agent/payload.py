"""Making a read's result small enough for a model. Whatever is left out is said to be."""

import json
import sys
from collections.abc import Iterable, Iterator
from typing import Any, cast

from ..core import lossless
from ..core.card import Card
from ..core.card_contents import Finding, Passage
from ..core.values import JsonObject
from ..ports.tools import Reading
from .transcript import Answer


def within_budget(tool: str, arguments: JsonObject, budget: int) -> JsonObject:
    """Ask for no more of a file than can be passed on, so that the offset to go on from is the right one."""
    asked, most = arguments.get("length", budget), budget * 2 // 3
    if tool == "read_file" and isinstance(asked, int) and asked > most:
        return arguments | {"length": most}
    return arguments


def answer_for(tool: str, reading: Reading, budget: int) -> Answer:
    text = payload(reading.result, budget)
    is_whole = text == payload(reading.result, sys.maxsize, sys.maxsize)
    excerpt = reading.summary if is_whole else f"{reading.summary} (the model was shown only part)"
    return Answer(payload=text, excerpt=excerpt, findings=(*reading.findings, *_gaps(tool, reading)))


def answer_for_card(card: Card, budget: int) -> Answer:
    preview = card.preview
    line = f"Proposed as card {card.id}, not run: {preview.title}, {preview.target}."
    text = f"{line} The person will decide it."
    if preview.stacks:
        text += f" Your later commands, edits and file reads already see its changes: {preview.impact}."
    return Answer(payload=text + printed(preview.passages, budget // 2), excerpt=line)


def printed(passages: Iterable[Passage], most: int) -> str:
    return "".join(f" Output: {_dumps(shortened(each.text, most))}" for each in passages if each.kind == "output")


def shortened(output: str, most: int) -> str:
    """Mostly the end, where a build or a test run says how it went."""
    if len(output) <= most:
        return output
    return f"{output[: most // 4]}… ({len(output) - most} characters not shown) …{output[-(most - most // 4) :]}"


def _gaps(tool: str, reading: Reading) -> Iterator[Finding]:
    """An incomplete look must not pass for a clean one."""
    result = cast("dict[str, Any]", reading.result)
    if total := result.get("skipped_total"):
        named = [f"{each['path']} ({each['why']})" for each in result["skipped"]]
        rest = f" and {total - len(named):,} more" if total > len(named) else ""
        yield Finding(severity="info", kind="not_checked", subject=tool, evidence=", ".join(named) + rest)
    if reading.findings and (omitted := result.get("omitted")):
        evidence = f"{omitted:,} more; to see them: sayso read {tool} with --limit"
        yield Finding(severity="info", kind="not_listed", subject=tool, evidence=evidence)


def payload(result: JsonObject, budget: int, items: int = 256) -> str:
    characters = budget
    while len(text := _dumps(_shrink(result, items, characters))) > budget and (items > 1 or characters > 80):
        items, characters = max(1, items * 2 // 3), max(80, characters * 4 // 5)
    return text


def _dumps(value: object) -> str:
    return lossless.escape(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _shrink(value: Any, items: int, characters: int, name: str = "") -> Any:
    if isinstance(value, dict):
        fields = cast("dict[str, Any]", value)
        return {
            key: _shrink(item, items, characters, key)
            for key, item in fields.items()
            if item is not None and not (key == "name" and "path" in fields)
        }
    if isinstance(value, list):
        every = cast("list[Any]", value)
        rest = [f"({len(every) - items} more not shown)"] if len(every) > items else []
        return [_shrink(item, items, characters, name) for item in every[:items]] + rest
    if isinstance(value, str) and name.endswith("_at"):
        return value[:10]
    if isinstance(value, str) and name == "output":
        return shortened(value, characters)
    # Never a path: half of one names something else.
    if isinstance(value, str) and name in ("text", "command", "evidence"):
        most = min(characters, 200) if name == "command" else characters
        return value if len(value) <= most else f"{value[:most]}… ({len(value) - most} more characters not shown)"
    return value
