"""From a function and its annotations to the definition of a read or an action."""

import inspect
import os
import re
import string
import sys
import typing
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NewType, cast

from pydantic import ConfigDict, PydanticUserError, create_model, model_validator
from pydantic_core import to_jsonable_python

from ....engine.core import lossless
from ....engine.core.arguments import Arguments, Target
from ....engine.core.values import JsonObject
from ...config import documents
from .calling import in_order

MARK = "__sayso__"  # The decorators attach a function's definition under this attribute, where `modules` finds it.
_RESERVED = ("reason", "key", "plan", "needs", "help")
# Pydantic has deprecated methods with these names. Nothing calls them, so an argument can take their place.
_SHADOWED = ("schema", "schema_json", "json", "copy", "dict", "validate", "construct")
_LONGEST_INLINE = 1_000

# An argument with this annotation is filled in by Sayso, with a key that is the same for each attempt at one request.
IdempotencyKey = NewType("IdempotencyKey", str)
Hook = Callable[..., Any]
Grounds = Mapping[str, Iterable[object]]  # For each kind of target, these are the values that a read has shown.


class FunctionArguments(Arguments):
    model_config = ConfigDict(allow_inf_nan=False)

    target_names: ClassVar[tuple[str, ...]] = ()
    json_names: ClassVar[tuple[str, ...]] = ()
    key_names: ClassVar[tuple[str, ...]] = ()  # These parameters take the idempotency key, and are no arguments.

    @model_validator(mode="before")
    @classmethod
    def _structures_from_text(cls, given: Any) -> Any:
        # The command line can give only text, so a list or an object is accepted as JSON text.
        texts = {name: text for name in cls.json_names if isinstance(text := given.get(name), str)}
        parsed = {name: documents.parse_json(text, name) for name, text in texts.items() if text[:1] in ("{", "[")}
        return {**given, **parsed}

    def as_json(self) -> JsonObject:
        return to_jsonable_python(in_order(self))

    def values(self) -> dict[str, Any]:
        return dict(self)

    def withheld(self) -> tuple[str, ...]:
        return tuple(type(self).model_fields) if len(lossless.canonical(self.as_json())) > _LONGEST_INLINE else ()

    def targets(self) -> list[Target]:
        given = self.as_json()
        lists = {name: value if isinstance(value := given[name], list) else [value] for name in self.target_names}
        return targets_of({name: [each for each in values if each is not None] for name, values in lists.items()})


def targets_of(grounds: Grounds) -> list[Target]:
    # These targets get a kind of their own, so that a user's read cannot ground a path or a process for a built-in
    # action.
    each_one = ((kind, [values] if isinstance(values, str) else values) for kind, values in grounds.items())
    return [Target(f"argument {kind}", str(value)) for kind, values in each_one for value in values]


@dataclass(frozen=True)
class Definition:
    name: str
    summary: str
    arguments: type[FunctionArguments]
    function: Hook


@dataclass(frozen=True)
class ReadFunction(Definition):
    grounds: Callable[[Any], Grounds] | None


@dataclass(frozen=True)
class ActionFunction(Definition):
    owner: str
    title: str
    preview: Hook | None
    fingerprint: Hook | None
    undo: Hook | None
    confirm: str | None
    risks: tuple[str, ...]
    sources: tuple[str | None, ...]  # These are the modules of the function and of its hooks.
    code: str | None = None  # Once it is in a catalogue, this is a digest of the action's code.
    code_text: str | None = None  # This is what that is a digest of.


def define_read(function: Hook, name: str | None, targets: Callable[[Any], Grounds] | None) -> ReadFunction:
    name = _checked_name(name or function.__name__)
    if (arguments := _arguments(function, ())).key_names:
        raise TypeError(f"{name} is a read, and only an action is given an IdempotencyKey.")
    return ReadFunction(name, _summary(function, name), arguments, function, targets)


