"""The arguments of reads and actions, and the targets that they name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, cast

from pydantic import AfterValidator, ValidationError

from .errors import BadInput, Refusal
from .limits import MAX_CARDS_PER_PLAN, MAX_TEXT_CHARACTERS
from .path_policy import Policy, is_within
from .values import Frozen, JsonObject

COUNTED = "counted"  # A target of this kind is a path that a listing counted, and had no room for.


@dataclass(frozen=True)
class Target:
    kind: str  # The kind is path, process, port, address, rule or card.
    value: str
    spellings: tuple[str, ...] = ()  # These are other ways in which a person might write the target.
    # Given the text after a match, this says whether the person named something longer, such as "~/Old Photos" for
    # "~/Old".
    continues_in: Callable[[str], bool] = lambda words: False
    project: str | None = None  # Having seen any path inside this folder counts as having seen the target.
    is_matched: bool = False  # A pattern gave the path, so a listing that counted it and left it out grounds it too.

    @property
    def key(self) -> str:
        return f"{self.kind}:{self.value}"


def check_text(name: str, text: object, most: int = MAX_TEXT_CHARACTERS) -> str:
    if not isinstance(text, str):
        raise BadInput("bad_argument", f"The {name} must be text.", "Put it in quotes.")
    if len(text) > most:
        raise Refusal("too_large", f"The {name} has {len(text):,} characters; the limit is {most:,}.", "Shorten it.")
    return text


Text = Annotated[str, AfterValidator(lambda text: check_text("text", text))]


class Arguments(Frozen):
    has_positional: ClassVar[bool] = True  # On the command line, the first argument is given without its name.

    def withheld(self) -> tuple[str, ...]:
        """The names of the arguments that hold file contents.

        Those are stored in an attachment, and not in the event.
        """
        return ()

    def only_for_a_person(self) -> tuple[str, ...]:
        """The names of those of the given arguments that no agent or service may give."""
        return ()

    def targets(self) -> list[Target]:
        """The targets that an agent must have seen in a read before it may propose these arguments."""
        return []

    @property
    def is_exact(self) -> bool:
        return True

    def made_exact(self, policy: Policy) -> Sequence[Self]:
        """The same arguments, with any pattern replaced by what it matches now, and split into what each card holds.

        A card only ever holds exact arguments.
        """
        return [self]

    def as_json(self) -> JsonObject:
        return self.model_dump(mode="json")

    @classmethod
    def parse(cls, tool: str, given: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            takes = ", ".join(cls.model_fields) or "no arguments"
            raise BadInput("bad_argument", f"{tool}: {explain(error)}.", f"{tool} takes: {takes}.") from error


class UndoArguments(Arguments):
    @property
    def only(self) -> Sequence[str]:
        """If there are any, only what the card did at or under these paths is taken back."""
        return ()

    @property
    def left_out(self) -> Sequence[str]:
        return ()

    def covers(self, path: str) -> bool:
        """Whether the undo is to take back what the card did to this path."""
        is_wanted = not self.only or any(is_within(path, each) for each in self.only)
        return is_wanted and not any(is_within(path, each) for each in self.left_out)

    @property
    def is_partial(self) -> bool:
        return bool(self.only or self.left_out)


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


@dataclass(frozen=True)
class Request:
    action: str
    args: Mapping[str, Any]  # Beside the action's own arguments, these may include `reason`.
    key: str | None = None
    needs: Sequence[str] = ()  # Each is a card's id, or a key that this proposer has used or is using now.


def check_plan_size(cards: int) -> None:
    if cards > MAX_CARDS_PER_PLAN:
        message = f"That makes {cards:,} cards in one plan; the limit is {MAX_CARDS_PER_PLAN}."
        raise Refusal("too_large", message, "Split it into several plans.")


def check_keys_differ(requests: Sequence[Request]) -> None:
    keys = [request.key for request in requests if request.key is not None]
    if len(set(keys)) < len(keys):
        raise BadInput("bad_argument", "Two of these cards have the same key.", "Give each a key of its own.")


def tool_name(written: str) -> str:
    return written.strip().replace("-", "_").lower()
