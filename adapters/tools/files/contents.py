"""The reads `read_file` and `search_files`."""

import math
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue

from ....engine.core.arguments import Arguments, Target, Text
from ....engine.core.card_contents import Finding
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_READ_BYTES
from ....engine.core.redaction import redact
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, size
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...changes.file_view import FileView
from ...config.values import not_a_flag
from ..arguments import EncodingName, FollowedPath, Limit
from .opening import open_regular
from .text import read_excerpt
from .walking import Walk

_SEARCH_SECONDS = 60
_MATCHING_SECONDS = 5
_MOST_REPEATS = 10_000
_AROUND_MATCH = 100

_Bytes = Annotated[int, Field(ge=0, lt=2**62), BeforeValidator(not_a_flag)]


class ReadFileArgs(Arguments):
    path: FollowedPath = Field(description="A text file.")
    offset: _Bytes | None = Field(None, description="First byte to read.")
    length: _Bytes | None = Field(None, description="Bytes to read.")
    encoding: EncodingName | None = Field(None, description="If the guess is wrong.")


class SearchArgs(Arguments):
    path: FollowedPath = Field(description="A folder or a file.")
    pattern: Text = Field(description="Text to find, in any case.")
    regex: bool = Field(False, description="The pattern is a regular expression.")
    limit: Limit = Field(100, description="The most matches to return.")


def read_file(args: ReadFileArgs, context: Context) -> Reading:
    view = FileView(context.earlier)
    with open_regular(args.path, context, view) as file:
        total, offset = os.fstat(file.fileno()).st_size, args.offset or 0
        wanted = total if args.offset is None and args.length is None else args.length or 0
        if wanted > MAX_READ_BYTES:
            message = f"That is {wanted:,} bytes of {args.path}; one read takes {MAX_READ_BYTES:,} at most."
            raise Refusal("too_large", message, "Read a range of it, with offset and length.")
        length = MAX_READ_BYTES if args.length is None else args.length
        excerpt = read_excerpt(file, min(offset, total), length, args.encoding)
    if excerpt is None:
        raise Refusal("unsupported", f"{args.path} is not text.", "To learn what it is, audit_folder its folder.")
    end = offset + excerpt.bytes
    result: JsonObject = {
        "path": args.path,
        "size_bytes": total,
        "encoding": excerpt.encoding,
        **({"exposed": True} if args.path in context.policy.exposed else {}),
        "offset": offset,
        "next_offset": end if end < total else None,
        **view.note_on(args.path),
        "text": excerpt.text,
    }
    summary = f"{size(excerpt.bytes)} of {size(total)}, {excerpt.encoding}"
    return Reading(result, summary, [Target("path", args.path)], bytes=excerpt.bytes)


def _matcher(args: SearchArgs) -> Callable[[str], Any]:
    # This uses `regex` and not `re`, which cannot be given a time-out and so could backtrack for ever.
    import regex

    # Large counted repeats are refused, because compiling unrolls them and nested ones multiply.
    counts = re.findall(r"\{\s*(\d+)", args.pattern) if args.regex else []
    if math.prod(max(1, int(count)) for count in counts) > _MOST_REPEATS:
        raise BadInput("bad_argument", "The pattern's counted repeats are too large.", "Use + or * for them.")
    try:
        pattern = regex.compile(args.pattern if args.regex else regex.escape(args.pattern), regex.I | regex.M)
    except (regex.error, RecursionError, OverflowError) as error:
        raise BadInput("bad_argument", f"The pattern is not a regular expression: {error}.", "Correct it.") from error

    left = float(_MATCHING_SECONDS if args.regex else _SEARCH_SECONDS * 2)

    def search(text: str) -> Any:
        nonlocal left
        started = time.monotonic()
        try:
            if left <= 0:
                raise TimeoutError
            return pattern.search(text, timeout=left)
        except (TimeoutError, MemoryError):
            message = "The pattern takes too long to match."
            raise BadInput("bad_argument", message, "Simplify it, or search less.") from None
        finally:
            left -= time.monotonic() - started

    return search


class _Search:
    def __init__(self, args: SearchArgs, context: Context) -> None:
        self.files = self.bytes = 0
        self.walk = Walk(context)
        self._context = context
        self._search = _matcher(args)

    def matches_in(self, path: str, status: os.stat_result) -> Iterator[JsonObject]:
        # Names and contents are redacted before they are matched. Otherwise a series of patterns could spell out a
        # secret.
        if self._search(redact(os.path.basename(path))):
            yield {"path": path, "line": None, "text": "(its name matches)"}
        if status.st_size > MAX_READ_BYTES:
            return self.walk.skip(path, f"over {MAX_READ_BYTES:,} bytes")
        excerpt = None
        with self.walk.skipping(path), open_regular(path, self._context, self.walk.view) as file:
            excerpt = read_excerpt(file)
        if excerpt is None:
            return None
        self.files, self.bytes = self.files + 1, self.bytes + excerpt.bytes
        if (contents := excerpt.text.replace("\r\n", "\n")) and self._search(contents):
            for number, line in enumerate(contents.removesuffix("\n").split("\n"), start=1):
                if match := self._search(line):
                    start = max(0, match.start() - _AROUND_MATCH)
                    end = match.start() + 2 * _AROUND_MATCH
                    text = f"{'…' if start else ''}{line[start:end]}{'…' if end < len(line) else ''}"
                    yield {"path": path, "line": number, "text": text}
        return None


def search_files(args: SearchArgs, context: Context) -> Reading:
    context.policy.check_read(args.path)
    if not args.pattern:
        raise BadInput("bad_argument", "The pattern is empty.", "Give the text to find.")
    search = _Search(args, context)
    status = search.walk.view.lstat(args.path)
    found: list[JsonObject] = []
    complete, deadline = True, time.monotonic() + _SEARCH_SECONDS
    for path, each in search.walk.files(args.path) if stat.S_ISDIR(status.st_mode) else [(args.path, status)]:
        found += search.matches_in(path, each)
        if len(found) > args.limit or time.monotonic() > deadline:
            complete = False
            break
    found = found[: args.limit]
    matches: list[JsonValue] = [*found]
    result: JsonObject = {"files_searched": search.files, "complete": complete, "matches": matches}
    paths = [str(match["path"]) for match in found]
    findings = [
        Finding(severity="info", kind="match", subject=path, evidence=counted(paths.count(path), "match", "matches"))
        for path in dict.fromkeys(paths)
    ]
    summary = f"{counted(len(found), 'match', 'matches')} in {counted(search.files, 'text file')}"
    targets = [Target("path", path) for path in dict.fromkeys([args.path, *paths])]
    return Reading(
        result | search.walk.skipped() | search.walk.view.note_on(args.path),
        summary + ("" if complete else ", stopped early"),
        targets,
        findings,
        search.bytes,
    )
