"""What would come of some changes: all that crosses, as edits of the files as they are now, and all that does not."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from ...engine.core.card_lines import Note, naming
from ...engine.core.errors import BadInput
from ...engine.core.path_policy import ancestors, is_within
from ...engine.core.wording import some
from ...engine.ports.tools import Context
from . import databases, hidden_files
from .contents import KnownContents, Unreadable, contents_of
from .git.branching import Branching, NewBranch
from .git.change import RepositoryChange
from .git.landing import Landing
from .git.layout import part_of, repository_of, work_tree_of
from .git.tracking import ignored_among
from .inheritance import with_inherited_rights
from .left_out import INCLUDABLE, LeftOut, Reason
from .merging import Merge, misplaced
from .net_change import NetChange, folded
from .nodes import Edit, is_a
from .rebuildable import is_in_a_cache, rebuildable_among
from .renames import find_renames, renamed_folders, with_edited_renames
from .selection import Ties, as_they_are, taking_along, without
from .similarity import similar_renames
from .snapshots.repository import Batch
from .source import Changes, Choice

_WITHHELD_AS = {"hook": Reason.HOOK, "settings": Reason.SETTINGS}


class NetResult:
    """`net` and `git` are good only if there are no `conflicts`. Nothing is checked against the policy here."""

    def __init__(self, changes: Changes, choice: Choice, batch: Batch, context: Context) -> None:
        self._changes, self._view, self._batch = changes, changes.view, batch
        self._policy = context.clearing(changes.cleared).policy
        self.contents = KnownContents(batch, changes.contents)
        self.conflicts: list[str] = []
        self.cautions: list[Note] = [*changes.cautions]
        self.left = LeftOut(changes.left_out)
        self.hidden_moves: dict[str, str] = {}
        self.withheld: list[Edit] = []
        self.named_in_git: set[str] = set()  # These paths are left out, and were in the commits or the index.

        self._edits = self._with_what_goes_along(self._including(choice.include))
        self._units = self._rebuildable_folders()
        self._ignored = ignored_among([each for each in self._edits if self._may_fold(each.path)], changes.git)
        self._origins = self._find_origins()
        self._leave_out(choice)
        self._settle_hidden_files()
        # If there is a branch, all the work goes there and not to the files.
        self.branch, self.commits_the_rest = "", False
        self._diverged: dict[str, str] = {}
        self.git = [] if choice.branch else self._land_in_git()
        if choice.branch or self._diverged:
            self.git = self._onto_a_branch(choice)
        self.net = NetChange([]) if choice.branch or self._diverged else self._net_change(self._merged())

    @property
    def is_empty(self) -> bool:
        return not self.net.edits and not any(change.has_effect for change in self.git)

    @property
    def rebuildable(self) -> list[str]:
        return sorted({self._units[edit.path] for edit in self.net.edits if edit.path in self._units})

    @property
    def has_stray_parcels(self) -> bool:
        """Whether a parcel is in no rebuildable folder after all, as when the work stages it.

        Its files must be shown.
        """
        paths = (edit.path for edit in self._edits if edit.path in self._changes.parcels)
        return not self._changes.is_undo and any(path not in self._units for path in paths)

    def withheld_paths(self) -> LeftOut:
        """Why each withheld file is. A folder is named only by what is in it."""
        folders = [change.folder for change in self._changes.git]
        found = LeftOut()
        for path, before, after in self.withheld:
            if not is_a(after or before, "folder") and not self.left.covers(path):
                folder = max((each for each in folders if is_within(path, each)), key=len, default="")
                name = path[len(folder) + 1 :] if folder else self._name_in_git_folder(path)
                found[path] = _WITHHELD_AS.get(part_of(name), Reason.UNKNOWN_TO_GIT)
        return found

    @staticmethod
    def _name_in_git_folder(path: str) -> str:
        names = (path[len(folder) + 1 :] for folder in ancestors(path))
        return next((name for name in names if part_of(name) in _WITHHELD_AS), "")

    def _including(self, include: Sequence[str]) -> Sequence[Edit]:
        changes = self._changes
        named = {edit.path for edit in changes.withheld if any(is_within(edit.path, each) for each in include)}
        named |= {folder for path in named for folder in ancestors(path)}
        self.withheld = [edit for edit in changes.withheld if edit.path not in named]
        included = [edit for edit in changes.withheld if edit.path in named]
        return folded([changes.edits, included])[0] if included else changes.edits

    @cached_property
    def _whole_git_folders(self) -> list[str]:
        """The git folders, and the folders of linked work trees in them, that are made or removed whole."""
        return [f"{change.folder}/{tree}".rstrip("/") for change in self._changes.git for tree in change.whole]

    def _is_in_removed_git_folder(self, path: str) -> bool:
        return any(is_within(path, folder) for folder in self._removed_git_folders)

    @cached_property
    def _removed_git_folders(self) -> list[str]:
        made = {edit.path for edit in self._changes.edits if is_a(edit.after, "folder")}
        return [folder for folder in self._whole_git_folders if folder not in made]

    def _with_what_goes_along(self, edits: Sequence[Edit]) -> list[Edit]:
        """Caches are nobody's work, and a removed repository is checked by its refs and not by its files."""

        def is_anybodys(path: str) -> bool:
            return is_in_a_cache(path) or self._is_in_removed_git_folder(path)

        if not self._changes.is_current:
            edits = as_they_are(edits, self._view, is_anybodys)
        return taking_along(edits, self._view, self._policy, is_anybodys)

    def _may_fold(self, path: str) -> bool:
        return path not in self._changes.by_name and path not in self._units

    def _rebuildable_folders(self) -> dict[str, str]:
        changes = self._changes
        if not (edits := [edit for edit in self._edits if edit.path not in changes.by_name]):
            return {}
        tops = [(os.path.dirname(change.folder), change.staging) for change in changes.git]
        staged = (f"{top}/{entry.path}" for top, entries in tops for entry in entries if entry.new)
        return rebuildable_among(edits, self._view.with_edits(edits, self.contents), self._policy, staged)

    def _renames_in(self, edits: Sequence[Edit]) -> NetChange:
        never = {
            *self._changes.never_renamed,
            *(each for folder in self._changes.parcels for each in (folder, *ancestors(folder))),
            *(edit.path for edit in edits if self._is_in_removed_git_folder(edit.path)),
        }
        return find_renames(edits, never=never, from_any=self._changes.is_undo)

    def _find_origins(self) -> dict[str, str]:
        """The old path of all that is renamed, whether or not it is edited too."""
        net = self._renames_in(self._edits)
        skipped = (
            {edit.path for edit in self._edits if "/.git/" in edit.path} | self._ignored.keys() | self._units.keys()
        )
        similar = {} if self._changes.is_undo else similar_renames(net, self.contents, skipped)
        origins, taken = dict(net.origins), {*net.origins.values()}
        for new, old in (*self._changes.origins.items(), *similar.items()):
            if new not in origins and old not in taken and new in net.by_path and old in net.by_path:
                origins[new] = old
                taken.add(old)
        return origins

    @cached_property
    def _ties(self) -> Ties:
        whole = {
            edit.path: folder
            for folder in self._whole_git_folders
            for edit in self._edits
            if is_within(edit.path, folder) and part_of(edit.path[len(folder) + 1 :]) not in ("operation", "hook")
        }
        return Ties([*self._origins.items(), *databases.partners_among(self._edits)], self._units | whole)

    def _taken(self) -> list[Edit]:
        if not self.left:
            return self._edits
        self._ties.spread(self.left)
        hidden = (path for path, why in self.left.items() if why == Reason.HOLDS_HIDDEN)
        return without(self._edits, self.left, hidden)

    def _leave_out(self, choice: Choice) -> None:
        for path in self._private_links():
            unit = self._units.get(path)
            self.left.add([unit or path], Reason.PRIVATE_FOLDER if unit else Reason.PRIVATE_LINK)
        for path, why in [*self.left.items()]:
            if why in INCLUDABLE and any(is_within(path, each) for each in choice.include):
                del self.left[path]
        self.left.update(dict.fromkeys(choice.exclude, Reason.EXCLUDED))
        # A path that is in a parcel, or was left unread, has no edit to tie it to its rebuildable folder.
        excluded = (path for path, why in self.left.items() if why == Reason.EXCLUDED)
        self.left.add({each for path in excluded for each in ancestors(path)} & {*self._units.values()}, Reason.TIED)

    def _private_links(self) -> Iterator[str]:
        """The links, and the Python environments, that lead to something which only the sandbox has."""
        for path, _, after in self._edits if self._changes.private_places else ():
            target = after.content if after and after.kind == "link" else ""
            if after and after.kind == "file" and path.endswith("/pyvenv.cfg"):
                with suppress(Unreadable):
                    lines = (
                        line.partition("=") for line in os.fsdecode(contents_of(after, self.contents)).splitlines()
                    )
                    target = next((value.strip() for name, _, value in lines if name.strip() == "home"), "")
            target = os.path.normpath(os.path.join(os.path.dirname(path), target))
            is_private = any(is_within(target, place) for place in self._changes.private_places)
            is_allowed = any(is_within(target, folder) for folder in self._policy.allowed)
            if is_private and not is_allowed and not os.path.lexists(target):
                yield path

    def _settle_hidden_files(self) -> None:
        """Each hidden file moves with its folder or stays, and either way keeps the ignore rule that covered it."""
        view, policy = self._view, self._policy
        # Leaving a path out can keep a folder from being renamed, so this goes on until nothing more is left out.
        while True:
            net = NetChange(self._taken(), {})
            hidden = hidden_files.hidden_in_removed_folders(net, view, policy, self._changes.unseen)
            folders = renamed_folders(net, self._origins) if hidden else {}
            moves = hidden_files.destinations((path for path, may_move in hidden.items() if may_move), folders, net)
            self.hidden_moves = {
                old: new for old, new in moves.items() if not view.status(new) and not self.left.covers(old)
            }
            uncovered = hidden_files.uncovered_by(net, self._origins, self.hidden_moves, view, self.contents, policy)
            staying = [path for path in hidden if path not in self.hidden_moves or path in uncovered]
            rules = {os.path.join(folder, hidden_files.RULES) for path in uncovered for folder in ancestors(path)}
            count = len(self.left)
            self.left.add(staying, Reason.HOLDS_HIDDEN)
            if len(self.left) == count:
                self.left.add(sorted(rules & net.by_path.keys()), Reason.IGNORE_RULE)
            if len(self.left) == count:
                return

    def _land_in_git(self) -> list[RepositoryChange]:
        by_path = {edit.path: edit for edit in self._edits}
        if self._changes.is_undo:
            return [change for change in self._changes.git if not self.left.covers(change.folder)]
        landing, count = (
            Landing(by_path, self.left, self._view, self.contents, self._batch, self._changes.trims),
            len(self.left),
        )
        landed = [landing.land(change, [edit.path for edit in self.withheld]) for change in self._changes.git]
        self._diverged = {} if self._changes.is_current else landing.diverged
        self.cautions += [] if self._diverged else landing.cautions
        self.conflicts += landing.conflicts
        self.named_in_git = landing.taken_out
        if len(self.left) != count:
            self._settle_hidden_files()
        return [change for change in landed if change and (change.has_effect or change.whole)]

    def _onto_a_branch(self, choice: Choice) -> list[RepositoryChange]:
        changes, edits = self._changes, self._taken()
        staying = {
            edit.path
            for edit in edits
            if edit.path in self._ignored or edit.path in self._units or "/.git/" in edit.path
        }
        edits = [edit for edit in edits if edit.path not in staying]
        top = work_tree_of(changes.folder or os.path.dirname(edits[0].path if edits else changes.git[0].folder))
        folder = repository_of(top)[0] if top else None
        others = [each.folder for each in changes.git if each.folder != folder and not self.left.covers(each.folder)]
        others += (edit.path for edit in edits if not (top and is_within(edit.path, top)))
        if others and self._diverged:
            self.conflicts += self._diverged
            return []
        if not (top and folder) or others:
            why = f"the work also changes {some(others, 3)}" if top else f"{changes.folder} is in none"
            raise BadInput(
                "bad_argument", f"A branch is of one repository, and {why}.", "Leave that out, or give no branch."
            )
        landing = Landing({}, self.left, self._view, self.contents, self._batch, changes.trims)
        own = next((each for each in changes.git if each.folder == folder and not self.left.covers(folder)), None)
        change = landing.without_left_out(own) if own else RepositoryChange(folder=folder)
        branching = Branching(top, self._view, self.contents, self._batch)
        wanted = NewBranch(choice.branch, choice.message or "Add the uncommitted work", choice.own_tips)
        change = branching.of(change, edits, wanted, self.left.covers)
        self.branch, self.commits_the_rest, self.named_in_git = (
            branching.name,
            branching.has_uncommitted,
            landing.taken_out,
        )
        self.left.add((self._units.get(path, path) for path in staying if not is_in_a_cache(path)), Reason.NOT_IN_GIT)
        cause = "".join(f"Its commits conflict with your changes to {each}. " for each in self._diverged.values())
        goes = Note(text=f"{cause}The work goes on the branch {self.branch}, and your checkout stays as it is")
        self.cautions += [*landing.cautions, *([goes] if self.branch else [])]
        return [change] if change.has_effect else []

    def _merged(self) -> list[Edit]:
        changes, view, edits = self._changes, self._view, self._taken()
        with_side_files = databases.with_side_files_in(edits, view, self.contents)
        if not changes.is_current:
            net = NetChange(edits)
            origins = {new: old for new, old in self._origins.items() if new in net.by_path and old in net.by_path}
            # Where the edits name a database's side files, they are compared one by one and not folded.
            single = (path for path in with_side_files if net.by_path.keys().isdisjoint(databases.side_files(path)))
            now = {path: databases.folded_node(view, path, view.node(path), self._batch) for path in single}
            unmergeable = {*self._ignored, *self._units, *with_side_files}
            merge = Merge(net, origins, unmergeable, self._batch, self.contents, now)
            units = {self._units[path] for path in net.by_path if path in self._units and not is_in_a_cache(path)}
            self.conflicts += (self._units.get(path, path) for path in merge.conflicts)
            edits = merge.edits
            if any(self._units.get(edit.path) in units for edit in edits):
                self.conflicts += filter(
                    changes.has_changed, sorted(units & {self._units.get(each.path) for each in edits})
                )
            self.cautions += naming("Merged with what has been changed meanwhile", merge.merged, 10)
        # A parcel comes or goes as it is, so no merge may have changed its edit.
        lost = {edit.path for edit in self._taken()} - {edit.path for edit in edits if not (edit.before and edit.after)}
        self.conflicts += (
            self._units.get(each, each) for each in changes.parcels.keys() & lost if not is_in_a_cache(each)
        )
        edits = databases.removing_side_files(edits, with_side_files, view)
        self.conflicts += (self._units.get(path, path) for path in misplaced(edits, view, self.hidden_moves))
        self.conflicts = [*dict.fromkeys(self.conflicts)]
        return edits

    def _net_change(self, edits: Sequence[Edit]) -> NetChange:
        net = with_edited_renames(self._renames_in(edits), self._origins, self._changes.never_renamed)
        if not self._changes.is_undo:
            net, cautions = with_inherited_rights(net, renamed_folders(net, net.origins))
            self.cautions += cautions
        folded_into = {path: folder for path, folder in (self._ignored | self._units).items() if path in net.by_path}
        # A rename into or out of a folded folder is shown, and so is each folder above a path that is.
        shown = {end for pair in net.origins.items() if not folded_into.keys() >= {*pair} for end in pair}
        shown |= {edit.path for edit in net.edits if edit.path not in folded_into}
        shown |= {folder for path in shown for folder in ancestors(path)} if folded_into else set[str]()
        ignored = {path: folder for path, folder in folded_into.items() if path not in shown}
        whole = (edit.path for edit in net.edits if not (edit.before and edit.after))
        parcels = {path: self._changes.parcels[path] for path in whole if path in self._changes.parcels}
        return NetChange(net.edits, net.renames, ignored, frozenset(self._units.values()), parcels)
