"""An agent may only propose what it has seen, or what the person named."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .arguments import Target
from .errors import Refusal

# A name counts only as a whole: `/a/b` is not named by `/a/b.txt`, `/a/b/c` or `/x/a/b`.
_STARTS = r"""(?<![^\s"'`(\[])"""
_ENDS = r"""/?(?=[.,;:!?"'`)\]]*(?:\s|\Z))"""
# A bare number could be a size or a count. It may follow others in a list: "PIDs 4, 8 and 15".
_LIST = r"[\s:=#]+(?:\d+(?:,\s*(?:and\s+)?|\s+and\s+|\s+))*"
_CUES = {
    "process": rf"(?i:pids?|process(?:es)?(?: ids?)?|kill|terminate|stop|quit|end){_LIST}",
    "port": rf"(?i:ports?){_LIST}",
}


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
    cue = _CUES.get(target.kind, "")
    pattern = re.compile(f"{_STARTS}{cue}(?:{spellings})(?={_ENDS})")
    matches = (match for request in words for match in pattern.finditer(request))
    return any(not target.continues_in(match.string[match.end() :]) for match in matches)
