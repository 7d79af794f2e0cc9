"""The paths that a card leaves out, each with its reason."""

import os
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto

from ...engine.core.card_lines import Note, naming
from ...engine.core.next_step import NextStep
from ...engine.core.path_policy import ancestors


class Reason(StrEnum):
    EXCLUDED = auto()
    TIED = auto()
    DENIED = auto()
    HIDDEN_IN_GIT = auto()  # The file is denied and tracked, so a merge or a checkout can have written it.
    HOLDS_HIDDEN = auto()
    IGNORE_RULE = auto()
    SPECIAL = auto()
    UNREADABLE = auto()
    POWER_CUT = auto()
    PRIVATE_LINK = auto()
    PRIVATE_FOLDER = auto()
    HOOK = auto()
    SETTINGS = auto()
    HAS_LOGINS = auto()
    SPARSE = auto()
    NOT_CHECKED_OUT = auto()
    UNKNOWN_TO_GIT = auto()
    NO_REPOSITORY = auto()
    WORK_TREE = auto()
    RUNS_COMMANDS = auto()
    UNFINISHED = auto()
    OF_THE_UNFINISHED = auto()
    CHANGED_SINCE = auto()
    NOT_IN_GIT = auto()
    NOT_IN_THE_TRASH = auto()

    @property
    def is_a_source(self) -> bool:
        """Whether a program's build may have used its own version of such a path, in place of the person's."""
        return self in (Reason.EXCLUDED, Reason.TIED, Reason.CHANGED_SINCE, Reason.OF_THE_UNFINISHED, Reason.POWER_CUT)


# A reason that is missing here is not worth a line, or has one of its own.
_HEADINGS = {
    Reason.EXCLUDED: "Left out",
    Reason.DENIED: "Left out, being denied or hidden from the workspace",
    Reason.HIDDEN_IN_GIT: "Not written, being denied or hidden from the workspace",
    Reason.TIED: "Left out along with that, being part of the same rename, database or rebuildable folder",
    Reason.HOLDS_HIDDEN: "Stays where it is, with the folders around it, being denied or hidden",
    Reason.IGNORE_RULE: "Left out, because git would no longer ignore a denied file, such as .env",
    Reason.SPECIAL: "Left out, being sockets, pipes or devices",
    Reason.UNREADABLE: "Left out, being unreadable",
    Reason.POWER_CUT: "Left out, being empty after the program was cut off, as a power cut leaves a file",
    Reason.PRIVATE_LINK: "Stays behind, as it links to something that only the sandbox has",
    Reason.PRIVATE_FOLDER: "Stays behind, as it links to something that only the sandbox has. To make it again, "
    "run the command that installs it yourself, such as python -m venv, uv sync or npm install",
    Reason.HOOK: "Git hooks stay behind",
    Reason.SETTINGS: "Git settings stay behind",
    Reason.HAS_LOGINS: "Stays as it is, because yours has a login that the workspace's copy lacks",
    Reason.SPARSE: "Stays checked out, because the settings of the sparse checkout stay behind",
    Reason.NOT_CHECKED_OUT: "Left out, as a sparse checkout hides its new version, unless you include those settings",
    Reason.UNKNOWN_TO_GIT: "Stays behind, being in a git folder and unknown to Sayso",
    Reason.NO_REPOSITORY: "Stays behind, as it is not a sound git folder",
    Reason.WORK_TREE: "Stays behind, because git's record of a worktree would not match its files",
    Reason.RUNS_COMMANDS: "Stays behind, because going on with the rebase would run its exec lines",
    Reason.OF_THE_UNFINISHED: "Stays behind, as part of an unfinished merge or rebase",
    Reason.NOT_IN_GIT: "Stays behind, as git ignores it and so no branch can hold it",
    Reason.CHANGED_SINCE: "Left out, as it has changed since",
    Reason.NOT_IN_THE_TRASH: "Left out, as what the card removed from it is no longer whole in the Trash. "
    "Have its tool make it again",
}
# The person can overrule these reasons, by including the path.
INCLUDABLE = frozenset(
    {
        *(Reason.HOOK, Reason.SETTINGS, Reason.UNKNOWN_TO_GIT, Reason.RUNS_COMMANDS),
        *(Reason.PRIVATE_LINK, Reason.PRIVATE_FOLDER, Reason.POWER_CUT),
    }
)


class LeftOut(dict[str, Reason]):
    """A folder stands for all that is in it."""

    def add(self, paths: Iterable[str], reason: Reason) -> None:
        for path in paths:
            self.setdefault(path, reason)

    def reason_for(self, path: str) -> Reason | None:
        if not self or path in self:
            return self.get(path)
        return next((self[folder] for folder in ancestors(path) if folder in self), None)

    def covers(self, path: str) -> bool:
        return self.reason_for(path) is not None

    def outermost(self) -> "LeftOut":
        return LeftOut(sorted((path, why) for path, why in self.items() if not self.covers(os.path.dirname(path))))

    def notes(self, to_include: NextStep | None = None) -> Iterator[Note]:
        tops = self.outermost()
        for reason, heading in _HEADINGS.items():
            paths = [path for path, why in tops.items() if why == reason]
            step = to_include if reason in INCLUDABLE else None
            yield from naming(heading, paths, 20, step and step.followed_by(*paths[:1]))
