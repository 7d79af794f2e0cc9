"""Working out what a shell word will expand to, as far as its text tells."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN = "\0"  # This character stands for a part of a word that is known only when the command runs.
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MOST_ALTERNATIVES = 256
_LONGEST_VALUE = 64_000
_SET_BY_THE_SHELL = re.compile(r"\W|\d+|_|BASH.*|SAYSO_UNKNOWN|PATH|OLDPWD|RANDOM|REPLY|OPTARG|E?UID|TMPDIR|SHELL")
_ESCAPE = re.compile(
    rb"(?s)\\(?:(?P<octal>[0-7]{1,3})|x\{(?P<braced>[\da-fA-F]*)\}?|x(?P<hex>[\da-fA-F]{1,2})"
    rb"|(?P<point>u[\da-fA-F]{1,4}|U[\da-fA-F]{1,8})|c(?P<control>\\\\|.)|(?P<letter>.))"
)
_LETTERS = dict(zip(b"abeEfnrtv\\'\"?", b"\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Word(NamedTuple):
    text: str
    sources: frozenset[str] = frozenset()  # The word holds the output of these programs.


def _raw(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _joined(words: Sequence[Word]) -> Word:
    # The bytes of one character may be spread over several parts, as in $'\xc3'$'\xa9'.
    text = b"".join(word.text.encode(errors="surrogateescape") for word in words).decode(errors="surrogateescape")
    return Word(text if len(text) <= _LONGEST_VALUE else UNKNOWN, frozenset[str]().union(*(w.sources for w in words)))


def _ansi_c(quoted: bytes) -> str:
    """What bash makes of the inside of $'…' in a UTF-8 locale. Python's own escapes differ from these."""
    text = _ESCAPE.sub(_unescaped, quoted).partition(b"\0")[0]
    return text.decode(errors="surrogateescape")


def _unescaped(escape: re.Match[bytes]) -> bytes:
    kind = escape.lastgroup or ""
    given = escape[kind]
    match kind:
        case "octal" | "hex" | "braced":
            return bytes([int(given or b"0", 8 if kind == "octal" else 16) & 0xFF])
        case "point" if (point := int(given[1:], 16)) <= sys.maxunicode:
            return chr(point).encode(errors="surrogatepass")
        case "point":
            # Past Unicode, bash writes bytes that are no character. Past 31 bits, it writes nothing.
            return b"\xff" if int(given[1:], 16) < 2**31 else b""
        case "control":
            return b"\x7f" if given == b"?" else bytes([given[0] & 0x1F])
        case _:
            return bytes([_LETTERS[given[0]]]) if given[0] in _LETTERS else escape[0]


