"""What the person asks of one run, with what they have saved for the folder."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ....engine.api.operator import Operator
from ....engine.core.arguments import check_text
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.hosts import parse_host
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import Denylist, is_within
from ....engine.core.wrap_options import WrapOptions
from ...changes.git.layout import work_tree_of
from ...config.values import variable_name
from ...sandbox.showing.logins import looks_secret
from ...system.places import warning_about

_MOST_OF_EACH = 32


@dataclass(frozen=True)
class Wanted:
    command: Sequence[str]
    folders: Sequence[str] = ()
    workspace: str | None = None
    hosts: Sequence[str] = ()
    ports: Sequence[int] = ()
    published: Sequence[int] = ()
    read: Sequence[str] = ()
    env: Sequence[str] = ()
    save: bool = False
    budget: float | None = None
    check: str | None = None
    resumes: bool = False
    is_a_shell: bool = False


def main_folder(operator: Operator, wanted: Wanted, may_allow: Callable[[str], bool]) -> str:
    """The folder that a run is known by. With none named, it is the current repository, or else the current folder."""
    if wanted.folders or wanted.workspace is not None:
        return operator.workspaces.folder(next(iter(wanted.folders), None), wanted.workspace)
    here, allowed = os.path.realpath(os.getcwd()), operator.allowed_folders()
    choices = [each for each in (work_tree_of(here), here) if each and not (each != here and warning_about(each))]
    found = next((each for each in choices if any(is_within(each, folder) for folder in allowed)), None)
    if found is None and not warning_about(choices[0]) and may_allow(choices[0]):
        operator.allow(choices[0])
    return operator.workspaces.folder(found or choices[0], None)


def options_of(wanted: Wanted, saved: WrapOptions, denylist: Denylist) -> WrapOptions:
    """A run's own options come after the saved ones, and so win. With `--save`, they take their place."""
    if wanted.budget is not None and not 0 < wanted.budget < math.inf:
        raise BadInput("bad_argument", f"{wanted.budget:g} is no budget.", "Give a number of dollars, above 0.")
    given = WrapOptions(
        folders=tuple(map(_absolute, wanted.folders[1:])),
        read=tuple(map(_absolute, wanted.read)),
        env=tuple(wanted.env),
        hosts=tuple(str(parse_host(each)) for each in wanted.hosts),
        ports=tuple(wanted.ports),
        published=tuple(wanted.published),
        budget=wanted.budget,
        check=wanted.check and check_text("check", wanted.check).strip(),
    )
    options = WrapOptions().with_more(given) if wanted.save else saved.with_more(given)
    if max(map(len, (options.folders, options.read, options.env))) > _MOST_OF_EACH:
        raise Refusal("too_large", f"That is over {_MOST_OF_EACH} folders, paths or variables.", "Give fewer.")
    for path in options.read:
        _check_readable(path, denylist, is_saved=path not in given.read)
    return options


def _absolute(path: str) -> str:
    if not path or "\0" in path:
        raise BadInput("bad_argument", f"{path!r} is not a path.", "Give a file or a folder.")
    return os.path.abspath(os.path.expanduser(path))


def _check_readable(path: str, denylist: Denylist, *, is_saved: bool) -> None:
    for each in (path, real := os.path.realpath(path)):
        denylist.check(each)
    if not (os.path.isfile(real) or os.path.isdir(real)):
        hint = suggest("It is a saved option. Save others", "wrap", "--save", "--", "PROGRAM")
        raise BadInput("bad_argument", f"There is no file or folder {path}.", hint if is_saved else "Check the path.")
    if (
        is_within(os.path.realpath(os.path.expanduser("~")), real)
        or is_within(real, "/dev")
        or real in ("/tmp", "/run")
    ):
        message = f"{path} holds your home folder, or a place of which a workspace has its own."
        raise BadInput("bad_argument", message, "Name the parts of it that the program needs.")


def variables_of(options: WrapOptions) -> dict[str, str]:
    """What `--env` passes. No error quotes a value."""
    found: dict[str, str] = {}
    for name, is_given, value in (each.partition("=") for each in options.env):
        try:
            is_a_name = variable_name(name) == name and "\0" not in value and not looks_secret("", name)
        except ValueError:
            is_a_name = False
        if not is_a_name:
            raise BadInput("bad_argument", "--env was given no variable's name.", "Write it like NAME or NAME=VALUE.")
        if not is_given and name not in os.environ:
            raise BadInput("bad_argument", f"{name} is not set.", f"Set it, or give its value: --env {name}=VALUE")
        found[name] = value if is_given else os.environ[name]
        if looks_secret(name, found[name]):
            advice = "To let Sayso add it to reads of a host, out of the program's sight"
            step = suggest(advice, "allow", "--host", "HOST", "--token-from", name)
            raise Refusal("denied", f"{name} looks like a secret, which a workspace must not hold.", step)
    return found
