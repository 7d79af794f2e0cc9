"""Where Sayso may work. Paths come in absolute and resolved; only `Contents` touches a disk."""

import os.path
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from fnmatch import translate
from functools import cache, cached_property, lru_cache, partial
from itertools import takewhile
from typing import Protocol, Self

from .denylist import COPIES, NAMES, PRIVATE_KEY, SHAREABLE_NAMES
from .errors import Refusal
from .next_step import suggest

ADDED_BY_SETTINGS = "denied by your settings"
_MOST_ORIGINALS = 8


def ancestors(path: str) -> Iterator[str]:
    while (parent := os.path.dirname(path)) != path:
        yield (path := parent)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def fold(text: str) -> str:
    # Some file systems ignore letter case and the encoding of accents, so the denylist must ignore them too.
    return unicodedata.normalize("NFC", text).casefold()


def _matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(translate(fold(pattern)) for pattern in patterns) or "(?!)")


@cache
def _name_rules() -> list[tuple[str, re.Pattern[str]]]:
    return [(what, _matcher(patterns)) for what, patterns in NAMES.items()]


def with_originals(name: str) -> list[str]:
    """A name, and those that it would be an editor's or a backup's copy of."""
    names = [name]
    for each in names:
        matches = (re.fullmatch(pattern, each) for pattern in COPIES)
        names += [match[1] for match in matches if match and match[1] not in names][: _MOST_ORIGINALS - len(names)]
    return names


def _clue(pattern: str) -> str:
    """The longest literal part of a pattern. Every name that matches the pattern contains it."""
    return max(re.split(r"[*?]", re.sub(r"\[.*\]", "?", fold(pattern)).rpartition("/")[2]), key=len)


def _could_match(clues: re.Pattern[str], location_names: Collection[str], name: str) -> bool:
    """No entry whose name fails this is denied, wherever it is."""
    return (folded := fold(name)) in location_names or clues.search(folded) is not None


class Contents(Protocol):
    """What the denylist asks about a path that a built-in name rule would deny."""

    def is_folder(self, path: str) -> bool: ...

    def holds_no_key(self, path: str) -> bool:
        """Whether the whole file is recognised, as a certificate for example, and has no private key in it."""
        ...


class Denylist:
    def __init__(self, locations: Mapping[str, str], added_names: Collection[str], contents: Contents) -> None:
        """`locations` maps each denied absolute path to what it holds."""
        self.contents = contents
        self._exposed = frozenset[str]()
        # No rule names these folders or any above them, whatever is on disk. So a card's paths share one judgement.
        self._plain_folders = set[str]()
        self._locations = {fold(path): what for path, what in locations.items()}
        self._parents = {fold(parent): path for path in locations for parent in ancestors(path)}
        self._added, self._has_added_names = _matcher(added_names), bool(added_names)
        self._any_name = _matcher(pattern for patterns in NAMES.values() for pattern in patterns)
        self._in_a_folder = _matcher(pattern for patterns in NAMES.values() for pattern in patterns if "/" in pattern)
        self._shareable = _matcher(SHAREABLE_NAMES)
        clues = {_clue(each) for patterns in (*NAMES.values(), added_names) for each in patterns}
        self._clues = [clue for clue in clues if not any(other in clue for other in clues - {clue})]
        location_names = {os.path.basename(path) for path in self._locations}
        any_clue = re.compile("|".join(map(re.escape, self._clues)))
        self.locations = tuple(locations)
        # A card asks about each path several times, and a project's names repeat.
        self._may_be_denied = lru_cache(50_000)(partial(_could_match, any_clue, location_names))

    def exposing(self, paths: Iterable[str]) -> Self:
        """The same denylist, but with the built-in name rules lifted from these files."""
        lifted = copy(self)
        lifted._exposed = frozenset(paths)
        return lifted

    def name_rule(self, path: str) -> str | None:
        """What a built-in rule takes a file of this name to be, if anything."""
        if not self._may_be_denied(path.rpartition(os.sep)[2]):
            return None
        folder, name = os.path.split(fold(path))
        if self._shareable.match(name):
            return None
        for each in with_originals(name):
            for spelling in (each, f"{os.path.basename(folder)}/{each}"):
                if self._any_name.match(spelling) and (spelling is each or self._in_a_folder.match(spelling)):
                    return next(what for what, matcher in _name_rules() if matcher.match(spelling))
        return None

    def among(self, folder: str, names: Collection[str]) -> dict[str, str]:
        """Which of a folder's entries are denied, and why. One substring search clears most folders at once."""
        joined = fold("/".join(names))
        if fold(folder) not in self._parents and not any(map(joined.__contains__, self._clues)):
            return {}
        doubtful = filter(self._may_be_denied, names)
        return {name: why for name in doubtful if (why := self.why_entry(os.path.join(folder, name), name))}

    def why_entry(self, path: str, name: str) -> str | None:
        """Why one entry is denied, leaving aside the folders above it."""
        if not self._may_be_denied(name):
            return None
        if what := self._locations.get(fold(path)):
            return what
        if self._has_added_names and any(map(self._added.match, with_originals(fold(name)))):
            return ADDED_BY_SETTINGS
        if (what := self.name_rule(path)) is None or (path in self._exposed and not self.contents.is_folder(path)):
            return None
        return None if what == PRIVATE_KEY and self.contents.holds_no_key(path) else what

    def why(self, path: str) -> str | None:
        folder, name = os.path.split(path)
        if (what := self.why_entry(path, name)) or folder in self._plain_folders:
            return what
        above = [*takewhile(lambda place: place not in self._plain_folders, ancestors(path))]
        what = next(filter(None, (self.why_entry(place, os.path.basename(place)) for place in above)), None)
        if not (what or any(map(self.name_rule, above))):
            self._plain_folders.add(folder)
        return what

    def check(self, path: str) -> None:
        if what := self.why(path):
            message = f"{path} is on the denylist ({what})."
            if self.exposing([path]).why(path):
                raise _denied(message)
            raise Refusal("denied", message, suggest("To let commands and agents use this one file", "expose", path))

    def is_location(self, path: str) -> bool:
        """Whether a path is denied for where it is, and not for its name."""
        return fold(path) in self._locations

    def check_holds_no_location(self, path: str) -> None:
        if location := self._parents.get(fold(path)):
            raise _denied(f"{path} is the place for {location}, which is on the denylist ({self.why(location)}).")


