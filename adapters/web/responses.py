"""The CLI's JSON and errors, as HTTP."""

from collections.abc import Mapping

from fastapi import Response

from ...engine.core import lossless
from ...engine.core.arguments import tool_name
from ...engine.core.errors import SaysoError
from ...engine.core.ids import is_plan
from ...engine.core.next_step import NextStep
from ...engine.views.base import View, with_error

# These operations are a button or a panel on some page. A card's or a plan's id may follow.
_PAGES = {
    **dict.fromkeys(("allow", "expose"), "/system"),
    **dict.fromkeys(("queue", "plans", "review", "schedule list", "schedule remove"), "/"),
    **dict.fromkeys(("chat", "conversations"), "/chat"),
    **dict.fromkeys(("activity", "trash", "audit verify"), "/activity"),
    **{f"workspace {each}": "/workspaces" for each in ("list", "diff", "sync", "propose", "discard")},
    "plan": "/new/command",
    "read list-processes": "/system#processes",
    "read port-owner": "/system#ports",
}
_ON_A_CARD = ("show", "review", "approve", "reject", "resolve", "refresh", "run", "undo", "diff", "edit", "combine")


def page_for(step: NextStep) -> str | None:
    """The page on which a person can take an error's next step, if there is one."""
    if step.operation and step.operation.startswith("plan "):
        return f"/new/{tool_name(step.operation.split()[1])}"
    if step.operation == "allow" and "--host" in step.arguments:
        return "/workspaces"
    if step.operation not in _ON_A_CARD or not (step.arguments and step.arguments[0].isalnum()):
        return _PAGES.get(step.operation or "")
    target = step.arguments[0]
    return f"/plans/{target}" if is_plan(target) else f"/cards/{target}{'/diff' * (step.operation == 'diff')}"


def answer(
    payload: View | Mapping[str, object], error: SaysoError | None = None, status: int | None = None
) -> Response:
    body = with_error(payload.as_json() if isinstance(payload, View) else payload, error)
    if error:
        body["next_step"]["page"] = page_for(error.next_step)
    return document(body, status or (error.http_status if error else 200))


def document(contents: Mapping[str, object], status: int = 200) -> Response:
    return Response(lossless.printable(contents), status, media_type="application/json")
