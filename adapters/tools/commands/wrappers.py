"""Programs that run other programs, or code that they are handed."""

import os
import re
from collections.abc import Iterator
from itertools import takewhile

from .words import UNKNOWN, Word

SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "eval", "source", ".", "trap", "alias", "watch"})
_INTERPRETERS = re.compile(r"python[\d.]*|perl|ruby|node|php|lua")
# For each wrapper, this gives its options that take a value, and how many operands come before the command that it
# runs.
_WRAPPERS: dict[str, tuple[str, int]] = {
    "env": ("-u|-C|--unset|--chdir", 0),
    "sudo": ("-u|-g|-p|-C", 0),
    "command": ("", 0),
    "builtin": ("", 0),
    "exec": ("-a", 0),
    "coproc": ("", 0),
    "busybox": ("", 0),
    "nohup": ("", 0),
    "setsid": ("", 0),
    "time": ("-f|-o", 0),
    "nice": ("-n|--adjustment", 0),
    "ionice": ("-c|-n", 0),
    "stdbuf": ("-i|-o|-e", 0),
    "strace": ("-e|-o|-s", 0),
    "unshare": ("", 0),
    "xargs": ("-[adEILnPs]", 0),
    "parallel": ("-j", 0),
    "timeout": ("-k|-s|--signal|--kill-after", 1),
    "taskset": ("", 1),
    "chrt": ("", 1),
    "chroot": ("", 1),
    "flock": ("-w|-E", 1),
    "npx": ("-p|--package", 0),
    "bunx": ("", 0),
    "uvx": ("--from|--with|--python", 0),
}
_RUNNERS = re.compile("(?:uv|poetry|pipx|pipenv|pdm|hatch|conda) run|(?:npm|pnpm|yarn|bundle) (?:exec|dlx)")


def inner_commands(words: list[Word], stdin: Word) -> Iterator[list[Word]]:
    program, rest = _program_and_arguments(words)
    texts = [word.text for word in rest]
    if program == "command" and {"-v", "-V"} & {*texts[:1]}:
        return
    if program in _WRAPPERS:
        inner = _after_options(rest, *_WRAPPERS[program])
        if program in ("env", "flock") and inner and " " in inner[0].text:
            inner = [Word("sh"), Word("-c"), inner[0]]
        yield [*inner, stdin] if inner and program in ("xargs", "parallel") else inner
    elif _RUNNERS.fullmatch(" ".join([program, *texts[:1]])):
        yield _after_options(rest[1:], "-n|-p|--with|--python|--spec|--project", 0)
    elif _INTERPRETERS.fullmatch(program) and (module := _value_of(rest, "m")):
        yield [Word(rest[module].text.partition(".")[0]), *rest[module + 1 :]]
    elif program == "find":
        for index, text in enumerate(texts):
            if text in ("-exec", "-execdir", "-ok", "-okdir"):
                yield list(takewhile(lambda word: word.text not in (";", "+"), rest[index + 1 :]))


def _program_and_arguments(words: list[Word]) -> tuple[str, list[Word]]:
    """An interpreter's option and its value may be written as one word, as in `-mjson.tool`. This parts them."""
    program, rest = os.path.basename(words[0].text), words[1:]
    letters = "[bBdEiIOPqsSuv]*[mc]" if program.startswith("python") else "[alnpw]*[eE]"
    for index, word in enumerate(takewhile(lambda word: word.text.startswith("-"), rest)):
        if _INTERPRETERS.fullmatch(program) and (joined := re.fullmatch(f"(?s)(-{letters})(.+)", word.text)):
            return program, [*rest[:index], Word(joined[1]), Word(joined[2], word.sources), *rest[index + 1 :]]
    return program, rest


def _value_of(words: list[Word], letters: str) -> int | None:
    """The index of the value of the first option that ends in one of these letters."""
    for index, word in enumerate(words[:-1]):
        if re.fullmatch(f"-[a-zA-Z]*[{letters}]|--(?:eval|print)", word.text):
            return index + 1
    return None


def _after_options(words: list[Word], with_value: str, operands: int) -> list[Word]:
    index = 0
    while index < len(words):
        text = words[index].text
        if not re.match(r"-|\w+=", text):
            if not operands:
                break
            operands -= 1
        index += 2 if text and re.fullmatch(with_value, text) else 1
    return words[index:]


def code_of(words: list[Word], stdin: Word) -> Word | None:
    """The code that a shell or an interpreter is given as text, or None if it runs a file or is neither."""
    program, rest = _program_and_arguments(words)
    sources = frozenset[str]().union(*(word.sources for word in rest))
    if program in ("eval", "watch", "trap", "alias"):
        rest = _after_options(rest, "-n", 0) if program == "watch" else rest[:1] if program == "trap" else rest
        return Word(
            " ".join(word.text.partition("=")[2] if program == "alias" else word.text for word in rest), sources
        )
    is_shell = program in SHELLS
    if not is_shell and not _INTERPRETERS.fullmatch(program):
        return None
    operands = _after_options(rest, "-[a-zA-Z]*[oO]|-[WX]" if is_shell else "-[WX]", 0)
    options = [word.text for word in rest[: len(rest) - len(operands)]]
    if any(re.fullmatch("--version|-V" if is_shell else "-[a-zA-Z]*m|--version|-[vV]", each) for each in options):
        return None
    if any(re.fullmatch(r"-\w*c\w*" if is_shell else r"-[a-zA-Z]*[ceEpr]|--eval", each) for each in options):
        return Word(operands[0].text, sources) if operands else None
    if not operands or {"-", "-s"} & {*options} or operands[0].text in ("/dev/stdin", "/dev/fd/0"):
        return stdin
    return operands[0] if UNKNOWN in operands[0].text else None
