"""Checking the paths in a command's text, which is the only protection left when there is no sandbox."""

import glob
import os
import re
from collections.abc import Iterator
from itertools import islice

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import Policy
from ...system.shell import SHELL
from ...system.spelling import why_unusable
from .script import READS, WRITES, Script, Segment
from .words import UNKNOWN

_HARMLESS = re.compile(r"/dev/(?:null|zero|u?random|std(?:in|out|err)|fd/\d+)")
# These programs' arguments are often patterns or prose that only look like paths.
_TAKES_TEXT = re.compile("echo|printf|sed|[gm]?awk|[ef]?grep|rg|jq|yq|tr|cut|expr")
_PATH_IN_TEXT = re.compile(r"""(?:^-\w|^|[\s"'(=,@])((?:~|\.\.)?/[^\s"'(),;]+|\.\.$)""")
_NAME_IN_TEXT = re.compile(r"""["'=@:]([^\s"'(),;=@:]+)""")


def check_stays_inside(script: Script, policy: Policy) -> None:
    (_check_cmd_words if SHELL == "cmd" else _check_bash)(script, policy)


def _check_cmd_words(script: Script, policy: Policy) -> None:
    for segment in (each for each in script.segments if each.program != "echo"):
        # A word that starts with a slash is an option. What follows a second colon is a stream of the file before it.
        for word in (each for each in segment.arguments if not each.startswith("/")):
            path = os.path.join(segment.cwd or "", word[:2] + word[2:].partition(":")[0])
            if why_unusable(os.path.splitdrive(path)[0] + os.sep):
                raise Refusal("not_allowed", f"{word} is outside the allowed folders.", "Name a path inside them.")
            if os.path.basename(path).lower() == "nul":
                continue
            for found in (path, *islice(glob.iglob(path.replace("[", "[[]"), include_hidden=True), 10_000)):
                (policy.check_read if os.path.isabs(path) else policy.denylist.check)(os.path.realpath(found))


def _check_bash(script: Script, policy: Policy) -> None:
    programs = {segment.path for segment in script.segments}
    for segment in script.segments:
        if "/" in segment.path:
            policy.denylist.check(
                os.path.realpath(os.path.join(segment.cwd or "/", segment.path.replace(UNKNOWN, "_")))
            )
        if segment.program in ("cd", "pushd") and not segment.arguments:
            policy.check_read(os.path.realpath(os.path.expanduser("~")))
        for argument in segment.arguments:
            # The path of a program that a wrapper such as `env` runs is not checked, since programs live outside the
            # allowed folders.
            if not (
                argument in programs and segment.path not in (READS, WRITES) and _is_wrapped(argument, segment, script)
            ):
                for path in _paths(argument, segment):
                    policy.check_read(path) if segment.cwd or os.path.isabs(argument) else policy.denylist.check(path)


def _is_wrapped(argument: str, segment: Segment, script: Script) -> bool:
    rest = segment.arguments[segment.arguments.index(argument) + 1 :]
    return segment.program in ("env", "nice", "nohup", "time", "timeout", "xargs", "exec", "command") and any(
        other.path == argument and other.arguments[: len(rest)] == rest for other in script.segments
    )


def _paths(argument: str, segment: Segment) -> Iterator[str]:
    known = argument.replace(UNKNOWN, "_")
    is_text = bool(_TAKES_TEXT.fullmatch(segment.program))
    if known and not known.startswith("-") and not argument.startswith(UNKNOWN):
        yield from _resolved(known, segment, must_exist=is_text)
    if segment.program not in ("echo", "printf"):
        for inner in _PATH_IN_TEXT.findall(known):
            yield from _resolved(os.path.expanduser(inner), segment, must_exist=is_text or " " in known)
        for inner in _NAME_IN_TEXT.findall(known):
            if not inner.startswith("/"):
                yield from _resolved(inner, segment, must_exist=True)


def _resolved(written: str, segment: Segment, *, must_exist: bool) -> Iterator[str]:
    if _HARMLESS.fullmatch(written) or (must_exist and not written.strip("/")):
        return
    path = os.path.join(glob.escape(segment.cwd or "/nowhere"), written)
    yield from map(os.path.realpath, islice(glob.iglob(path), 10_000))
    top = "/".join(written.split("/")[:2])
    if not must_exist or written.startswith("../") or (written.startswith("/") and os.path.lexists(top)):
        yield os.path.realpath(os.path.join(segment.cwd or "/nowhere", written))
