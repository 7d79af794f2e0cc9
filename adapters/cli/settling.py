"""Settling a workspace's conflicts in the terminal, one at a time."""

import os
import re
import tempfile
from enum import Enum, auto

from ...engine.api.operator import Operator
from ...engine.core.errors import BadInput, Refusal
from ...engine.views.cards import CardView
from ...engine.views.workspaces import Conflict
from .card_view import BODY, QUOTED
from .editing import run_editor
from .keys import choose, own_screen_again
from .output import print_error, say

_BOTH_VERSIONS = re.compile(r"(?ms)^<<<<<<< workspace.*?^>>>>>>> yours")
_MOST_LINES = 30


class Settled(Enum):
    ALL = auto()
    BY_THE_AGENT = auto()  # The rest is for the agent to settle.
    NOT_YET = auto()


def card_once_settled(
    operator: Operator, workspace: str, program: str, refusal: Refusal | None = None
) -> CardView | Settled:
    """The workspace's card, or why it has none. `refusal` is from an attempt that has been made already."""
    while True:
        if refusal is None:
            try:
                return operator.workspaces.propose(workspace, program=program)
            except Refusal as error:
                refusal = error
        if refusal.code != "conflict":
            raise refusal
        say((refusal.message, "yellow"))
        if choose("[s]ettle it here  [q]uit", "sq") != "s":
            return Settled.NOT_YET
        synced = operator.workspaces.sync(workspace)
        if not (synced.paths or synced.conflicts):
            raise refusal
        if (
            ending := settle(operator, workspace, on_own_screen=operator.workspaces.is_running(workspace))
        ) is not Settled.ALL:
            return ending
        refusal = None


def settle(operator: Operator, workspace: str, *, on_own_screen: bool) -> Settled:
    workspaces, for_the_agent = operator.workspaces, set[str]()
    while conflict := next((each for each in workspaces.conflicts(workspace) if each.path not in for_the_agent), None):
        _show(conflict)
        edit = ("[e]dit  ", "e") if conflict.text else ("", "")
        key = choose(f"keep [m]ine  [t]ake the agent's  {edit[0]}hand it to the [a]gent  [q]uit", f"mtaq{edit[1]}")
        try:
            match key:
                case "m":
                    workspaces.sync(workspace, mine=[conflict.path])
                case "t":
                    workspaces.sync(workspace, theirs=[conflict.path])
                case "e":
                    text = _edited(conflict)
                    if on_own_screen:
                        own_screen_again()
                    workspaces.sync(workspace, edited={conflict.path: text})
                case "a":
                    for_the_agent.add(conflict.path)
                case _:
                    return Settled.NOT_YET
        except BadInput as error:
            print_error(error)
    return Settled.BY_THE_AGENT if for_the_agent else Settled.ALL


def _show(conflict: Conflict) -> None:
    say((f"Conflict in {conflict.path}", "bold"))
    lines = [line for both in _BOTH_VERSIONS.findall(conflict.text or "") for line in both.splitlines()]
    for line in lines[:_MOST_LINES]:
        say(line.expandtabs(4), margin=QUOTED)
    if len(lines) > _MOST_LINES:
        say((f"and {len(lines) - _MOST_LINES:,} more lines", "dim"), margin=BODY)
    if not lines:
        say(conflict.message, margin=BODY)


def _edited(conflict: Conflict) -> str:
    """The editor gets a copy, because in the workspace it could meet a link, or settings that the agent wrote."""
    with tempfile.TemporaryDirectory(prefix="sayso-") as folder:
        with open(path := os.path.join(folder, os.path.basename(conflict.path)), "wb") as file:
            file.write(os.fsencode(conflict.text or ""))
        run_editor(path)
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
