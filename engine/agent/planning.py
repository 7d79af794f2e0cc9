"""The short numbered plan that opens a turn."""

import re
from collections.abc import Iterable, Sequence

from ..core import lossless
from ..ports.model import Message
from ..views.turns import TurnRecord

_MOST_STEPS = 6
_NUMBERED = re.compile(r"(?im)^[\s*#]{0,8}(?:step )?\d{1,2}[.):]\**[ \t]+(\S.*)$")


def planning_messages(turns: Sequence[TurnRecord], tools: Iterable[str]) -> list[Message]:
    # The prompt gives an example, because without one a small model plans what a person would click.
    system = (
        f"You can only call these tools: {', '.join(tools)}. Write your plan and nothing else: one to four short "
        "numbered steps, each naming a tool, like\n1. Call TOOL to find …"
    )
    before = "".join(
        f"Earlier request: {turn.request[:300]}\nYour answer: {turn.summary[:300]}\n" for turn in turns[-2:-1]
    )
    return [Message("system", system), Message("user", lossless.escape(f"{before}Plan for: {turns[-1].request}"))]


def parse_plan(text: str) -> tuple[str, ...]:
    steps = tuple(step.replace("**", "").strip() for step in _NUMBERED.findall(text))
    return steps if len(steps) <= _MOST_STEPS and all(len(step) <= 300 for step in steps) else ()


def plan_from_goal(request: str) -> tuple[str, ...]:
    goal = " ".join(request.split())
    return (
        f"Read what is relevant to: {goal if len(goal) <= 200 else goal[:200] + '…'}",
        "Propose a card for anything that should change.",
        "Sum up what was found.",
    )
