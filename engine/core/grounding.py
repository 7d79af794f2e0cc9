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
    read_in_this_reply: bool  # it grounds nothing, but calls for other advice


def check_grounded(action: str, targets: Iterable[Target], evidence: Evidence) -> None:
    unseen = (each for each in targets if each.key not in evidence.seen and not _is_named(each, evidence.words))
    if not evidence.read_this_turn:
        cause = "Nothing has been read in this turn."
    elif target := next(unseen, None):
        cause = f"The {target.kind} {target.value} was in no read's result, and the person did not name it."
    else:
        return
    if evidence.read_in_this_reply:
        # Told to read first, a small model reads again, for ever.
        hint = f"You have that result now: call {action} again, with values from it."
        raise Refusal("ungrounded", "This was sent before the result of the read had come back.", hint)
    raise Refusal("ungrounded", cause, "Find it with a read tool first, and propose once you have the result.")


def _is_named(target: Target, words: Iterable[str]) -> bool:
    spellings = "|".join(map(re.escape, (target.value, *target.spellings)))
    cue = _CUES.get(target.kind, "")
    pattern = re.compile(f"{_STARTS}{cue}(?:{spellings})(?={_ENDS})")
    matches = (match for request in words for match in pattern.finditer(request))
    return any(not target.continues_in(match.string[match.end() :]) for match in matches)
