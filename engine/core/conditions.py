"""A rule's condition on one argument, such as `cents > 10000`. It is data, and is never evaluated as code."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, Literal, Self, cast

from pydantic import JsonValue

from .errors import BadInput
from .redaction import redact
from .values import Frozen, JsonObject

Comparison = Literal[">", ">=", "<", "<=", "==", "!="]
_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}
_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_WRITTEN = re.compile(r"""([A-Za-z_][\w.-]*)\s*([<>=!]=|[<>=])\s*(?:"([^"]+)"|'([^']+)'|([\w.+/@:-]+))""")
_LONGEST = 200


class Condition(Frozen):
    argument: str  # Dots lead into an argument that is an object.
    comparison: Comparison
    value: str

    @classmethod
    def parse(cls, written: str) -> Self:
        hint = "Compare one argument with one value, as in 'cents > 10000' or 'target == production'."
        if len(written) > _LONGEST or not (found := _WRITTEN.fullmatch(written.strip())):
            raise BadInput("bad_argument", f"{redact(written)[:_LONGEST]!r} is not a condition.", hint)
        comparison, value = "==" if found[2] == "=" else found[2], found[3] or found[4] or found[5]
        if _NUMBER.fullmatch(digits := value.replace("_", "")) and found[5]:
            value = digits
        elif comparison not in ("==", "!="):
            raise BadInput("bad_argument", f"{redact(value)!r} is not a number.", "Write it with digits and a point.")
        condition = cls(argument=found[1].replace("-", "_"), comparison=cast("Comparison", comparison), value=value)
        if redact(str(condition)) != str(condition):
            raise BadInput("bad_argument", "A condition is public, and that one looks like a secret.", hint)
        return condition

    def __str__(self) -> str:
        return f"{self.argument} {self.comparison} {self.value}"

    def is_met(self, args: JsonObject) -> bool:
        """A condition that cannot be judged counts as met, so that a rule errs towards more approvals."""
        given: JsonValue = args
        for name in self.argument.split("."):
            given = given.get(name) if isinstance(given, dict) else None
        if given is None or isinstance(given, list | dict):
            return True
        text = str(given).strip()
        if _NUMBER.fullmatch(self.value):
            return not _NUMBER.fullmatch(text) or _COMPARE[self.comparison](Decimal(text), Decimal(self.value))
        if not isinstance(given, str) and not (isinstance(given, bool) and self.value.casefold() in ("true", "false")):
            return True
        # An action may or may not tell capitals apart, so the condition is met if it is met either way.
        if self.comparison == "==":
            return text.casefold() == self.value.casefold()
        return given != self.value if isinstance(given, str) else text.casefold() != self.value.casefold()
