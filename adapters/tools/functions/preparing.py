"""The card for a call of a user's function, its check, and its undo."""

import inspect
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import JsonValue

from ....engine.core import lossless
from ....engine.core.arguments import Arguments, check_text
from ....engine.core.card import Card
from ....engine.core.card_contents import CODE, Item, Passage, Preview, Subject
from ....engine.core.code_changes import change_in_code
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_CONTENT_CHARACTERS
from ....engine.core.next_step import suggest
from ....engine.core.record import digest_of
from ....engine.core.values import Figures, JsonObject
from ....engine.core.wording import before_and_after
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Prepared, Probe
from ....engine.views.tools import Reading
from .calling import as_json, call, call_with_some, refusing_on_error, some_of
from .defining import ActionFunction, FunctionArguments, ReadFunction, targets_of

Functions = Mapping[str, ActionFunction]


class FunctionCall(Work):
    kind = "function_call"

    function: str
    args: JsonObject
    fingerprint: str | None = None
    code: str | None = None


class FunctionUndo(Work):
    kind = "function_undo"

    function: str
    args: JsonObject
    undoes: str  # This is the id of the card that called the function.
    result: JsonValue  # This is what that call returned.
    code: str | None = None


_Call = TypeVar("_Call", bound=FunctionCall | FunctionUndo)


def read_with(definition: ReadFunction, args: FunctionArguments, context: Context) -> Reading:
    with refusing_on_error(definition.name):
        value = call(definition.function, args.values())
        targets = targets_of(definition.grounds(value)) if definition.grounds else []
        result = as_json(value)
    return Reading(result if isinstance(result, dict) else {"value": result}, "answered", targets)


def prepare_call(definition: ActionFunction, args: FunctionArguments, context: Context) -> Prepared[FunctionCall]:
    given = args.as_json()
    # The function is called with arguments rebuilt from the card's JSON, so they must survive that round trip.
    is_long = bool(args.withheld())
    if type(args).parse(definition.name, given) != args:
        message = f"{definition.name}: an argument would not be the same after being stored as JSON."
        raise BadInput("bad_argument", message, "Use plain values: no SecretStr, iterator or NaN.")
    check_text("arguments", lossless.canonical(given), MAX_CONTENT_CHARACTERS)
    with refusing_on_error(f"Preparing {definition.name}"):
        title, confirm = (text and text.format(**args.values()) for text in (definition.title, definition.confirm))
        # The fingerprint is taken before the preview. Then a change during the preview, which could outdate its
        # figures, refuses the card.
        fingerprint = _fingerprint(definition, args)
        impact, figures = _previewed(definition, args)
    preview = Preview(
        title=title or definition.name,
        target=definition.name if is_long else _as_call(definition.name, given),
        impact=impact or "not measured",
        undoable=definition.undo is not None,
        undo="can be undone" if definition.undo else "cannot be undone",
        figures=figures,
        risks=(*definition.risks, "unconfined"),
        subjects=_subjects(definition, fingerprint),
        confirm=confirm,
        passages=(arguments_passage(given),) if is_long else (),
    )
    work = FunctionCall(function=definition.name, args=given, fingerprint=fingerprint, code=definition.code)
    return Prepared(args, preview, work, definition.owner, code=definition.code_text)


def _subjects(definition: ActionFunction, fingerprint: str | None = None) -> tuple[Subject, ...]:
    states = {"Its target": fingerprint, CODE: definition.code}
    return tuple(Subject(name=name, identity="", state=state) for name, state in states.items() if state)


def arguments_passage(given: Mapping[str, Any]) -> Passage:
    return Passage(kind="arguments", text=json.dumps(given, ensure_ascii=False, indent=2))


def _as_call(name: str, given: JsonObject) -> str:
    return f"{name}({', '.join(f'{each}={json.dumps(value, ensure_ascii=False)}' for each, value in given.items())})"


def _previewed(definition: ActionFunction, args: FunctionArguments) -> tuple[str, Figures]:
    """Call the user's preview. It returns a sentence, or figures that are also measured before and after the run."""
    found = as_json(call_with_some(definition.preview, args.values())) if definition.preview else None
    if not isinstance(found, dict):
        return "" if found is None else str(found), {}
    figures: Figures = {name: str(each) if isinstance(each, list | dict) else each for name, each in found.items()}
    return before_and_after(figures, {}), figures


def _fingerprint(definition: ActionFunction, args: FunctionArguments) -> str | None:
    if definition.fingerprint is None:
        return None
    return digest_of(lossless.dumps(as_json(call_with_some(definition.fingerprint, args.values()))))


