"""An agent may only propose what it has seen, or what the person named."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .arguments import Target
from .errors import Refusal

# A name counts only as a whole: `/a/b` is not named by `/a/b.txt`, `/a/b/c` or `/x/a/b`.
_STARTS = r"""(?<![^\s"'`(\[])"""
_ENDS = r"""/?(?=[.,;:!?"'`)\]]*(?:\s|\Z))"""
# A number names a process or a port only after a word such as "PID", because a bare number could be a size or a count.
# Other numbers may come between, as in "PIDs 4, 8 and 15".
_LIST = r"[\s:=#]+(?:\d+(?:,\s*(?:and\s+)?|\s+and\s+|\s+))*"
_CUES = {
    "process": rf"(?i:pids?|process(?:es)?(?: ids?)?|kill|terminate|stop|quit|end){_LIST}",
    "port": rf"(?i:ports?){_LIST}",
}
_READS = {"path": "list_folder", "process": "process_details or port_owner", "card": "history"}


@dataclass(frozen=True)
class Evidence:
    """What the agent had received before the reply in which it makes a proposal."""

    read_this_turn: bool
    seen: frozenset[str]  # These are the keys of the proposal's targets that the agent's reads ground.
    words: tuple[str, ...]  # These are the person's own requests in the conversation.
    # A read whose result has not come back yet grounds nothing, but it changes the advice in the refusal.
    read_in_this_reply: bool
    reads: tuple[int, ...] = ()  # These are the positions of the reads that the card is to keep.


def check_grounded(action: str, targets: Sequence[Target], evidence: Evidence) -> None:
    unseen = (each for each in targets if each.key not in evidence.seen and not _is_named(each, evidence.words))
    if not evidence.read_this_turn:
        cause = "Nothing has been read in this turn."
    elif target := next(unseen, None):
        cause = f"The {target.kind} {target.value} was in no read's result, and the person did not name it."
    else:
        return
    if evidence.read_in_this_reply:
        # If a small model is told to read first, it reads again for ever. So tell it to repeat the proposal.
        hint = f"You have that result now: call {action} again, with values from it."
        raise Refusal("ungrounded", "This was sent before the result of the read had come back.", hint)
    read = next((_READS[each.kind] for each in targets if each.kind in _READS), "a read tool")
    raise Refusal("ungrounded", cause, f"Find it with {read} first, and propose once you have the result.")


def _is_named(target: Target, words: Iterable[str]) -> bool:
    spellings = "|".join(map(re.escape, (target.value, *target.spellings)))
    cue = _CUES.get(target.kind, "")
    pattern = re.compile(f"{_STARTS}{cue}(?:{spellings})(?={_ENDS})")
    matches = (match for request in words for match in pattern.finditer(request))
    return any(not target.continues_in(match.string[match.end() :]) for match in matches)
