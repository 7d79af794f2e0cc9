"""Calling a user's action, or its undo."""

import json

from pydantic import JsonValue

from ....engine.core.card_contents import Ending, Outcome, Passage
from ....engine.core.errors import OutcomeUnknown, describe
from ....engine.ports.tools import Context
from .calling import as_json, call, call_with_some
from .preparing import FunctionCall, Functions, FunctionUndo, resolve


def call_function(functions: Functions, work: FunctionCall | FunctionUndo, context: Context) -> Ending:
    definition, args = resolve(functions, work)
    try:
        if isinstance(work, FunctionUndo) and definition.undo:
            value = call_with_some(definition.undo, {**args.values(), "result": work.result})
        else:
            value = call(definition.function, args.values() | dict.fromkeys(args.key_names, context.idempotency_key))
    except OutcomeUnknown:
        raise
    except Exception as error:
        hint = "It may have acted before that, and will not be retried. Check its target."
        message = f"{definition.name} raised {describe(error)}"
        return "failed", Outcome(code="failed", message=message, hint=hint, cause=error)
    return "done", with_result(Outcome(code="done", message="Done."), as_json(value, _shown))


def _shown(value: object) -> str:
    # An action that has happened is done, even if what it returned cannot describe itself, like a detached ORM row.
    try:
        return repr(value)
    except Exception:
        return object.__repr__(value)


def with_result(outcome: Outcome, result: JsonValue, text: str | None = None) -> Outcome:
    if result is None:
        return outcome
    text = result if isinstance(result, str) else text or json.dumps(result, ensure_ascii=False, indent=2)
    return outcome.model_copy(update={"result": result, "passages": (Passage(kind="output", text=text),)})
