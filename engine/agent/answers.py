"""What the model is told in answer to a tool call."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

from ..core.card_contents import Finding, Passage
from ..core.shrinking import compact_json, payload, shortened, whole_payloads
from ..views.cards import CardView
from ..views.tools import Reading
from ..views.turns import Answer


def answer_for(tool: str, reading: Reading, budget: int) -> Answer:
    text = payload(reading.result, budget, may_tabulate=True)
    is_whole = text in whole_payloads(reading.result)
    excerpt = reading.summary if is_whole else f"{reading.summary} (the model was shown only part)"
    return Answer(payload=text, excerpt=excerpt, findings=(*reading.findings, *_gaps(tool, reading)))


def answer_for_card(card: CardView, budget: int, more_cards: Sequence[str] = ()) -> Answer:
    line = f"Proposed as card {card.id}, not run: {card.title}, {card.target}."
    if more_cards:
        line += f" The rest of the job is proposed too, as card {', '.join(more_cards)}."
    text = f"{line} The person will decide it."
    if card.stacks:
        text += f" Your later commands, edits and file reads already see its changes: {card.impact}."
    return Answer(payload=text + printed(card.passages, budget // 2), excerpt=line, more_cards=tuple(more_cards))


def printed(passages: Iterable[Passage], most: int) -> str:
    return "".join(f" Output: {compact_json(shortened(each.text, most))}" for each in passages if each.kind == "output")


def _gaps(tool: str, reading: Reading) -> Iterator[Finding]:
    """Findings for whatever a read skipped or left out, so that an incomplete read does not pass for a clean one."""
    result = cast("dict[str, Any]", reading.result)
    if isinstance(total := result.get("skipped_total"), int) and (named := [*_skipped(result.get("skipped"))]):
        rest = f" and {total - len(named):,} more" if total > len(named) else ""
        yield Finding(severity="info", kind="not_checked", subject=tool, evidence=", ".join(named) + rest)
    if reading.findings and (omitted := result.get("omitted")):
        evidence = f"{omitted:,} more; to see them: sayso read {tool} with --limit"
        yield Finding(severity="info", kind="not_listed", subject=tool, evidence=evidence)


def _skipped(listed: Any) -> Iterator[str]:
    # A user's own read can return anything under this name.
    for each in cast("list[Any]", listed) if isinstance(listed, list) else ():
        if isinstance(each, dict) and "path" in each and "why" in each:
            yield f"{each['path']} ({each['why']})"
