"""What a source of changes yields. Everything from there to a card is the same for all of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...engine.core.card_lines import Note
from ...engine.core.next_step import NextStep
from .contents import KnownContents, Source
from .file_times import marking_fresh
from .file_view import FileView
from .git.change import RepositoryChange
from .git.trimming import Trims
from .left_out import LeftOut
from .moved_items import MovedItem
from .net_change import NetChange
from .nodes import Edit
from .parcels import Parcel


@dataclass(frozen=True)
class Changes:
    # The edits are sorted by path. A database has one, with its side files folded into both of its states.
    edits: Sequence[Edit]
    contents: Source  # This has the new contents, and any old ones that are no longer on the disk.
    view: FileView  # This shows the files as the card will find them.
    folder: str  # The work was done in this folder.
    since_ns: int  # The work has not seen what was changed in the folder after this time.
    is_current: bool = True  # The edits start from the view. Otherwise they are merged with it.
    git: Sequence[RepositoryChange] = ()
    # These edits of git's hooks and settings follow on from the others, and cross only if they are included.
    withheld: Sequence[Edit] = ()
    left_out: LeftOut = field(default_factory=LeftOut)
    cautions: Sequence[Note] = ()
    branches: Mapping[str, str] = field(default_factory=dict[str, str])  # This maps each work tree to its branch.
    origins: Mapping[str, str] = field(default_factory=dict[str, str])  # These renames are known, by their new paths.
    # These files were written and then left as they had been. Each comes with the time at which it last was.
    restored: Mapping[str, int] = field(default_factory=dict[str, int])
    never_renamed: Collection[str] = ()
    cleared: Collection[str] = ()  # These files are named like secrets, but the program made them.
    unseen: Collection[str] = ()  # The program could not see these real paths, although no rule denies them.
    private_places: Sequence[str] = ()  # The program had folders of its own at these paths.
    by_name: Collection[str] = ()  # These files were written one by one, and so are never folded into a line.
    # This says whether the person has changed a rebuildable folder since the work began.
    has_changed: Callable[[str], bool] = lambda folder: False
    trims: Trims = field(
        default_factory=dict[str, Callable[[bytes], bytes | None]]
    )  # The edits lack these hunks already.
    # What these folders hold has no edits. The view shows those that go as empty.
    parcels: Mapping[str, Parcel] = field(default_factory=dict[str, Parcel])
    stage: str = ""
    from_trash: Sequence[MovedItem] = ()  # What the edits bring back may still be in the Trash, as these items.
    is_undo: bool = False  # The edits lead back to an earlier state, whose commits exist already.

    def unpacked(self) -> "Changes":
        """A workspace's changes, with an edit for all that is in their parcels."""
        net, contents = NetChange(self.edits, parcels=self.parcels), KnownContents(self.contents)
        for place, node in net.waiting_files():
            contents.found_at(place, node)
        edits = marking_fresh(net.unpacked.edits, self.since_ns)
        return replace(self, edits=edits, contents=contents, view=FileView(), parcels={}, stage="")


@dataclass(frozen=True)
class Choice:
    """What the person has asked to leave out, and to let cross all the same."""

    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    # These paths and hunks were named for an earlier card, and need not be among these changes.
    remembered: Collection[str] = ()
    hunks: Sequence[str] = ()
    # This has the file and the text of each hunk that was left out of an earlier card, by its id.
    earlier_hunks: Mapping[str, Sequence[str]] = field(default_factory=dict[str, Sequence[str]])
    branch: str | None = None
    message: str = ""  # On a branch, what was not committed becomes a commit with this message.
    own_tips: Collection[str] = ()  # Earlier cards of the same work made these commits, which this one may replace.


@dataclass(frozen=True)
class Advice:
    """How a source is named in a refusal, and what a person can do next with it."""

    subject: str  # This starts a sentence, as in "Plan p1".
    to_list: str | NextStep  # This shows its paths.
    to_include: NextStep | None = None  # A path is added to this step's arguments.
    # Given the conflicting paths, this says how to settle them.
    to_settle: Callable[[Sequence[str]], str | NextStep] = lambda paths: "Propose it again."