def define_action(
    function: Hook,
    name: str | None,
    title: str | None,
    preview: Hook | None,
    fingerprint: Hook | None,
    undo: Hook | None,
    confirm: str | None,
    targets: Sequence[str],
    risks: Sequence[str],
) -> ActionFunction:
    name, arguments = _checked_name(name or function.__name__), _arguments(function, _as_tuple(targets))
    templates = (field for text in (title, confirm) for _, field, _, _ in string.Formatter().parse(text or ""))
    named = [*(re.split(r"[.\[]", field)[0] for field in templates if field is not None), *_as_tuple(targets)]
    for hook in filter(None, (preview, fingerprint, undo)):
        needed = (each for each in inspect.signature(hook).parameters.values() if each.default is each.empty)
        named += [e.name for e in needed if e.kind is not e.VAR_KEYWORD and (hook is not undo or e.name != "result")]
    if unknown := [each for each in named if each not in arguments.model_fields]:
        raise TypeError(f"{name} has no argument {unknown[0]!r}. It has: {', '.join(arguments.model_fields)}")
    if odd := [risk for risk in _as_tuple(risks) if not re.fullmatch(r"[\w .-]{1,100}", risk)]:
        raise TypeError(f"No rule could name the risk {odd[0]!r}. Use letters, digits, - and _.")
    title = title or name.replace("_", " ").capitalize()
    definition = name, _summary(function, name), arguments, function
    hooks = preview, fingerprint, undo
    sources = tuple(map(_source_around, filter(None, (function, *hooks))))
    return ActionFunction(*definition, _owner(function), title, *hooks, confirm, _as_tuple(risks), sources)


def _as_tuple(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name):
        raise TypeError(f"{name!r} cannot name a tool. Pass name=, in lower-case letters, digits and _.")
    return name


def _summary(function: Hook, name: str) -> str:
    return " ".join((inspect.getdoc(function) or name.replace("_", " ")).partition("\n\n")[0].split())


def _source_around(function: Any) -> str | None:
    """A function's whole module, which has its helpers and constants too.

    This is called as the function is defined, because a deploy can replace the file under a running process.
    """
    defined = getattr(function, "func", function)  # A partial keeps its function there.
    try:
        return inspect.getsource(inspect.getmodule(defined) or defined)
    except (OSError, TypeError):
        return None


def _owner(function: Hook) -> str:
    """A name for the program that has a function. It is the same whether the file is run as a script or imported."""
    module = sys.modules.get(function.__module__)
    path = getattr(module, "__file__", None)
    return f"the program that loads {os.path.realpath(path) if path else function.__module__}"


def _arguments(function: Hook, targets: tuple[str, ...]) -> type[FunctionArguments]:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{function.__name__} is a generator, so calling it would do nothing.")
    hints, fields = typing.get_type_hints(function, include_extras=True), dict[str, Any]()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY) or name not in hints:
            raise TypeError(f"{function.__name__}: {name} must be a named argument with a type annotation.")
        if hints[name] is IdempotencyKey:
            continue
        if name in _RESERVED or name.startswith("_") or (hasattr(FunctionArguments, name) and name not in _SHADOWED):
            raise TypeError(f"{function.__name__}: Sayso uses the name {name!r} itself. Rename that argument.")
        fields[name] = hints[name], ... if parameter.default is parameter.empty else parameter.default
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Field name .* shadows an attribute")
            model = create_model(function.__name__, __base__=FunctionArguments, **fields)
        described = cast("dict[str, dict[str, Any]]", model.model_json_schema()["properties"])
    except PydanticUserError as error:
        raise TypeError(f"{function.__name__}: its arguments must be of types that JSON can hold. {error}") from error
    model.target_names = targets
    model.key_names = tuple(name for name, hint in hints.items() if hint is IdempotencyKey and name != "return")
    model.json_names = tuple(
        name
        for name, schema in described.items()
        if not any(each.get("type") == "string" or not each for each in schema.get("anyOf", [schema]))
    )
    return model
