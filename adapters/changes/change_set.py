"""The work of a card that changes files, and the checks that every such card passes."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SkipValidation

from ...engine.core.card_lines import Note, as_note
from ...engine.core.errors import BadInput, Refusal
from ...engine.core.limits import MAX_CHANGES_PER_CARD
from ...engine.core.path_policy import ancestors
from ...engine.core.values import JsonObject
from ...engine.core.wording import size
from ...engine.core.work import Work
from ...engine.views.hunks import LineSteps
from ..system.open_files import check_not_in_use
from ..system.trash import TrashCan
from ..system.users import is_ours, is_root
from .file_times import Restored
from .git.change import RepositoryChange
from .left_out import Reason
from .moved_items import MovedItem
from .net_change import NetChange
from .nodes import Edit, Node, is_a, is_closed
from .parcels import Parcel
from .snapshots.repository import SnapshotRepository


class ChangeSet(Work):
    kind = "change_set"

    card: str
    shadow: str  # This is the path of the snapshot repository that holds the files' contents.
    edits: tuple[Edit, ...]  # The edits and the renames are those of a `NetChange`.
    renames: tuple[tuple[str, str], ...] = ()
    can: TrashCan | None = None  # If the change set removes anything, this is the Trash that will take it.
    from_trash: tuple[MovedItem, ...] = ()  # An undo takes these items back out of the Trash, if they are still there.
    command: str | None = None  # If the change set came from a rehearsal, this is the command.
    cwd: str | None = None
    # The command saw the results of these cards, so they must be unchanged when it is applied.
    expects: tuple[str, ...] = ()
    # These files are named like secrets, but are new or hold no key, so this card and its undo may touch them.
    cleared: tuple[str, ...] = ()
    git: tuple[RepositoryChange, ...] = ()
    # For each folder that is summed up in one line, this gives the places in `edits` of the paths that it stands for.
    ignored: tuple[tuple[str, tuple[int, ...]], ...] = ()
    rebuildable: tuple[tuple[str, str], ...] = ()  # Each such folder comes with a fingerprint of all that it holds.
    hidden_moves: tuple[tuple[str, str], ...] = ()  # These denied entries go along with their folders, unread.
    # These are not applied. A plan's later steps see them, and `combine` can include them.
    withheld: tuple[Edit, ...] = ()
    left_out: tuple[tuple[str, Reason], ...] = ()
    branches: tuple[tuple[str, str], ...] = ()  # The work was done with these work trees on these branches.
    # The work was done in this folder, and has not seen what was changed there after this time.
    folder: str = ""
    since_ns: int = 0
    restored: Restored | None = None
    # These cautions cannot be worked out from the edits, so a combined card repeats them.
    caveats: tuple[Annotated[Note, BeforeValidator(as_note)], ...] = ()
    blame: tuple[tuple[str, LineSteps], ...] = ()  # A recorded agent's steps wrote the lines of these paths.
    goes_on: str = ""  # All of the work goes on this branch, and none of it to the files.
    is_undo: bool = False
    is_by_name: bool = False  # It writes one file that was named, and is not what some program was seen to do.
    step_commands: tuple[tuple[str, str | None], ...] = ()  # A combined card has its steps' commands and folders here.
    # The log must not grow with a rebuildable folder. So it lacks the edits in a large one, which are in this object
    # of the snapshots, together with the parcels.
    manifest: str = ""
    lacks_manifest: bool = Field(default=False, exclude=True)  # It has been pruned, or is on another host.
    parcels: SkipValidation[Mapping[str, Parcel]] = Field(default={}, exclude=True)
    stage: str = ""  # The parcels that come from a workspace wait in the stage of this name.

    def as_manifest(self) -> bytes:
        whole = {name: getattr(self, name) for name in ("edits", "renames", "ignored", "cleared")}
        whole["from_trash"] = [each.model_dump(mode="json") for each in self.from_trash]
        return json.dumps([whole, self.parcels]).encode()

    def as_json(self) -> JsonObject:
        if not (self.manifest and (unlisted := self.net.unlisted)):
            return super().as_json()
        listed = self.net.listed
        paths = {edit.path for edit in listed}
        update = {
            "edits": tuple(listed),
            "renames": tuple(pair for pair in self.renames if paths.issuperset(pair)),
            "ignored": folded_places(listed, {**{each: each for each in unlisted.values()}, **self.net.ignored}),
            "cleared": tuple(path for path in self.cleared if path in paths),
            "from_trash": tuple(each for each in self.from_trash if each.source in paths),
        }
        return Work.as_json(self.model_copy(update=update))

    @classmethod
    def from_json(cls, stored: JsonObject) -> Self:
        if not (work := cls.as_logged(stored)).manifest:
            return work
        try:
            whole, parcels = json.loads(SnapshotRepository(work.shadow).read(work.manifest))
        except (OSError, Refusal):
            return work.model_copy(update={"lacks_manifest": True})
        return cls.as_logged(stored | whole).model_copy(
            update={"parcels": {path: Parcel(*each) for path, each in parcels.items()}}
        )

    @classmethod
    def as_logged(cls, stored: JsonObject) -> Self:
        return super().from_json(stored)

    def check_is_whole(self) -> None:
        if self.lacks_manifest:
            message = f"The list of what card {self.card} changes is missing from {self.shadow}, or is damaged."
            raise Refusal("snapshot_damaged", message, "Propose the change again, or restore that folder.")

    def essence(self) -> object:
        # A command that is rehearsed again writes its files at another time, and git may pack its objects otherwise.
        edits = [
            (path, *(node and node._replace(mtime_ns=0) for node in nodes))
            for path, *nodes in (*self.edits, *self.withheld)
        ]
        git = [change.but(packs=(), old_packs=(), stored=(), commits=(), lfs=()) for change in self.git]
        rest = {
            "card": "",
            "edits": (),
            "withheld": (),
            "git": (),
            "expects": (),
            "since_ns": 0,
            "restored": None,
            "blame": (),
            "manifest": "",
            "stage": "",
        }
        return edits, git, self.net.parcel_states, self.model_copy(update=rest).as_json()

    @cached_property
    def net(self) -> NetChange:
        ignored = {self.edits[place].path: folder for folder, places in self.ignored for place in places}
        return NetChange(self.edits, dict(self.renames), ignored, dict(self.rebuildable), self.parcels)

    @property
    def places(self) -> list[str]:
        """The paths and the git folders that later cards of the plan see changed."""
        paths = [edit.path for edit in (*self.edits, *self.withheld)]
        return [*paths, *{*self.net.unlisted.values()}, *(change.folder for change in self.git)]

    @property
    def commands(self) -> tuple[tuple[str, str | None], ...]:
        return self.step_commands if self.command is None else ((self.command, self.cwd),)

    @property
    def first_path(self) -> str:
        return self.edits[0].path if self.edits else self.git[0].folder

    @cached_property
    def parking(self) -> dict[str, str]:
        """Where a renamed item waits, if something else needs its old place, or its old folder goes to the Trash."""
        in_the_way = {step.path for step in self.net.steps if step.removes or not step.before}
        parked: dict[str, str] = {}
        for number, (_, old) in enumerate(self.renames):
            if old in self.net.renames or in_the_way & {old, os.path.dirname(old)}:
                folder = next(place for place in ancestors(old) if place not in in_the_way)
                parked[old] = f"{partial_name(folder, self.card)}-{number}"
        return parked


def folded_places(edits: Sequence[Edit], folders: Mapping[str, str]) -> tuple[tuple[str, tuple[int, ...]], ...]:
    """For each of the folders that these paths are summed up in, their places among the edits."""
    places: dict[str, list[int]] = {}
    for place, edit in enumerate(edits):
        if edit.path in folders:
            places.setdefault(folders[edit.path], []).append(place)
    return tuple((folder, tuple(each)) for folder, each in places.items())


def bytes_of(nodes: Iterable[Node | None]) -> int:
    return sum(node.size for node in nodes if node)


def check_size(changes: int, kept_bytes: int, most_bytes: int) -> None:
    if changes > MAX_CHANGES_PER_CARD:
        raise Refusal("too_large", f"That changes over {MAX_CHANGES_PER_CARD:,} paths.", "Do it in parts.")
    if kept_bytes > most_bytes:
        message = f"Saving the files from before and after that change would take over {size(most_bytes)}."
        hint = "To remove or move large things, use trash or move. Otherwise raise snapshot_max_mb."
        raise Refusal("too_large", message, hint)


def check_can_apply(edit: Edit) -> None:
    path, before, after = edit
    parent, name = os.path.split(path)
    if len(os.fsencode(name)) > 255:
        raise BadInput("bad_argument", f"The name of {path} is over 255 bytes.", "Shorten it.")
    if is_root():
        return
    if is_closed(after):
        message = f"That leaves {path} unreadable to you, so Sayso could neither check it nor undo it."
        raise Refusal("unsupported", message, "Keep the owner's read permission on it.")
    changed = [parent, path] if before and (before.kind == "folder" or not edit.removes) else [parent]
    for place in filter(os.path.lexists, changed):
        if not is_ours(os.lstat(place)) and not os.access(place, os.W_OK):
            raise Refusal("permission_denied", f"You cannot change {place}.", "Check its owner and permissions.")


def keeps_its_inode(step: Edit, net: NetChange) -> bool:
    """Whether a step changes only a mode or attributes, in place. Hard links would all change with it."""
    path, before, after = step
    if not (before and after) or step.removes or path in net.renames or before.content != after.content:
        return False
    return before.kind == "folder" or not os.path.lexists(path) or os.lstat(path).st_nlink == 1


def check_none_in_use(net: NetChange) -> None:
    replaced = (step for step in net.steps if is_a(step.before, "file") and not keeps_its_inode(step, net))
    check_not_in_use(step.path for step in (*replaced, *net.renamed_and_edited))


def partial_name(folder: str, card: str) -> str:
    """How the temporary names start under which a card builds its files. They are looked for after a crash."""
    return os.path.join(folder, f".sayso-partial-{card}")
