"""What a reviewer sends back to a wrapped agent, as its next prompt."""

from collections.abc import Sequence

from .card import Card
from .shrinking import shortened
from .wording import relative, some

_MOST_OUTPUT = 4_000


def prompt_for(rejected: Card | None, conflicts: Sequence[str], folder: str) -> str:
    """Paths start from `folder`. The prompt is empty if there is nothing to say."""
    parts, folder = list[str](), f"{folder}/"
    check = rejected and rejected.preview.check
    if rejected and rejected.note:
        parts.append(rejected.note)
    if rejected and rejected.comments:
        lines = (f"- {relative(each.path, folder)}:{each.line}: {each.text}" for each in rejected.comments)
        parts.append("\n".join(["My comments, by file and line:", *lines]))
    if check and not check.has_passed:
        parts.append(
            f"I ran `{check.command}` on the result, and it {check.ending}:\n{shortened(check.output, _MOST_OUTPUT)}"
        )
    if conflicts:
        paths = some([relative(each, folder) for each in conflicts], 100)
        parts.append(
            f"My own changes conflict with yours in {paths}. Keep what both sides meant: take out the conflict markers,"
            " and remove any file that ends in .yours, which is my version."
        )
    return "\n\n".join(["I have reviewed your work. Please see to this.", *parts]) if parts else ""
