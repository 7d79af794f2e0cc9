"""Preparing `trash` and `move`."""

import operator
import os
from collections.abc import Sequence
from typing import Self

from pydantic import Field

from ....engine.core.arguments import Arguments, Target
from ....engine.core.errors import BadInput
from ....engine.core.path_policy import Policy, is_within
from ....engine.ports.tools import Context, Prepared
from ....engine.views.base import is_absent
from ...config.settings import Settings
from ...system.files import nearest_existing
from ..arguments import Days, Destination, Paths, path_target
from .file_types import category
from .matching import in_cards, matching
from .patterns import NamePattern
from .planning import Planner
from .preview import prepared
from .relocations import Relocations


class TrashArgs(Arguments):
    paths: Paths = Field(description="Files, links or folders.")
    pattern: NamePattern | None = Field(
        None, description="Like *.pdf: take the matching names in the folders given.", exclude_if=operator.not_
    )
    older_than_days: Days | None = Field(
        None, description="Take the files there that are unchanged this long.", exclude_if=is_absent
    )

    def targets(self) -> list[Target]:
        return [path_target(path) for path in self.paths]

    def takes(self, path: str) -> bool:
        """Whether a path that matches the pattern belongs on the card."""
        return True

    @property
    def is_exact(self) -> bool:
        return not self.pattern and self.older_than_days is None

    def made_exact(self, policy: Policy) -> Sequence[Self]:
        if self.is_exact:
            return [self]
        wanted = self.paths, self.pattern or "*", self.older_than_days
        cards, exact = in_cards([*filter(self.takes, matching(*wanted, policy))], *wanted), self.model_dump()
        return [
            self.model_validate(exact | {"paths": each, "pattern": None, "older_than_days": None}) for each in cards
        ]


class MoveArgs(TrashArgs):
    to: Destination = Field(description="A folder (end a new one with /), or a new name.")
    by_type: bool = Field(
        False, description="Sort into Documents, Images and so on, inside `to`.", exclude_if=operator.not_
    )

    def targets(self) -> list[Target]:
        return [*super().targets(), path_target(nearest_existing(self.to))]

    def takes(self, path: str) -> bool:
        return not is_within(self.to, path) and not (self.by_type and os.path.isdir(path))

    def made_exact(self, policy: Policy) -> Sequence[Self]:
        # What a pattern matches goes into a folder, even if only one name happens to match.
        into = {"to": os.path.join(self.to, "")} if not self.is_exact else {}
        return [each.model_copy(update=into) for each in super().made_exact(policy)]

    def destination_of(self, path: str) -> str:
        name = os.path.basename(path)
        if self.by_type:
            return os.path.join(self.to, category(name), name)
        into_folder = len(self.paths) > 1 or self.to.endswith(os.sep) or os.path.isdir(self.to)
        return os.path.join(self.to, name) if into_folder else self.to


def prepare_trash(settings: Settings, args: TrashArgs, context: Context) -> Prepared[Relocations]:
    planner = Planner(context, settings.trash, settings.keep)
    for path in args.paths:
        with planner.skipping_if_stale(path):
            planner.trash(path)
    return prepared(args, "Move to Trash", planner)


def prepare_move(args: MoveArgs, context: Context) -> Prepared[Relocations]:
    planner = Planner(context)
    for path in args.paths:
        if args.by_type and os.path.isdir(path):
            raise BadInput(
                "bad_argument", f"{path} is a folder, which has no type.", "To sort its files, add pattern *."
            )
        with planner.skipping_if_stale(path):
            planner.move(path, args.destination_of(path))
    is_padded = any(name != name.strip() for name in args.to.removeprefix(nearest_existing(args.to)).split(os.sep))
    warning = f'The new name starts or ends with a space: "{args.to}"'
    return prepared(args, "Move", planner, [warning] if is_padded else [])
