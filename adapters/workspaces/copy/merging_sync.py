"""Bringing the person's changes into a workspace that holds work, and settling what both sides have changed."""

import stat
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from ....engine.core.errors import BadInput
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import ancestors, is_within
from ....engine.views.workspaces import Conflict
from ...changes.contents import KnownContents, Unreadable, contents_of
from ...changes.databases import database_beside, folded_node, is_database, side_files
from ...changes.file_times import dated, real_outputs_among
from ...changes.file_view import FileView
from ...changes.git.tracking import ignored_among
from ...changes.merging import CONFLICT_MARKER, marked_text, merged_text, text_preferring
from ...changes.net_change import NetChange
from ...changes.nodes import Edit, Node, is_a, same
from ...changes.rebuildable import is_in_a_cache, rebuildable_among
from ...changes.renames import find_renames
from ...changes.similarity import similar_renames
from ...changes.snapshots.repository import Batch
from ...changes.trees import DISK
from ...system.files import Stamp
from .base import has_kind, is_folder, is_hidden
from .conflicts import free_name_beside, unsettled, versions_beside
from .notes import BaseNote
from .repository_sync import RepositorySync
from .sync import Sync, hold_back
from .unmarked import Unmarked
from .unreadable import cannot_read

_Side = Literal["mine", "theirs"]  # As the person says it: theirs is the program's.
_CHOOSE = "Choose a side with --mine or --theirs, or leave it out."


class _Dispute(NamedTuple):
    """A place that both sides have changed, and that cannot be merged."""

    message: str
    marked: bytes | None = None  # This is the text with both versions in it, if there is such a thing.
    its_way: bytes = b""  # This is the same text with only the program's version of each conflict.
    can_go_beside: bool = False
    old_path: str | None = None  # The person changed the file under this name, and the program renamed it.


