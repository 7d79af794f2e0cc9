"""A wrapped program's `git push`, which sends nothing and is noted for review."""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ...changes.git.layout import repository_of, work_tree_of
from ...changes.git.settings import parse_settings
from ...changes.trees import DISK, read
from ...sandbox.interface import PRIVATE
from ...sandbox.showing.logins import addresses_without_logins
from ..copy.workspace import Workspace
from ..steps.tree import LiveTree
from .outside import Outside

HELPER = "git-remote-sayso.sh"
_WISHES = "/.sayso-pushes"


class Wish(NamedTuple):
    """These are the arguments of a `push` card.

    They come from the program, so that card checks them like any others.
    """

    repository: str
    remote: str
    branch: str
    to: str | None
    force: bool


def diverting_settings(workspace: Workspace) -> Iterator[tuple[str, str]]:
    """Only the project's own remotes are diverted, so that its tests can still push to repositories of their own."""
    yield "alias.remote-sayso", f"!sh {PRIVATE}/{HELPER}"
    for top in {*filter(None, map(work_tree_of, workspace.roots))}:
        settings = parse_settings(read(DISK, f"{repository_of(top)[0]}/config"))
        remotes = {name: values for name, values in settings.items() if name.startswith("remote.")}
        fetched = {each for name, values in remotes.items() if name.endswith(".url") for each in values}
        pushed = {each for name, values in remotes.items() if name.endswith(".pushurl") for each in values}
        yield from (("url.sayso::.pushInsteadOf", addresses_without_logins(each)) for each in fetched if each)
        # Git applies no `pushInsteadOf` to an address that is only for pushing.
        yield from (("url.sayso::.insteadOf", addresses_without_logins(each)) for each in pushed - fetched if each)


def forget_wishes(workspace: Workspace) -> None:
    with suppress(OSError):
        os.unlink(Outside(workspace).temporary("var-tmp") + _WISHES)


def last_wish(workspace: Workspace) -> Wish | None:
    """Only a branch can be pushed, so a wish for a tag or a deletion is passed over."""
    data = LiveTree(Outside(workspace).temporary("var-tmp"), [""]).read(_WISHES, 100_000) or b""
    for fields in reversed([line.split("\t") for line in os.fsdecode(data).split("\n")]):
        if len(fields) == 4 and all(each.lstrip("+").startswith("refs/heads/") for each in fields[2:]):
            branch, to = (each.lstrip("+").removeprefix("refs/heads/") for each in fields[2:])
            if any(f"{fields[0]}/".startswith(f"{root}/") for root in workspace.roots):
                return Wish(fields[0], fields[1], branch, None if to == branch else to, fields[2].startswith("+"))
    return None
