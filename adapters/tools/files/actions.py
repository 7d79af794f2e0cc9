"""Preparing `trash` and `move`."""

import operator
import os
from typing import Self

from pydantic import Field

from ....engine.core.arguments import Arguments, Target
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_PATHS_PER_CARD
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import Policy, is_within
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ...config.settings import Settings
from ...system.files import nearest_existing
from ..arguments import Destination, Paths, path_target
from .file_types import category
from .patterns import NamePattern, matcher
from .planning import Planner
from .preview import prepared
from .relocations import Relocations


class TrashArgs(Arguments):
    paths: Paths = Field(description="Files, links or folders.")
    pattern: NamePattern | None = Field(
        None, description="Like *.pdf: take the matching names in the folders given.", exclude_if=operator.not_
    )

    def targets(self) -> list[Target]:
        return [path_target(path) for path in self.paths]

    def takes(self, path: str) -> bool:
        """Whether a path that matches the pattern belongs on the card."""
        return True

    @property
    def is_exact(self) -> bool:
        return not self.pattern

    def made_exact(self, policy: Policy) -> Self:
        if not self.pattern:
            return self
        paths: list[str] = []
        for folder in map(os.path.realpath, self.paths):
            policy.check_read(folder)
            if os.path.isfile(folder):
                raise BadInput(
                    "bad_argument", f"{folder} is not a folder.", "Give a pattern with folders, or no pattern."
                )
            names = sorted(filter(matcher(self.pattern), os.listdir(folder)))
            denied = policy.denylist.among(folder, names)
            paths += filter(self.takes, (os.path.join(folder, name) for name in names if name not in denied))
        if not paths:
            step = suggest("To see what is there", "read list-folder", self.paths[0])
            raise Refusal("file_not_found", f"Nothing in {some(self.paths)} matches {self.pattern}.", step)
        if len(paths) > MAX_PATHS_PER_CARD:
            message = f"{self.pattern} matches {len(paths):,} names; the limit for a card is {MAX_PATHS_PER_CARD:,}."
            raise Refusal("too_large", message, "Use a narrower pattern for each of several cards.")
        return self.model_validate(self.model_dump() | {"paths": paths, "pattern": None})


class MoveArgs(TrashArgs):
    to: Destination = Field(description="A folder (end a new one with /), or a new name.")
    by_type: bool = Field(
        False, description="Sort into Documents, Images and so on, inside `to`.", exclude_if=operator.not_
    )

    def targets(self) -> list[Target]:
        return [*super().targets(), path_target(nearest_existing(self.to))]

    def takes(self, path: str) -> bool:
        return not is_within(self.to, path) and not (self.by_type and os.path.isdir(path))

    def made_exact(self, policy: Policy) -> Self:
        # What a pattern matches goes into a folder, even if only one name happens to match.
        into = {"to": os.path.join(self.to, "")} if self.pattern else {}
        return super().made_exact(policy).model_copy(update=into)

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