def resolve(functions: Functions, work: FunctionCall | FunctionUndo) -> tuple[ActionFunction, FunctionArguments]:
    if (definition := functions.get(work.function)) is None:
        message = f"This program has no action {work.function}."
        raise Refusal("unknown_action", message, "Use the program that defines it.")
    if work.code != definition.code:
        raise Refusal("tool_changed", f"The code of {definition.name} has changed since the card was prepared.", "")
    try:
        args = definition.arguments.parse(definition.name, work.args)
    except BadInput:
        args = None
    if args is None or args.as_json() != work.args or (isinstance(work, FunctionUndo) and not definition.undo):
        raise Refusal("tool_changed", f"{definition.name} has changed since the card was prepared.", "")
    return definition, args


def prepare_undo_of_call(
    functions: Functions, args: Arguments, card: Card, called: FunctionCall, context: Context
) -> Prepared[FunctionUndo]:
    result = card.outcome.result if card.outcome else None
    code = current.code if (current := functions.get(called.function)) else None
    work = FunctionUndo(function=called.function, args=called.args, undoes=card.id, result=result, code=code)
    definition, _ = resolve(functions, work)
    _require_not_undone(card.id, context)
    # Unlike a file, a function's effect cannot be inspected to see how far it got.
    if card.status != "done":
        message = f"Card {card.id} is {card.status}, so it is not known what there is to take back."
        raise Refusal("not_undoable", message, "Check its target yourself.")
    if card.resolution and definition.undo and "result" in inspect.signature(definition.undo).parameters:
        message = f"Card {card.id} was resolved by hand, so there is no result to give the undo of {definition.name}."
        raise Refusal("not_undoable", message, "Take it back yourself.")
    preview = Preview(
        title=f"Undo {card.id}: {card.preview.title}",
        target=card.id,
        impact=f"calls the undo of {definition.name}",
        undoable=False,
        undo="to repeat the action, propose it again",
        steps=(card.preview.target,),
        risks=card.preview.risks,
        subjects=_subjects(definition),
        passages=card.preview.passages,
        confirm=card.preview.confirm,
    )
    return Prepared(args, preview, work, definition.owner, code=definition.code_text)


def _require_not_undone(card: str, context: Context) -> None:
    if undo := context.undo_of(card):
        message = f"Card {undo} has taken back card {card} already."
        raise Refusal("nothing_to_undo", message, suggest("See", "show", undo))


def _require_unchanged(definition: ActionFunction, args: FunctionArguments, work: FunctionCall | FunctionUndo) -> None:
    if isinstance(work, FunctionCall) and _fingerprint(definition, args) != work.fingerprint:
        raise Refusal("target_changed", "Its target has changed since the card was prepared.", "")


@dataclass(frozen=True)
class FunctionProbe(Probe[_Call]):
    functions: Functions

    def locks(self, work: _Call) -> Collection[str]:
        """Without a lock, two cards could both pass their fingerprint check before either had acted.

        Sayso cannot see what a fingerprint looks at. It takes two cards to have one target if their fingerprints were
        given an equal argument, or came to the same.
        """
        hook = definition.fingerprint if (definition := self.functions.get(work.function)) else None
        own = work.undoes if isinstance(work, FunctionUndo) else work.fingerprint
        given = [*(some_of(hook, work.args).values() or ["everything"])] if hook else []
        return [f"target-{digest_of(lossless.canonical(each))[:16]}" for each in (own, *given) if each is not None]

    def revalidate(self, work: _Call, context: Context) -> Figures:
        if (now := self.functions.get(work.function)) and work.code and work.code != now.code:
            lines = change_in_code(context.code_in(work.code), now.code_text)
            raise Refusal("tool_changed", f"The code of {now.name} has changed since the card was prepared.{lines}", "")
        definition, args = resolve(self.functions, work)
        if isinstance(work, FunctionUndo):
            _require_not_undone(work.undoes, context)
        with refusing_on_error(f"Checking {definition.name}"):
            _require_unchanged(definition, args, work)
            if definition.preview is None:
                return {}
            figures = _previewed(definition, args)[1]
            # The fingerprint is checked again, because the target could have changed while the preview ran.
            _require_unchanged(definition, args, work)
            return figures

    def measure(self, work: _Call, context: Context) -> Figures:
        if getattr(self.functions.get(work.function), "preview", None) is None:
            return {}
        with refusing_on_error("Measuring"):
            return _previewed(*resolve(self.functions, work))[1]

    def observe(self, work: _Call, context: Context) -> Sequence[Item]:
        definition, args = resolve(self.functions, work)
        if not isinstance(work, FunctionCall) or work.fingerprint is None:
            return ()
        with refusing_on_error("Observing"):
            state = "is as it was" if _fingerprint(definition, args) == work.fingerprint else "has changed"
        return [Item(path=definition.name, status="unknown", message=f"Its target's fingerprint {state}")]
