"""An error's next step as a page gives it: whole sentences, with a link where a page can take it, and no command."""

import re
from typing import NamedTuple

from ...engine.core.arguments import tool_name
from ...engine.core.ids import is_plan
from ...engine.core.next_step import NextStep

# For each operation, this has what a person does in the pages, and where.
_ON_A_PAGE = {
    **dict.fromkeys(("allow", "expose"), ("add it to the allowed folders or the exposed files", "/system")),
    **dict.fromkeys(("queue", "plans", "review"), ("open the queue", "/")),
    **dict.fromkeys(("schedule list", "schedule remove"), ("go to the schedules", "/")),
    **dict.fromkeys(("chat", "conversations"), ("open the chat", "/chat")),
    **dict.fromkeys(
        ("activity", "audit verify", "audit export", "webhook list", "webhook resume"), ("open Activity", "/activity")
    ),
    **{
        f"workspace {each}": ("open the workspaces", "/workspaces")
        for each in ("list", "diff", "log", "sync", "propose", "discard")
    },
    "trash": ("look in the Trash", "/activity#trash"),
    "plan": ("propose a change", "/new/command"),
    "read list-folder": ("look at the folder", "/system#storage"),
    "read list-processes": ("look at the processes", "/system#processes"),
    "read port-owner": ("look at the ports", "/system#ports"),
}
_ON_A_CARD = {
    **dict.fromkeys(("show", "combine"), "open"),
    **{verb: verb for verb in ("review", "approve", "reject", "resolve", "refresh", "run", "undo", "edit")},
    "diff": "see the changes of",
}
_ELSEWHERE = {
    "audit accept": "have whoever runs Sayso accept the restored log",
    "audit replay": "have whoever runs Sayso repair its lists",
    "doctor": "have whoever runs Sayso check it",
    "policy trust": "have whoever runs that host pin the key",
    "token create": "ask whoever runs Sayso for a token",
    "token link": "ask whoever runs Sayso for a sign-in link",
    "wrap": "start the agent again in a terminal",
}
_IN_A_TERMINAL = "do that in a terminal, as the pages cannot"
_LEADS_ON = re.compile(r"(?i)\b(?:then|first|and)$")
# Advice that ends like this is completed by a command, and is no use without one.
_NEEDS_A_COMMAND = re.compile(r"(?i)^see(?: them)?$|\b(?:run|use|with|by|from|after)$|\brun this on\b")
_NAMES_A_COMMAND = re.compile(r"(?:^|[\s`])(?:--[a-z]|sayso [a-z])")


class PageStep(NamedTuple):
    words: str
    link: str = ""  # These words follow, as a link to the page and then a full stop.
    page: str | None = None


def step_on_a_page(step: NextStep) -> PageStep:
    *earlier, last = re.split(r"(?<=[.?])\s+", step.advice)
    if not step.operation:
        return PageStep(" ".join(each for each in (*earlier, last) if not _NAMES_A_COMMAND.search(each)))
    deed, page = _deed(step.operation, step.arguments)
    if not last or _NEEDS_A_COMMAND.search(last) or _NAMES_A_COMMAND.search(last):
        opening, deed = "", deed[0].upper() + deed[1:]
    elif _LEADS_ON.search(last) and not last.endswith("card first"):
        opening = last
    else:
        opening = f"{last}," if last.startswith(("To ", "For ", "If ")) else f"{last}:"
    words = " ".join(each for each in (*earlier, opening) if each and not _NAMES_A_COMMAND.search(each))
    return PageStep(words, deed, page) if page else PageStep(f"{words} {deed}.".strip())


def _deed(operation: str, arguments: tuple[str, ...]) -> tuple[str, str | None]:
    if operation.startswith("plan "):
        return "propose that", f"/new/{tool_name(operation.split()[1])}"
    if operation == "allow" and "--host" in arguments:
        return "choose the allowed hosts", "/workspaces"
    if operation in _ON_A_CARD and arguments and (target := arguments[0]).isalnum():
        if is_plan(target):
            return f"{_ON_A_CARD[operation]} the plan", f"/plans/{target}"
        return f"{_ON_A_CARD[operation]} card {target}", f"/cards/{target}{'/diff' * (operation == 'diff')}"
    return _ON_A_PAGE.get(operation) or (_ELSEWHERE.get(operation, _IN_A_TERMINAL), None)