class Words:
    def __init__(self, command: str, cwd: str | None, substitute: Callable[["Node | str"], frozenset[str]]) -> None:
        self.cwd = cwd
        self._command = command
        self._substitute = substitute
        self._home = os.path.realpath(os.path.expanduser("~"))
        self._variables = {"HOME": Word(self._home), "USER": Word(os.environ.get("USER", ""))}

    def change_folder(self, arguments: Sequence[str]) -> None:
        target = arguments[0] if arguments else self._home
        is_known = UNKNOWN not in target and target != "-" and (self.cwd or os.path.isabs(target))
        self.cwd = os.path.normpath(os.path.join(self.cwd or "/", target)) if is_known else None

    def assign(self, node: "Node") -> None:
        name = node.child_by_field_name("name") or node.child_by_field_name("variable")
        values = [self.of(each) for each in node.children_by_field_name("value")]
        is_plain = len(values) <= 1 and all(each.type != "+=" for each in node.children)
        if name:
            self._variables[_raw(name)] = _joined(values) if is_plain else Word(UNKNOWN, _joined(values).sources)

    def split(self, node: "Node") -> list[Word]:
        """The arguments that one word becomes."""
        node = node.named_children[0] if node.type == "command_name" and node.named_children else node
        word = self.of(node)
        is_expanded = any(each.type in ("simple_expansion", "expansion") for each in (node, *node.named_children))
        texts = word.text.split() if is_expanded and node.type != "string" else [word.text]
        if node.type == "concatenation" and any(_raw(each) == "{" for each in node.children):
            texts = [self._tilde(each) for text in texts for each in _alternatives(text)]
        return [Word(text, word.sources) for text in texts]

    def of(self, node: "Node") -> Word:
        raw = _raw(node)
        match node.type:
            case "word" | "number" | "variable_name":
                return Word(self._tilde(re.sub(r"(?s)\\(.)", r"\1", raw)))
            case "raw_string":
                return Word(raw[1:-1])
            case "ansi_c_string":
                return Word(_ansi_c((node.text or b"")[2:-1]))
            case "string" | "concatenation" | "translated_string" | "command_name":
                return self._of_parts(node)
            case "simple_expansion" | "expansion":
                return self._variable(node, raw)
            case "command_substitution" | "process_substitution":
                is_here = re.fullmatch(r"\$\(pwd\)|`pwd`", raw.strip())
                return Word(self.cwd) if is_here and self.cwd else Word(UNKNOWN, self._substitute(node))
            case _ if not node.is_named:
                return Word(raw)
            case _:
                return Word(UNKNOWN, _joined([self.of(each) for each in node.named_children]).sources)

    def _of_parts(self, node: "Node") -> Word:
        if node.type != "string":
            return _joined([self.of(each) for each in node.children])
        # The string is cut up by position, because the parser has no node for a newline inside it.
        text, parts, start = node.text or b"", list[Word](), 1
        for each in (*(each for each in node.named_children if each.type != "string_content"), None):
            end = each.start_byte - node.start_byte if each else len(text) - 1
            parts.append(Word(re.sub(r'\\([$`"\\])', r"\1", text[start:end].decode(errors="replace"))))
            if each:
                parts += [Word(re.split(r"\S", _raw(each))[0]), self.of(each)]
                start = each.end_byte - node.start_byte
        return _joined(parts)

    def of_here_document(self, node: "Node") -> Word:
        start, body = (next((n for n in node.children if n.type == t), None) for t in ("heredoc_start", "heredoc_body"))
        if not (start and body):
            return Word("")
        if re.search(r"""['"\\]""", _raw(start)):
            return Word(_raw(body))
        found = [self.of(each).sources for each in body.named_children if each.type != "heredoc_content"]
        # The parser misses backtick substitutions in a here-document, so they are searched for here.
        found += map(self._substitute, re.findall(r"(?<!\\)`([^`]*)`", _raw(body)))
        return Word(_raw(body), frozenset[str]().union(*found))

    def _tilde(self, text: str) -> str:
        if re.match("~(/|$)", text):
            return self._home + text[1:]
        return os.path.expanduser(text) if re.match(r"~\w+(/|$)", text) else text

    def _variable(self, node: "Node", raw: str) -> Word:
        if not (plain := re.fullmatch(r"\$(\w+|\W)|\$\{(\w+)(:?[?=-][^}]*)?\}", raw.strip())):
            return Word(UNKNOWN, _joined([self.of(each) for each in node.named_children]).sources)
        name, fallback = plain[1] or plain[2], [self.of(each) for each in node.named_children[1:]]
        known = {"PWD": Word(self.cwd or UNKNOWN), "IFS": Word(" ")} | self._variables
        if name in known:
            return known[name]
        # The environment is clean, so a variable that the text never sets is empty.
        is_set = _SET_BY_THE_SHELL.fullmatch(name) or re.search(rf"(?<![\w${{]){name}\b", self._command)
        return Word(UNKNOWN) if is_set or "?" in (plain[3] or "") else _joined(fallback)


def _alternatives(text: str) -> list[str]:
    done, pending = list[str](), [text]
    while pending and len(done) + len(pending) <= _MOST_ALTERNATIVES:
        each = pending.pop(0)
        if braces := _BRACES.search(each):
            pending += [each[: braces.start()] + choice + each[braces.end() :] for choice in braces[1].split(",")]
        else:
            done.append(each)
    return done + pending
