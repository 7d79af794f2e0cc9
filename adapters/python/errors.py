"""Errors as a programmer meets them: a bad argument, a fault of the system, and the call to make next."""

from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from functools import wraps
from itertools import islice
from typing import ParamSpec, TypeVar

from pydantic import ConfigDict, ValidationError, validate_call

from ...engine.core.arguments import explain
from ...engine.core.errors import BadInput, SaysoError, system_failure
from ...engine.core.ids import is_plan

P = ParamSpec("P")
T = TypeVar("T")

# For each operation that `Sayso` has, this is the name of its method.
_METHODS = {
    **{name: name for name in ("allow", "diff", "expose", "policy", "queue", "refresh", "reject", "run", "undo")},
    "show": "cards",
    "audit verify": "verify",
    "workspace list": "workspaces",
    "workspace propose": "propose_workspace",
    "workspace sync": "sync_workspace",
    "workspace discard": "discard_workspace",
}


@contextmanager
def explaining_os_errors() -> Generator[None]:
    """Give an OS error the code and the next step that the CLI gives it. `with_python_hints` includes this."""
    try:
        yield
    except OSError as error:
        raise system_failure(error) from error


def with_python_hints(method: Callable[P, T]) -> Callable[P, T]:
    """Make the traceback of a refusal end in the call to make next, where `hint` names a shell command."""

    @wraps(method)
    def call(*args: P.args, **options: P.kwargs) -> T:
        try:
            with explaining_os_errors():
                return method(*args, **options)
        except SaysoError as error:
            step = error.next_step
            name = _METHODS.get(step.operation or "")
            name = "allow_host" if step.arguments[:1] == ("--host",) else name
            if name and (step.arguments or name not in ("allow", "expose")):
                name = "refresh_plan" if name == "refresh" and any(map(is_plan, step.arguments)) else name
                arguments = step.arguments[1:] if name == "allow_host" else step.arguments
                error.add_note(f"In Python: Sayso.{name}({_as_python(arguments)})")
            raise

    return call


def _as_python(arguments: Sequence[str]) -> str:
    """A command's arguments as those of a call. An option takes a list of paths, or is a flag that comes last."""
    plain, options, words = list[str](), dict[str, list[str]](), iter(arguments)
    for word in words:
        if word.startswith("--"):
            options.setdefault(word.removeprefix("--").replace("-", "_"), []).extend(islice(words, 1))
        else:
            plain.append(repr(word))
    return ", ".join([*plain, *(f"{name}={paths or True}" for name, paths in options.items())])


def validated(method: Callable[P, T]) -> Callable[P, T]:
    """Hold a method's arguments to their annotations, as the CLI's options and HTTP's parameters are held to theirs."""
    checked = validate_call(config=ConfigDict(strict=True, defer_build=True))(method)

    @wraps(method)
    def call(*args: P.args, **options: P.kwargs) -> T:
        try:
            return checked(*args, **options)
        except ValidationError as error:
            raise BadInput("bad_argument", f"{method.__name__}: {explain(error)}.", "Correct that argument.") from error

    return with_python_hints(call)