class MergingSync:
    def __init__(self, sync: Sync, batch: Batch) -> None:
        self.conflicts: list[Conflict] = []
        self._sync, self._filler, self._work, self._batch = sync, sync.filler, sync.work, batch
        self._base, self._disk = sync.work.base, FileView()
        self._changes = changes = sync.work.changes(batch)
        self._contents = KnownContents(batch, changes.contents)
        self._own = {edit.path: edit for edit in changes.edits}
        self._wanted = dict(sync.stamps)
        self._merged: dict[str, tuple[str, bytes, int]] = {}  # This maps a real path to a place, its text and its mode.
        self._disputes: dict[str, _Dispute] = {}
        self._modes: dict[str, int] = {}
        self._given_up: set[str] = set()  # The person's versions of these paths replace the program's.
        self._marked: list[str] = self._base.note(BaseNote.MARKED) or []
        self._unmarked = Unmarked(sync.work)
        self._beside = versions_beside(sync.work)

    def run(self, mine: Sequence[str], theirs: Sequence[str], *, only_if_clean: bool = False) -> None:
        repositories = RepositorySync(self._sync, self._changes, self._batch)
        self._find_disputes(repositories)
        if only_if_clean and self._disputes:
            return
        sides = self._chosen(mine, theirs)
        # This can refuse, so it comes before anything is written.
        restored = {place: self._text_its_way(place) for place, side in sides.items() if side == "theirs"}
        self._wanted = self._sync.with_databases(self._housekeeping(repositories)) | self._wanted
        for path, (place, text, mode) in self._merged.items():
            self._filler.write(place, text, mode)
            self._adopt(path)
        for path, mode in self._modes.items():
            self._filler.set_mode(path, mode)
        for place, dispute in self._disputes.items():
            if place not in sides:
                self._leave_unsettled(place, dispute)
            elif sides[place] == "mine":
                self._take_the_persons(place, dispute)
            else:
                self._keep_the_programs(place, dispute, restored[place])
        repositories.take_from(self._wanted)
        # Wherever else the program has an edit, the person has made the same one or none that counts.
        kept = self._own.keys() - self._given_up
        for path in [path for path in self._wanted if self._owner_of(path) in kept]:
            self._adopt(path)
        self._sync.bring(self._wanted)
        self.conflicts += repositories.write()
        self._date_what_came()
        notes: dict[str, object] = {BaseNote.BESIDE: [*self._beside], **self._unmarked.notes}
        if self._base.note(BaseNote.MARKED) is not None:
            notes[BaseNote.MARKED] = self._marked
        self._sync.save({**notes, BaseNote.HAS_OLD_IDS: None})

    def _owner_of(self, path: str) -> str:
        """The path whose edit stands for this one, which for a side file is its database."""
        main = database_beside(path)
        return main if main in self._own and path not in self._own else path

    def _housekeeping(self, repositories: RepositorySync) -> dict[str, Stamp]:
        """What the program changed that is no work, such as a refreshed index, gives way to the person's."""
        withheld = {edit.path for edit in self._changes.withheld} | self._changes.left_out.keys()
        paths = (edit.path for edit in self._work.edits if self._owner_of(edit.path) not in self._own)
        return self._sync.real_stamps(path for path in paths if path not in withheld and not repositories.keeps(path))

    def _find_disputes(self, repositories: RepositorySync) -> None:
        own, stamps, work = self._own, self._sync.stamps, self._work
        after = self._disk.with_edits(own.values(), self._contents)
        units = rebuildable_among([*own.values()], after, work.context.policy)
        unmergeable = {*ignored_among([*own.values()], self._changes.git), *units}
        for folder in {folder for path, folder in units.items() if not is_in_a_cache(path)}:
            differs = any(not same(self._disk.node(path), own[path].after) for path in own if is_within(path, folder))
            if work.person_has_changed(folder) and differs:
                self._disputes[folder] = _Dispute(f"You both changed this folder, which crosses only whole. {_CHOOSE}")
        for path in self._folders_in_the_way():
            self._disputes[path] = _Dispute(f"One side has a folder here, and the other has not. {_CHOOSE}")
        net = find_renames(own.values())
        origins = similar_renames(net, self._contents, unmergeable) | net.origins
        renamed_to = {old: own[new] for new, old in origins.items() if new not in stamps}
        for path in sorted(own.keys() & stamps.keys()):
            is_settled_elsewhere = repositories.keeps(path) or is_in_a_cache(path)
            if not is_settled_elsewhere and self._disputes.keys().isdisjoint((path, *ancestors(path))):
                self._compare(own[path], renamed_to.get(path), can_merge=path not in unmergeable)
        for path in unsettled(work):
            self._disputes.setdefault(path, _Dispute(f"It is still not settled. {_CHOOSE}"))

    def _folders_in_the_way(self) -> set[str]:
        """Where one side has put a file in a folder's place, and the other has changed what is in that folder."""
        own, stamps = self._own, self._sync.stamps
        by_it = {path for path, _, after in own.values() if after and after.kind != "folder"}
        by_the_person = {path for path, stamp in stamps.items() if stamp and not is_folder(stamp)}
        under_its = {
            each for path, stamp in stamps.items() if stamp and not is_hidden(stamp) for each in ancestors(path)
        }
        under_the_persons = {each for path, _, after in own.values() if after for each in ancestors(path)}
        return (by_it & under_its) | (by_the_person & under_the_persons)

    def _compare(self, edit: Edit, renamed: Edit | None, *, can_merge: bool) -> None:
        path, base, its = edit
        stamp = self._sync.stamps[path]
        now = None if is_hidden(stamp) else folded_node(DISK, path, self._disk.node(path), self._batch)
        # A mode that only the person has changed is theirs, whatever becomes of the contents.
        if base and its and now and base.kind == its.kind == now.kind == "file" and base.mode == its.mode != now.mode:
            self._modes[path] = now.mode
            base, its = base._replace(mode=now.mode), its._replace(mode=now.mode)
        if same(now, base) or same(now, its) or (is_a(now, "folder") and (its is None or its.kind == "folder")):
            return
        place = renamed.path if renamed and not its and is_a(now, "file") else path
        its = renamed.after if renamed and place != path else its
        old_path = path if place != path else None
        if is_hidden(stamp):
            self._disputes[path] = _Dispute("Yours cannot be read. Sync again once it can, or leave it out.")
        elif its is None or now is None:
            who = (
                "The workspace deleted it, and you changed it"
                if now
                else "You deleted it, and the workspace changed it"
            )
            self._disputes[path] = _Dispute(f"{who}. {_CHOOSE}")
        elif not (now.kind == its.kind == "file"):
            self._disputes[path] = _Dispute(f"You both changed it, and it is not a file on both sides. {_CHOOSE}")
        elif texts := self._texts(path, base, its, now) if can_merge and not is_database(DISK, path) else None:
            mode = now.mode if base and its.mode == base.mode else its.mode
            if (text := merged_text(*texts)) is not None:
                self._merged[path] = place, text, mode
            elif b"\0" not in b"".join(texts):
                message = f"Both versions are in it, after {CONFLICT_MARKER.decode()}"
                self._disputes[place] = _Dispute(
                    message, marked_text(*texts), text_preferring(*texts), old_path=old_path
                )
            else:
                self._disputes[place] = _Dispute("It cannot be merged.", can_go_beside=True, old_path=old_path)
        else:
            self._disputes[place] = _Dispute("It cannot be merged.", can_go_beside=True, old_path=old_path)

    def _texts(self, path: str, base: Node | None, its: Node, now: Node) -> tuple[bytes, bytes, bytes] | None:
        with suppress(Unreadable):
            old = contents_of(base, self._contents) if base and base.kind == "file" else b""
            if now.size <= MAX_EDITED_BYTES:
                return old, contents_of(its, self._contents), self._filler.visible_contents(path)
        return None

    def _chosen(self, mine: Sequence[str], theirs: Sequence[str]) -> dict[str, _Side]:
        sides: dict[str, _Side] = {}
        choices: list[tuple[str, _Side]] = [*((path, "mine") for path in mine), *((path, "theirs") for path in theirs)]
        # A path's own choice wins over that of a folder around it.
        for named, side in sorted(choices, key=lambda choice: len(choice[0])):
            ends = {place: (place, dispute.old_path or place) for place, dispute in self._disputes.items()}
            places = [place for place in ends if any(is_within(end, named) for end in ends[place])]
            if not places and (whole := next(filter(ends.__contains__, ancestors(named)), None)):
                step = suggest("To choose for all of it", "workspace sync", self._work.workspace.id, f"--{side}", whole)
                raise BadInput("bad_argument", f"The conflict is over all of {whole}, and not only {named}.", step)
            if not places and any(is_within(each, named) or is_within(named, each) for each in self._work.unreadable):
                raise cannot_read(self._work)
            if not places or (named in mine and named in theirs):
                workspace, why = self._work.workspace.id, "on both sides" if places else "in no conflict"
                step = suggest("To see the conflicts", "workspace sync", workspace)
                raise BadInput("bad_argument", f"{named} is {why}, so no side can be chosen for it.", step)
            sides |= dict.fromkeys(places, side)
        return sides

    def _wanted_at(self, place: str, dispute: _Dispute) -> list[str]:
        places = (place, dispute.old_path or place)
        return [path for path in self._wanted if any(is_within(self._owner_of(path), each) for each in places)]

    def _adopt(self, path: str) -> None:
        if path in self._wanted:
            self._filler.adopt(path, self._wanted.pop(path))

    def _forget(self, place: str) -> None:
        """Drop what an earlier sync left of a conflict."""
        for beside in [name for name, path in self._beside.items() if path == place]:
            self._filler.remove(beside)
            del self._beside[beside]
        self._marked = [path for path in self._marked if path != place]
        self._unmarked.forget(place)

    def _take_the_persons(self, place: str, dispute: _Dispute) -> None:
        self._forget(place)
        old_paths = [dispute.old_path] if dispute.old_path else self._old_paths_of(place)
        its = [path for path in self._own if is_within(path, place)]
        self._given_up.update((place, *its, *old_paths))
        # A folder that both sides have is rebuildable, and only the paths that differ are replaced in it.
        for path in (place, *side_files(place)):
            given_up = f"{self._work.workspace.discarded}/given-up"
            self._filler.take_out(path, given_up, only_files=self._disk.is_folder(path))
        self._wanted |= self._sync.real_stamps([place, *its, *old_paths])

    def _old_paths_of(self, place: str) -> list[str]:
        """If an earlier sync merged the person's file into one that the program had renamed, that file's old name."""
        net = NetChange([*self._own.values()])
        return [old for new, old in similar_renames(net, self._contents).items() if new == place]

    def _text_its_way(self, place: str) -> bytes | None:
        """What a text file comes to if the program's side is chosen. None says that it stays as it is."""
        dispute, merged = self._disputes[place], (text for at, text, _ in self._merged.values() if at == place)
        return self._unmarked.settled(place, next(merged, None) if dispute.marked is None else dispute.its_way)

    def _keep_the_programs(self, place: str, dispute: _Dispute, text: bytes | None) -> None:
        self._forget(place)
        if text is not None and (status := self._work.copy_tree.status(place)):
            self._filler.write(place, text, self._modes.get(place, status.st_mode))
        for path in self._wanted_at(place, dispute):
            self._adopt(path)

    def _leave_unsettled(self, place: str, dispute: _Dispute) -> None:
        message, its = dispute.message, self._own.get(place)
        if dispute.marked is not None and its and its.after:
            self._unmarked.before_marking(place, dispute.its_way, dispute.marked)
            self._marked.append(place)
            # The note goes first, so that a sync that is cut off cannot leave markers without it.
            self._base.save_notes({BaseNote.MARKED: self._marked})
            self._filler.write(place, dispute.marked, self._modes.get(place, its.after.mode))
        elif dispute.can_go_beside:
            self._forget(place)
            self._beside[beside := free_name_beside(place, self._work.workspace.tree)] = place
            self._base.save_notes({BaseNote.BESIDE: [*self._beside]})
            self._filler.put_beside(dispute.old_path or place, beside)
            message += f" Yours is beside it, until you remove that: {beside}"
        # Where the copy shows nothing of a conflict, the base stays as it was, so a card finds the conflict again.
        for path in self._wanted_at(place, dispute):
            if dispute.marked is not None or dispute.can_go_beside:
                self._adopt(path)
            else:
                hold_back(path, self._wanted)
        self.conflicts.append(Conflict(path=place, message=message))

    def _date_what_came(self) -> None:
        """The program's build has not seen the person's sources, nor the person's build the program's."""
        files = {path: stamp[2] for path, stamp in self._wanted.items() if has_kind(stamp, stat.S_ISREG)}
        times = {path: at for path, at in files.items() if "/.git/" not in path}
        its = {path: after.mtime_ns for path, _, after in self._own.values() if after and after.kind == "file"}
        outputs = real_outputs_among([*times, *its])
        unseen = min((at for path, at in its.items() if path not in outputs), default=None)
        for path, at in dated(times, outputs, unseen).items():
            self._filler.set_time(path, at)