def _denied(message: str) -> Refusal:
    return Refusal("denied", message, "Sayso never reads or changes it. If you mean to, do that yourself.")


@dataclass(frozen=True)
class Policy:
    allowed: tuple[str, ...]
    build_denylist: Callable[[], Denylist] = field(compare=False)
    exposed: tuple[str, ...] = ()
    lock: str | None = None  # If the agent was locked to one folder, this is that folder.

    def exposing(self, paths: Iterable[str]) -> Self:
        """The same policy, with exactly these files exposed."""
        return replace(self, exposed=tuple(paths))

    def locked_to(self, folder: str) -> Self:
        """The same policy, allowing only what is both allowed and in one folder."""
        if any(is_within(folder, each) for each in self.allowed):
            return replace(self, allowed=(folder,), lock=folder)
        return replace(self, allowed=tuple(each for each in self.allowed if is_within(each, folder)), lock=folder)

    def exposed_in(self, folder: str) -> list[str]:
        return [path for path in self.exposed if is_within(path, folder)]

    @cached_property
    def denylist(self) -> Denylist:
        """The denylist is built on first use, because that takes milliseconds and many actions touch no file."""
        return self.build_denylist().exposing(self.exposed)

    def check_read(self, path: str) -> None:
        self.denylist.check(path)
        if not any(is_within(path, folder) for folder in self.allowed):
            raise self._not_allowed(f"{path} is outside the allowed folders.", path)

    def folder_of(self, path: str) -> str:
        """The innermost allowed folder that holds the path."""
        self.check_read(path)
        return max((folder for folder in self.allowed if is_within(path, folder)), key=len)

    def check_change(self, path: str) -> None:
        """Refuse to remove, move or create this path unless its parent folder is allowed and nothing in it is a denied
        location.
        """
        self.denylist.check(path)
        self.denylist.check_holds_no_location(path)
        parent = os.path.dirname(path)
        if not any(is_within(parent, folder) for folder in self.allowed):
            place = "an allowed folder itself, not in one" if path in self.allowed else "outside the allowed folders"
            raise self._not_allowed(f"{path} is {place}.", parent)

    def _not_allowed(self, message: str, folder: str) -> Refusal:
        if self.lock and not is_within(folder, self.lock):
            return Refusal("not_allowed", message, f"This agent is locked to {self.lock}. Work inside that folder.")
        return Refusal("not_allowed", message, suggest("To let Sayso work there", "allow", folder))
