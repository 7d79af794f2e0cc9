"""The values that several groups of methods take and return: paths, positions and the CLI's JSON."""

import json
import os
from collections.abc import Iterable
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from ...engine.core.card_contents import Comment
from ...engine.core.errors import BadInput
from ...engine.views.base import View
from ..config.filters import LAST_POSITION
from ..config.values import as_list

Needs = str | list[str] | tuple[str, ...] | set[str] | None


def _usable(path: str | PurePath) -> str:
    if "\0" in str(path):
        raise ValueError("should be a path")
    return str(path)


PathLike = Annotated[str | PurePath, AfterValidator(_usable)]
Position = Annotated[int, Field(ge=0, le=LAST_POSITION)]
Json = dict[str, Any]


def path_list(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [*map(os.fspath, as_list(paths))]


def plain(view: View) -> Json:
    """A view as parsing its JSON would give it, with lists in place of tuples."""
    return json.loads(json.dumps(view.as_json()))


def need_list(needs: Needs) -> list[str]:
    return [*needs] if isinstance(needs, list | tuple | set) else [] if needs is None else [needs]


def comment_list(comments: Iterable[tuple[str | os.PathLike[str], int, str]]) -> list[Comment]:
    try:
        return [Comment(path=os.fspath(path), line=line, text=text) for path, line, text in comments]
    except (TypeError, ValueError) as error:
        raise BadInput(
            "bad_argument", "A comment is a path, a line from 1 up, and a text.", "Give each as a tuple."
        ) from error
