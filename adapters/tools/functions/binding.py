"""Binding an action's cards to its code and, if it has one, to its service's name in place of its path."""

import ast
import marshal
from dataclasses import replace
from functools import lru_cache

from ....engine.core import lossless
from ....engine.core.errors import BadInput
from ....engine.core.ids import service_owner
from ....engine.core.record import digest_of
from .defining import ActionFunction


def bound(definition: ActionFunction, service: str | None, version: str | None) -> ActionFunction:
    code = [source and _without_comments_or_layout(source) for source in dict.fromkeys(definition.sources)]
    if code[0] is None and version is None:
        if service:
            message = f"The source of {definition.name} cannot be read, so its cards cannot be bound to its code."
            raise BadInput("bad_setting", message, "Give the service a version, and change that with each release.")
        # A function that was typed at a prompt has no source, so its compiled code stands in.
        hooks = (definition.function, definition.preview, definition.fingerprint, definition.undo)
        code = [marshal.dumps(getattr(hook, "__code__", None), 2).hex() for hook in hooks]
    owner = service_owner(service) if service else definition.owner
    text = lossless.dumps([code, version])
    return replace(definition, owner=owner, code=digest_of(text), code_text=text)


@lru_cache(maxsize=32)
def _without_comments_or_layout(source: str) -> str:
    return ast.unparse(ast.parse(source))
