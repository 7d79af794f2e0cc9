"""A command for Windows' cmd, split into words. This is no parser, and the card says so.

It finds a program and its arguments between operators, which is enough to catch a plain mistake. It does not follow
`if`, `for`, `cd`, a variable that the command sets, or the text given to another shell.
"""

import ntpath
import re

from ...system.shell import windows_variables
from .script import WRITES, Script, Segment

NOT_PARSED = "Sayso does not parse cmd's language, and looked only at the plain words"

_PIECES = re.compile(r'(?P<operator>[&|()])|(?P<redirection>\d?[<>]+(?:&\d)?)|(?:"[^"]*"?|\^.|[^\s"&|()<>])+')
_VARIABLE = re.compile(r"%([^%\s]+)%")
_PROGRAM_ENDING = re.compile(r"\.(?:exe|com|bat|cmd)$")
_RUNS_THE_REST = ("call", "start")


def split(command: str, cwd: str | None) -> Script:
    commands: list[list[str]] = [[]]
    files: list[Segment] = []
    is_redirected = False
    # No other variable is expanded, because a refusal quotes the words and would give away its value.
    known = windows_variables()
    expanded = _VARIABLE.sub(lambda found: known.get(found[1].upper(), found[0]), command)
    for piece in _PIECES.finditer(expanded):
        if piece["operator"]:
            commands.append([])
        elif is_redirected:
            files.append(Segment(WRITES, (_unquoted(piece[0]),), cwd))
        elif not piece["redirection"]:
            commands[-1].append(_unquoted(piece[0]))
        is_redirected = bool(piece["redirection"]) and "&" not in piece[0]
    segments = [segment for words in commands if (segment := _segment(words, cwd))]
    return Script([*segments, *files], [NOT_PARSED])


def _unquoted(word: str) -> str:
    return re.sub(r'"([^"]*)"?|\^(.)', lambda found: found[1] or found[2] or "", word)


def _segment(words: list[str], cwd: str | None) -> Segment | None:
    while words and (words[0].lower() in (*_RUNS_THE_REST, "") or words[0].startswith("/")):
        words = words[1:]
    if not words:
        return None
    program = _PROGRAM_ENDING.sub("", ntpath.basename(words[0].lstrip("@")).lower())
    if re.fullmatch(r"py|python[\d.]*", program) and words[1:2] == ["-m"]:
        return _segment(words[2:], cwd)
    return Segment(program, tuple(words[1:]), cwd)
