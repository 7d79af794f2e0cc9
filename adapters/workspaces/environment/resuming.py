"""The command that has an agent go on with its last conversation."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ...config.profiles import Profile, Resume

_GO_ON = "Go on with the task."
_COMPARED = 20  # A recorded prompt has its secrets masked, so only its start is compared with an argument.


class Resumed(NamedTuple):
    command: list[str]
    needs_pasting: bool  # The command does not hold the prompt.


def resumed(profile: Profile, command: Sequence[str], prompts: Collection[str], feedback: str) -> Resumed:
    """`prompts` are those of the conversation so far. A program with no way to resume is started as it was before."""
    program, *given = command
    names = {each.partition("=")[0] for each in given}
    if (way := next((each for each in profile.resume if not each.when or names & {*each.when}), None)) is None:
        return Resumed([*command], needs_pasting=False)
    prompt = feedback or (_GO_ON if way.when else "")
    parts = {
        "$options": [*_options(way, given, prompts)],
        "$prompt": [*way.prompt_flags[:1], prompt] if prompt else [],
    }
    words = (word for each in way.arguments for word in parts.get(each, [each]))
    return Resumed([program, *words], needs_pasting="$prompt" not in way.arguments)


def _options(way: Resume, given: Sequence[str], prompts: Collection[str]) -> Iterator[str]:
    """The person's arguments, less the prompt and whatever chose a conversation."""
    with_values, is_past_flags = {*way.prompt_flags, *way.drops_with_value}, False
    for before, each in zip(["", *given], given, strict=False):
        is_flag = each.startswith("-") and not is_past_flags
        is_past_flags |= each == "--"
        is_dropped = each in ("--", "-", *way.drops) or (is_flag and each.partition("=")[0] in with_values)
        if is_flag or is_dropped:
            yield from [] if is_dropped else [each]
        elif before not in with_values:
            could_be_a_value = (
                before.startswith("-") and before not in ("--", *way.when, *way.drops) and "=" not in before
            )
            if not _is_a_prompt(each, prompts, could_be_a_value=could_be_a_value):
                yield each


def _is_a_prompt(argument: str, prompts: Collection[str], *, could_be_a_value: bool) -> bool:
    """Without knowing every flag of the agent's, only the record can tell a prompt from a flag's value."""
    start = argument.strip()[:_COMPARED]
    if not prompts:
        return not could_be_a_value
    if could_be_a_value:
        return any(each.strip('" \n')[:_COMPARED] == start for each in prompts)
    return any(start in each for each in prompts)
