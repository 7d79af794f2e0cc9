"""Checking and measuring each move, trashing or restoring that a card will do."""

import os
from collections.abc import Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil

from ....engine.core.comparison import Footprint
from ....engine.core.denylist import PRIVATE_KEY
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import fold, is_within
from ....engine.core.wording import size
from ....engine.ports.tools import Context
from ...changes.moved_items import MoveKind
from ...system.files import Inode, identity_of, is_direct, longest_name, nearest_existing
from ...system.recycle_bin import Keep
from ...system.survey import Survey, first_uncopyable, survey
from ...system.trash import TrashCan, trash_for
from ...system.volumes import mount_points, volume_root
from .ignore_rules import check_stay_ignored
from .relocations import Relocation, check_no_writes_are_lost

_STALE = {"file_not_found": "as it is gone", "destination_exists": "as its new place has been taken"}


@dataclass(frozen=True)
class Planned:
    step: Relocation
    survey: Survey


class Planner:
    """Plans the steps of one card."""

    def __init__(self, context: Context, private_trash: str | None = None, keep: Keep | None = None) -> None:
        self.planned: list[Planned] = []
        self.cleared: list[str] = []
        self.skipped: dict[str, list[str]] = {}  # This maps each reason to the paths that are left out for it.
        self.policy = context.policy
        self._first_refusal: Refusal | None = None
        self._context = context
        self._private_trash = private_trash
        self._keep = keep
        self._mounts = mount_points()
        self._footprint = Footprint()
        self._linked: set[Inode] = set()
        self._to_copy: dict[str, int] = {}

    @contextmanager
    def skipping_if_stale(self, path: str) -> Generator[None]:
        """In a refresh, leave an item out if it cannot be moved any more, so that there is a card for the rest."""
        try:
            yield
        except Refusal as refusal:
            if not self._context.is_refresh or refusal.code not in _STALE:
                raise
            self.skip(path, _STALE[refusal.code], refusal)

    def skip(self, path: str, why: str, refusal: Refusal | None = None) -> None:
        """`refusal` is given if it is to be the answer where nothing else is left."""
        self.skipped.setdefault(why, []).append(path)
        self._first_refusal = self._first_refusal or refusal

    def check_whole(self) -> None:
        """Refuse what is wrong with the steps taken together."""
        if not self.planned and self._first_refusal:
            raise self._first_refusal
        check_no_writes_are_lost((each.step, each.survey) for each in self.planned)
        check_stay_ignored([(each.step, each.survey) for each in self.planned], self.policy)

    def trash(self, source: str, tidy: tuple[str, ...] = ()) -> None:
        self._check_source(source)
        self._add("trash", source, None, trash_for(source, self._mounts, self._private_trash, self._keep), tidy)

    def move(self, source: str, destination: str, tidy: tuple[str, ...] = ()) -> None:
        self._check_source(source)
        if is_within(os.path.dirname(destination), source):
            raise BadInput("bad_argument", f"{source} cannot be moved into itself.", "Choose another destination.")
        self._check_destination(destination, source)
        self._add("move", source, destination, None, tidy)

    def restore(self, location: str, original: str, can: TrashCan) -> None:
        self._check_destination(original, location)
        self._add("restore", location, original, can, ())

    def _check_source(self, source: str) -> None:
        self.policy.check_change(source)
        _check_direct(source)
        try:
            os.lstat(source)
        except (FileNotFoundError, NotADirectoryError):
            raise _not_found(source) from None
        if mount := next((mount for mount in self._mounts if is_within(mount, source)), None):
            raise Refusal("unsupported", f"{mount} is a mount point, so {source} cannot be moved.", "Unmount it first.")
        _check_writable(os.path.dirname(source))
        self._reserve(source)

    def _check_destination(self, destination: str, source: str) -> None:
        denylist = self.policy.denylist
        # The file is not at its destination yet, so its contents are judged where it is.
        if denylist.name_rule(destination) == PRIVATE_KEY and denylist.contents.holds_no_key(source):
            self.cleared.append(destination)
        self._context.clearing(self.cleared[-1:]).policy.check_change(destination)
        _check_direct(destination)
        landing = nearest_existing(destination)
        if landing == destination or not os.path.isdir(landing):
            message = f"{landing} already exists, and Sayso never overwrites."
            raise Refusal("destination_exists", message, "Choose another destination, or move that one away first.")
        # The nearest existing folder must be allowed too, or new folders would be created outside the allowed ones.
        self.policy.check_read(landing)
        _check_writable(landing)
        longest = longest_name(landing)
        if any(len(os.fsencode(name)) > longest for name in destination[len(landing) :].split(os.sep)):
            raise BadInput("bad_argument", f"A name in {destination} is over {longest} bytes.", "Shorten it.")
        self._reserve(destination)

    def _reserve(self, path: str) -> None:
        if other := self._footprint.owner_of(path):
            clash = "would be used twice" if other == path else f"overlaps {other}"
            raise Refusal("overlap", f"{path} {clash} in this card.", "Leave one of them out.")
        self._footprint.add(path, [path])

    def _add(
        self, kind: MoveKind, source: str, destination: str | None, can: TrashCan | None, tidy: tuple[str, ...]
    ) -> None:
        found = survey(source, self._context, self._linked)
        if found.kind == "device":
            raise Refusal("unsupported", f"{source} is a device.", "Sayso moves files, links and folders.")
        # A folder must itself be writable to get a new parent, because its `..` entry is rewritten.
        if found.kind == "folder" and os.path.dirname(destination or "") != os.path.dirname(source):
            _check_writable(source)
        landing = nearest_existing(destination) if destination else None
        volume = volume_root(landing or (can.folder if can else source), self._mounts)
        copies = volume != volume_root(os.path.dirname(source), self._mounts)
        if copies:
            self._check_copy(source, found, volume)
        step = Relocation(
            kind=kind,
            source=source,
            destination=destination,
            can=can,
            identity=found.identity,
            fingerprint=found.fingerprint,
            mark=found.mark,
            size_bytes=found.size_bytes,
            shared_bytes=found.shared_bytes,
            landing=landing,
            landing_identity=identity_of(landing) if landing else None,
            tidy=tidy,
            copies=copies,
        )
        self.planned.append(Planned(step, found))

    def _check_copy(self, source: str, found: Survey, volume: str) -> None:
        if obstacle := first_uncopyable(source):
            raise Refusal(
                "unsupported",
                f"{source} would be copied to another volume, but {obstacle} is a socket, pipe, device, "
                "unreadable file or read-only folder.",
                "Deal with that entry first, or stay on this volume.",
            )
        needed = self._to_copy[volume] = self._to_copy.get(volume, 0) + min(found.size_bytes, found.disk_bytes)
        if needed > (free := psutil.disk_usage(volume).free):
            message = f"This would copy {size(needed)} to the volume at {volume}, which has {size(free)} free."
            raise Refusal("no_space", message, "Free some space there first.")


def _not_found(path: str) -> Refusal:
    folder, name = os.path.split(path)
    hint = suggest("To see what is there", "read list-folder", nearest_existing(folder))
    with suppress(OSError):
        # A name that differs only in case or in its accents' encoding can look identical on screen. It is suggested,
        # and never assumed.
        if twin := next((other for other in os.listdir(folder) if fold(other) == fold(name)), None):
            hint = f"A name there differs only in case or in how its accents are encoded. To use it, copy: {twin}"
    return Refusal("file_not_found", f"There is no {path}.", hint)


def _check_direct(path: str) -> None:
    # A person's arguments have their links resolved, but the paths that an undo takes from an old card may have gained
    # one.
    if not is_direct(path):
        raise Refusal("file_changed", f"A folder above {path} is now a link.", "Put the real folder back first.")


def _check_writable(folder: str) -> None:
    if not os.access(folder, os.W_OK | os.X_OK):
        raise Refusal("permission_denied", f"You cannot change the folder {folder}.", "Check its permissions.")
