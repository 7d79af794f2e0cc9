"""The one walk over a person's folder. It follows no link, and enters no denied place and no other volume."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from ...engine.core.path_policy import Denylist
from ..system.status import Entry, scan_entries
from ..system.volumes import mount_points

ANOTHER_VOLUME = "another volume"


class Listing(NamedTuple):
    folder: str
    entries: list[Entry]  # These include the hidden ones. Their status can be asked for only until the next listing.
    hidden: dict[str, str]  # This maps the name of each entry that must not be read or entered to the reason.
    subfolders: list[str]  # The walk goes on into the folders with these names. Remove one to skip it.


class Walker:
    def __init__(self, denylist: Denylist) -> None:
        self._denylist = denylist
        self._mounts: dict[str, list[str]] = {}
        for mount in mount_points():
            folder, name = os.path.split(mount)
            self._mounts.setdefault(folder, []).append(name)

    def hidden_among(self, folder: str, names: Collection[str]) -> dict[str, str]:
        """Which of a folder's entries must not be read or entered, and why."""
        volumes = {name: ANOTHER_VOLUME for name in self._mounts.get(folder, ()) if name in names}
        return self._denylist.among(folder, names) | volumes

    def walk(
        self,
        root: str,
        cannot_list: Callable[[str, OSError], object] = lambda folder, error: None,
        passing: Mapping[str, Sequence[str]] = {},
    ) -> Iterator[Listing]:
        """Every folder, each before its subfolders. `cannot_list` is told of any but the root that cannot be listed.

        A folder in `passing` is not listed, and the walk goes straight on into the subfolders that are named there.
        """
        pending = [root]
        while pending:
            if (folder := pending.pop()) in passing:
                pending += [f"{folder}/{name}" for name in passing[folder]]
                continue
            with ExitStack() as stack:
                try:
                    entries = stack.enter_context(scan_entries(folder))
                except OSError as error:
                    if folder == root:
                        raise
                    cannot_list(folder, error)
                    continue
                hidden = self.hidden_among(folder, [entry.name for entry in entries])
                folders = [
                    each.name for each in entries if each.is_dir(follow_symlinks=False) and each.name not in hidden
                ]
                yield Listing(folder, entries, hidden, folders)
            pending += [os.path.join(folder, name) for name in folders]
