"""The commits that a push would send, and any secret in them."""

import re
import tempfile
from collections.abc import Collection, Iterator
from typing import IO

from ....engine.core.errors import Refusal
from ....engine.core.redaction import secret_spans
from ....engine.core.wording import size
from ...changes.git.scratch import Scratch

MOST_SEARCHED_BYTES = 200_000_000
_PIECE_BYTES = 1_000_000


def check_holds_no_secret(scratch: Scratch, tip: str, known: Collection[str]) -> None:
    """Each commit's message and added lines are searched. A secret that a later commit removes would be sent too."""
    given = "".join(f"{line}\n" for line in (tip, *(f"^{each}" for each in known))).encode()
    command = ("log", "--stdin", "--format=%x01%H%n%w(0,1,1)%B", "--cc", "--text", "-U0", "-M", "--root")
    with tempfile.TemporaryFile() as log:
        scratch.run(*command, given=given, into=log)
        if log.tell() > MOST_SEARCHED_BYTES:
            message = f"Those commits add over {size(MOST_SEARCHED_BYTES)}, which is too much to search for secrets."
            raise Refusal("too_large", message, "Push them with git itself.")
        log.seek(0)
        for commit, place, text in _additions(log):
            if secret_spans(text):
                message = f"Commit {commit[:7]} has what looks like a secret in {place}, so nothing is pushed."
                raise Refusal(
                    "holds_secret", message, "Take it out of that commit. If it is no secret, push with git itself."
                )


def _additions(log: IO[bytes]) -> Iterator[tuple[str, str, str]]:
    commit, place, added, columns = "", "", bytearray(), 0
    for line in log:
        heading = re.match(rb"\x01(\w+)|diff --(?:git .* \"?b/|cc )(.*?)\"?$", line)
        if heading or len(added) > _PIECE_BYTES:
            yield commit, place, added.decode(errors="replace")
            # A secret can lie across the cut in a long file.
            del added[: None if heading else -10_000]
        if heading:
            commit = heading[1].decode() if heading[1] else commit
            place, columns = "its message" if heading[1] else heading[2].decode(errors="replace"), 0
        elif line.startswith(b"@@"):
            columns = len(line) - len(line.lstrip(b"@")) - 1
        elif place == "its message" or (columns and line.startswith(b"+" * columns)):
            # Without its zero bytes, a token in UTF-16 reads as it does in ASCII.
            added += line[columns or 1 :].replace(b"\0", b"")
    yield commit, place, added.decode(errors="replace")
