"""The argument types that tools share. A validated path is absolute, with the links in its folders resolved."""

import operator
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from ...engine.core import lossless
from ...engine.core.arguments import Arguments, Target, Text, check_text
from ...engine.core.errors import Refusal
from ...engine.core.limits import MAX_PATHS_PER_CARD
from ...engine.core.path_policy import is_within
from ..changes.encodings import check_encoding
from ..changes.source import Choice
from ..config.values import as_list, not_a_flag
from ..system.spelling import resolved, why_unusable, with_native_slashes, with_true_name


def is_passable(text: str) -> bool:
    """Whether text can be passed to the OS as a path or an argument: it has no NUL and no stray surrogate."""
    return not re.search("[\0\ud800-\udc7f\udd00-\udfff]", text)


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, PurePath) else value


def _absolute(text: str) -> str:
    check_text("path", text)
    if not text or not is_passable(text):
        raise ValueError("should be a path")
    path = with_native_slashes(os.path.expanduser(text))
    if why := why_unusable(path):
        raise ValueError(f"should be a plain path, but {why}")
    path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
    # A name that is not UTF-8 is escaped in Sayso's JSON. Unescaping it here lets a caller pass it back unchanged.
    return path if os.path.lexists(path) else lossless.unescape(path)


def followed(text: str) -> str:
    return resolved(_absolute(text))


def itself(text: str) -> str:
    """Resolve a path's folders but not its last part, so that a link stays the link even when it is written `link/`."""
    parent, name = os.path.split(_absolute(text))
    parent, name = (parent, name) if name else os.path.split(parent)
    return resolved(os.path.join(parent, name)) if name in ("", ".", "..") else _in(parent, name)


def _in(parent: str, name: str) -> str:
    return with_true_name(os.path.join(resolved(parent), name))


def _destination(text: str) -> str:
    text = with_native_slashes(text)
    if os.path.isdir(_absolute(text)):
        path = followed(text)
        return path if not text.endswith(os.sep) else os.path.join(path, "")
    # A final slash is kept, because it is how a caller asks for a new folder.
    return itself(text) + (os.sep if text.endswith(os.sep) else "")


def bounded_list(value: Any) -> Any:
    paths = as_list(value)
    if hasattr(paths, "__len__") and len(paths) > MAX_PATHS_PER_CARD:
        message = f"That is {len(paths):,} paths for one card; the limit is {MAX_PATHS_PER_CARD:,}."
        raise Refusal("too_large", message, "Name their folder instead, or use several cards.")
    return paths


def _distinct(paths: list[str]) -> list[str]:
    if not paths:
        raise ValueError("should name at least one path")
    return list(dict.fromkeys(paths))


_PathText = Annotated[str, BeforeValidator(_as_text)]
FollowedPath = Annotated[_PathText, AfterValidator(followed)]
Destination = Annotated[_PathText, AfterValidator(_destination)]
PathList = Annotated[list[Annotated[_PathText, AfterValidator(itself)]], BeforeValidator(bounded_list)]
Paths = Annotated[PathList, AfterValidator(_distinct)]
Pid = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(not_a_flag)]
Port = Annotated[int, Field(ge=1, le=65_535), BeforeValidator(not_a_flag)]
EncodingName = Annotated[Text, AfterValidator(check_encoding)]
Days = Annotated[int, Field(ge=0, le=100_000), BeforeValidator(not_a_flag)]
Limit = Annotated[int, Field(ge=1, le=10_000), BeforeValidator(not_a_flag)]


Included = Annotated[
    PathList, Field(description="Git hooks or settings to apply too. Only a person can.", exclude_if=operator.not_)
]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("should hold no NUL")
    return text.strip()


def _hunk_id(text: str) -> str:
    if not re.fullmatch(r"h[0-9a-f]{7}", text := text.strip().lower()):
        raise ValueError("should be a hunk's id, such as h3f9a0c1")
    return text


class ChoiceArgs(Arguments):
    """What a person chooses to leave out of a card, and to let cross although it would stay behind."""

    exclude: PathList = Field([], description="Files or folders to leave out. Name .git to leave out the commits.")
    include: Included = []
    exclude_hunk: Annotated[list[Annotated[str, AfterValidator(_hunk_id)]], BeforeValidator(bounded_list)] = Field(
        [], description="Hunks to leave out, by the ids that a diff gives them.", exclude_if=operator.not_
    )

    branch: Annotated[Text, AfterValidator(_without_nul)] | None = Field(
        None, description="Put the work on this new branch, and leave the checkout alone.", exclude_if=operator.not_
    )
    message: Annotated[Text, AfterValidator(_without_nul)] = Field(
        "", description="On a branch, the message of the commit of what was not committed.", exclude_if=operator.not_
    )

    @property
    def choice(self) -> Choice:
        return Choice(
            self.exclude, self.include, hunks=self.exclude_hunk, branch=self.branch or None, message=self.message
        )


def path_target(path: str) -> Target:
    spellings: list[str] = []
    if path != (home := resolved(os.path.expanduser("~"))) and is_within(path, home):
        spellings.append(os.path.join("~", os.path.relpath(path, home)))
    if (here := _current_folder()) and path != here and is_within(path, here):
        relative = os.path.relpath(path, here)
        spellings.append(os.path.join(".", relative))
        # A relative path counts only if it has a dot or a slash. A bare word such as "build" is probably prose.
        if "." in relative or os.sep in relative:
            spellings.append(relative)
    return Target("path", path, tuple(spellings), partial(_names_another, path))


def _current_folder() -> str | None:
    # A server can outlive the folder that it was started in, and a whole path does not depend on that.
    with suppress(FileNotFoundError):
        return os.getcwd()
    return None


def _names_another(path: str, words: str) -> bool:
    ends = (match.end() for match in re.finditer(r"\w\b|[)\]]", words[:255]))
    return any(os.path.lexists(path + words[:end]) for end in ends)
