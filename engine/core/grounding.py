"""An agent may only propose what it has seen, or what the person named."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .arguments import Target
from .errors import Refusal

# A name counts only as a whole: `/a/b` is not named by `/a/b.txt`, `/a/b/c` or `/x/a/b`.
_STARTS = r"""(?<![^\s"'`(\[])"""
_ENDS = r"""/?(?=[.,;:!?"'`)\]]*(?:\s|\Z))"""


@dataclass(frozen=True)
class Evidence:
    """What the agent had received before the reply in which it makes a proposal."""

    read_this_turn: bool
    seen: frozenset[str]  # the keys of the typed targets of those reads
    words: tuple[str, ...]  # the person's own requests


def check_grounded(targets: Iterable[Target], evidence: Evidence) -> None:
    if not evidence.read_this_turn:
        raise Refusal(
            "ungrounded",
            "Nothing has been read in this turn.",
            "Use a read tool first, and propose once you have its result.",
        )
    for target in targets:
        if target.key not in evidence.seen and not _is_named(target, evidence.words):
            raise Refusal(
                "ungrounded",
                f"The {target.kind} {target.value} was in no read's result, and the person did not name it.",
                "Find it with a read tool first, and propose once you have the result.",
            )


def _is_named(target: Target, words: Iterable[str]) -> bool:
    spellings = "|".join(map(re.escape, (target.value, *target.spellings)))
    not_a_port = "" if target.kind == "port" else r"(?<!\b[Pp]ort )"
    pattern = re.compile(f"{_STARTS}{not_a_port}(?:{spellings}){_ENDS}")
    return any(pattern.search(request) for request in words)
