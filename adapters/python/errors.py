"""Wording an error's next step for a programmer."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from ...engine.core.errors import SaysoError

P = ParamSpec("P")
T = TypeVar("T")

# For each operation that `Sayso` has, this is the name of its method.
_METHODS = {
    **{name: name for name in ("allow", "diff", "policy", "queue", "refresh", "reject", "run", "undo")},
    "show": "cards",
    "review": "cards",
    "audit verify": "verify",
}


def with_python_hints(method: Callable[P, T]) -> Callable[P, T]:
    """Make the traceback of a refusal end in the call to make next, where `hint` names a shell command."""

    @wraps(method)
    def call(*args: P.args, **options: P.kwargs) -> T:
        try:
            return method(*args, **options)
        except SaysoError as error:
            step = error.next_step
            if (name := _METHODS.get(step.operation or "")) and (step.arguments or name != "allow"):
                error.add_note(f"In Python: Sayso.{name}({', '.join(map(repr, step.arguments))})")
            raise

    return call
