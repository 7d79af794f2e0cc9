"""What is new in a request, and which of it the person said."""

import re
from collections.abc import Collection
from hashlib import sha256
from typing import NamedTuple

from .wire.terms import Format, Json, Result

# Agents put their own context in markup of its own, in front of the prompt or in a message beside it.
_CONTEXT = re.compile(r"(?s)\s*<([a-z]+[_-][\w-]+)[^<>]{0,200}>.*?</\1>\s*")
_COMMAND = re.compile(r"(?s)<command-(?:name|args)>(.*?)</command-")
_INSTRUCTIONS = "# AGENTS.md instructions"


class News(NamedTuple):
    thread: str  # This tells one agent's conversation from its subagents', by how it began.
    place: tuple[int, str]  # This is the index of the last message that says anything, and a digest of that.
    words: str
    results: list[Result]
    has_tools: bool
    is_housekeeping: bool


class Habits(NamedTuple):
    """What an agent's profile says of the requests that it makes by itself."""

    own_prompts: tuple[str, ...] = ()
    housekeeping: tuple[str, ...] = ()
    has_tools: bool = False


def news_in(wire: Format, request: Json, habits: Habits) -> News:
    """What follows the model's last message."""
    messages = wire.messages(request)
    start = next((at + 1 for at in reversed(range(len(messages))) if wire.is_the_models(messages[at])), 0)
    tail = {at: items for at in range(start, len(messages)) if (items := [*wire.items(messages[at])])}
    said = [words for items in tail.values() if (words := _words(items, habits.own_prompts))]
    results = [each for items in tail.values() for each in items if isinstance(each, Result)]
    opening = (_words([*wire.items(each)], ()) for each in messages if not wire.is_the_models(each))
    place = (last := max(tail), digest_of(wire, messages[last])) if tail else (-1, "")
    words = said[-1] if said else ""
    thread = next(filter(None, opening), "")
    is_housekeeping = any(line.startswith(habits.housekeeping) for line in (thread, *words.split("\n")))
    return News(thread, place, words, results, wire.has_tools(request), is_housekeeping)


def digest_of(wire: Format, message: Json) -> str:
    """Agents move their cache marks about, and shorten old results, so neither counts."""
    items = [(each.call or each.name) if isinstance(each, Result) else each for each in wire.items(message)]
    return sha256(ascii(items[:1]).encode()).hexdigest()[:16]


def _words(items: list[str | Result], own_prompts: Collection[str]) -> str:
    found: list[str] = []
    for text in (each for each in items if isinstance(each, str)):
        # Claude Code tells the model of commands that it has answered itself, such as /model.
        if "<local-command-stdout>" in text:
            found.clear()
            continue
        command, at = " ".join(_COMMAND.findall(text[:10_000])), 0
        while context := _CONTEXT.match(text, at):
            at = context.end()
        if (text := text[at:].strip() or command.strip()) and not text.startswith((_INSTRUCTIONS, *own_prompts)):
            found.append(text)
    return "\n".join(found)
