"""The arguments of reads and actions, and the targets that they name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self, cast

from pydantic import AfterValidator, ValidationError

from .errors import BadInput, Refusal
from .limits import MAX_TEXT_CHARACTERS
from .values import Frozen, JsonObject


@dataclass(frozen=True)
class Target:
    kind: str  # path, process, port, address, rule or card
    value: str
    spellings: tuple[str, ...] = ()  # other ways in which a person might write it
    # Whether the words after it make it the name of something else, as "Photos" does after "~/Old".
    continues_in: Callable[[str], bool] = lambda words: False

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.value}"


def check_text(name: str, text: object, most: int = MAX_TEXT_CHARACTERS) -> str:
    if not isinstance(text, str):
        raise BadInput("bad_argument", f"The {name} must be text.", "Put it in quotes.")
    if len(text) > most:
        raise Refusal(
            "too_large",
            f"The {name} has {len(text):,} characters; the limit is {most:,}.",
            "Shorten it.",
        )
    return text


Text = Annotated[str, AfterValidator(lambda text: check_text("text", text))]


class Arguments(Frozen):
    def withheld(self) -> tuple[str, ...]:
        """The names of those that hold file contents, which belong in an attachment."""
        return ()

    def targets(self) -> list[Target]:
        """What an agent must have seen before it may propose this."""
        return []

    def as_json(self) -> JsonObject:
        return self.model_dump(mode="json")

    @classmethod
    def parse(cls, tool: str, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            takes = ", ".join(cls.model_fields) or "no arguments"
            raise BadInput("bad_argument", f"{tool}: {explain(error)}.", f"{tool} takes: {takes}.") from error


def explain(error: ValidationError, most: int = 3) -> str:
    problems: list[str] = []
    for problem in error.errors(include_url=False)[:most]:
        parts = (str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
        place = " ".join(parts) or "the top level"
        if problem["type"] == "missing":
            problems.append(f"{place} is missing")
        elif problem["type"] == "extra_forbidden":
            problems.append(f"{place} is not a known name")
        else:
            cause = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
            cause = "should be a set of names and values" if problem["type"] == "model_type" else cause
            problems.append(f"{place} {cause} (got {_excerpt(problem['input'])})")
    rest = error.error_count() - most
    return "; ".join(problems) + (f"; and {rest} more" if rest > 0 else "")


def _excerpt(value: object) -> str:
    if isinstance(value, list | dict):
        return f"{len(cast('list[object]', value))} items"
    text = repr(value)
    return text if len(text) <= 200 else f"{len(text):,} characters"
