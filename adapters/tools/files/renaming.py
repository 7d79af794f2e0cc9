"""Preparing `rename`: many old names and their new ones, as one card."""

import operator
import os
from collections.abc import Sequence
from typing import Annotated, Any, Self, cast

from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from ....engine.core.arguments import Arguments, Target, Text
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.path_policy import Policy
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ...system.spelling import why_unusable
from ..arguments import FollowedPath, bounded_list, is_passable, itself, path_target
from .matching import in_cards, matching
from .name_templates import NameTemplate, Renamed, named_by
from .patterns import NamePattern
from .planning import Planner
from .preview import prepared
from .relocations import Relocations


def _in_pairs(value: Any) -> Any:
    """A command line gives OLD NEW OLD NEW as one flat list."""
    if isinstance(value, dict):
        value = list(cast("dict[Any, Any]", value).items())
    elif isinstance(value, list) and all(isinstance(each, str) for each in cast("list[Any]", value)):
        flat = cast("list[str]", value)
        if len(flat) % 2:
            raise ValueError("should give a new name after each old one")
        value = [flat[start : start + 2] for start in range(0, len(flat), 2)]
    return bounded_list(value)


_Pair = Annotated[list[Text], Field(min_length=2, max_length=2)]


class RenameArgs(Arguments):
    pairs: Annotated[list[_Pair], BeforeValidator(_in_pairs)] = Field(
        [], description="Each is an old path and its new name."
    )
    folder: FollowedPath | None = Field(None, description="Where the old names are.", exclude_if=operator.not_)
    template: NameTemplate | None = Field(
        None,
        description="Or a new name for all in folder, of {name} {ext} {n} {date} {time}.",
        exclude_if=operator.not_,
    )
    pattern: NamePattern | None = Field(None, description="Which files, like *.jpg.", exclude_if=operator.not_)
    _without_a_date: list[str] = PrivateAttr(default_factory=list[str])

    @property
    def is_exact(self) -> bool:
        return not self.template

    @property
    def cautions(self) -> list[str]:
        padded = [
            f'The new name starts or ends with a space: "{name}"' for _, name in self.pairs if name != name.strip()
        ]
        undated = f"Named by its time of last change, as it holds no date: {some(self._without_a_date)}"
        return [*padded[:3], *([undated] if self._without_a_date else [])]

    def made_exact(self, policy: Policy) -> Sequence[Self]:
        if not (self.template and self.folder):
            return [self]
        wanted = [self.folder], self.pattern or "*"
        files = [path for path in matching(*wanted, None, policy) if not os.path.isdir(path)]
        if not (renamed := named_by(self.template, [path for card in in_cards(files, *wanted) for path in card])):
            raise Refusal("no_change", "Every file has that name already.", "Give another template.")
        return [self._renaming(card) for card in in_cards(renamed, *wanted)]

    @classmethod
    def _renaming(cls, files: list[Renamed]) -> Self:
        args = cls.parse("rename", {"pairs": [[each.path, each.name] for each in files]})
        args._without_a_date = [os.path.basename(each.path) for each in files if each.is_dated_by_its_file]
        return args

    def targets(self) -> list[Target]:
        return [path_target(old) for old, _ in self.pairs]

    @model_validator(mode="after")
    def _with_whole_paths(self) -> Self:
        if (
            bool(self.pairs) == bool(self.template)
            or (self.template and not self.folder)
            or (self.pattern and self.pairs)
        ):
            raise BadInput("bad_argument", "It is not clear what to rename.", "Give pairs, or a folder and a template.")
        if self.template:
            return self
        pairs: list[list[str]] = []
        for written, new in self.pairs:
            if not written or not is_passable(written + new):
                raise BadInput("bad_argument", f"{written!r} and {new!r} are not both names.", "Give OLD and NEW.")
            if why := why_unusable(new):
                raise BadInput("bad_argument", f"{new!r} cannot be a name: {why}.", "Choose another.")
            old = itself(os.path.join(self.folder or "", os.path.expanduser(written)))
            folder, name = os.path.split(new)
            if name in ("", ".", "..") or (folder and os.path.dirname(itself(new)) != os.path.dirname(old)):
                message = f"{new!r} is not a name in the folder of {old}."
                raise BadInput("bad_argument", message, "Give the new name alone. To change folders, use move.")
            pairs += [] if name == os.path.basename(old) else [[old, name]]
        if not pairs:
            raise BadInput("bad_argument", "Each new name is the same as the old one.", "Give other names.")
        return self.model_copy(update={"pairs": pairs, "folder": None})


def prepare_rename(args: RenameArgs, context: Context) -> Prepared[Relocations]:
    planner = Planner(context)
    for old, name in args.pairs:
        with planner.skipping_if_stale(old):
            planner.move(old, os.path.join(os.path.dirname(old), name))
    return prepared(args, "Rename", planner, args.cautions)
