"""Making a program's commits again without the paths that are left out, with their authors, dates and messages."""

from collections.abc import Callable, Collection, Iterable, Mapping

from ..file_view import FileView
from ..snapshots.repository import Batch
from .change import ListChange, RepositoryChange, Staging, ids_in, is_head
from .layout import tree_of
from .packs import add_packs, parents_of, revisions, with_pack
from .program import nul_ended, split_at_nuls
from .repository import resolved
from .rewriting import commit_again, retag, tree_of_commit
from .scratch import Scratch, copy_of
from .trimming import Trimmer, Trims

_Entries = dict[str, str]  # This maps a path to its mode and its object's id.
_MOST_PATHSPECS = 500


def without_paths(
    change: RepositoryChange, is_left_out: Callable[[str], bool], trims: Trims, view: FileView, batch: Batch
) -> tuple[RepositoryChange, set[str], bool]:
    """The change with no trace of some paths, the paths that it had, and whether that could be done cleanly.

    It is not clean if a work tree would move to a commit that differs in such a path, and that cannot be made again
    because the person or a remote has it too.
    """
    with copy_of(change.folder, view) as scratch:
        old = {name: value for name, value in scratch.refs().items() if not change.is_whole(name)}
        add_packs(scratch, change.packs, batch)
        if change.shallow.old != change.shallow.new:
            scratch.set_shallow(change.shallow.new)
        tops = {tree: scratch.work_tree(tree) for tree in scratch.trees()}
        changed_trees = {"", *(tree_of(entry.file) for entry in change.staging)} & tops.keys()

        def is_dropped(name: str) -> bool:
            return any(is_left_out(f"{tops[tree]}/{name}") for tree in changed_trees)

        held = ids_in(old.values())
        fetched = ids_in(move.new for move in change.moves if move.name.startswith("refs/remotes/"))
        earlier = scratch.sizes(ids_in(move.old for move in change.moves if move.old != move.new))
        stashes = [entry.split()[0] for entry in change.stash.added]
        starts = [f"{tops[tree]}/" for tree in changed_trees]
        trimmer = Trimmer(
            scratch,
            {path.removeprefix(at): each for path, each in trims.items() for at in starts if path.startswith(at)},
        )
        replay = _Replay(scratch, {*change.tips, *earlier}, held | fetched, is_dropped, stashes, trimmer)
        staging = [_trimmed(entry, trimmer) for entry in change.staging]
        if not trimmer.is_clean:
            # A commit on any branch would hold what is left out.
            fetches = (move for move in change.moves if move.name.startswith("refs/remotes/"))
            return (
                with_pack(change.but(moves=tuple(fetches), staging=(), stash=ListChange()), scratch, held, batch),
                set(),
                False,
            )
        staged = {entry.path for entry in change.staging if is_dropped(entry.path) or entry.path in replay.paths}
        # A stash that was popped stays, if some of what it held is left out and would then be nowhere.
        popped = [each for each in change.stash.removed if any(map(is_dropped, _in_stash(scratch, each.split()[0])))]
        moves = [move._replace(old=replay.of(move.old), new=replay.of(move.new)) for move in change.moves]
        before, after = (old | {move.name: move[side] for move in moves} for side in (1, 2))
        heads = [(resolved(before, name), resolved(after, name)) for name in after if is_head(name)]
        differing = {path for pair in heads for path in _differing(scratch, *pair) if is_dropped(path)}
        if not ((found := replay.paths | staged | differing) or popped or trimmer.names):
            return change, set(), True
        added = (entry.partition(" ") for entry in change.stash.added)
        kept = (each for each in change.stash.old if each in popped or each in change.stash.new)
        stash = (*kept, *(f"{replay.of(commit)} {subject}" for commit, _, subject in added))
        change = change.but(
            moves=tuple(moves),
            staging=tuple(entry for entry in staging if entry.path not in staged and entry.old != entry.new),
            stash=change.stash._replace(new=stash),
        )
        paths = {f"{tops[tree]}/{name}" for tree in changed_trees for name in found}
        return with_pack(change, scratch, held, batch), paths, not differing


def _trimmed(entry: Staging, trimmer: Trimmer) -> Staging:
    if entry.path not in trimmer.names:
        return entry
    old, new = (tuple(trimmer.entry(entry.path, each) for each in side) for side in entry[2:])
    return entry._replace(old=old, new=new)


def _under_any_name(statuses: list[str], is_dropped: Callable[[str], bool]) -> set[str]:
    """The dropped paths among some commits' changes, with every name that those had before or after a rename."""
    words, renames, found = iter(statuses), list[set[str]](), set[str]()
    for status in words:
        names = {next(words) for _ in range(2 if status.startswith("R") else 1)}
        renames += [names] if len(names) > 1 else []
        found.update(filter(is_dropped, names))
    while more := {name for names in renames if names & found for name in names} - found:
        found |= more
    return found


def _differing(scratch: Scratch, old: str | None, new: str | None) -> list[str]:
    if not new or old == new or (old and not scratch.sizes([old])):
        return []
    command = ("diff-tree", "-r", old, new) if old else ("ls-tree", "-r", new)
    return split_at_nuls(scratch.run(command[0], "--name-only", "-z", *command[1:]))


def _in_stash(scratch: Scratch, stash: str) -> list[str]:
    """A stash's parents are the commit that it was made on, the index, and any untracked files."""
    base, *others = parents_of(scratch, stash)
    changed = (path for each in (stash, *others[:1]) for path in _differing(scratch, base, each))
    return [*changed, *(path for each in others[1:] for path in _differing(scratch, None, each))]


class _Replay:
    def __init__(
        self,
        scratch: Scratch,
        tips: Collection[str],
        held: Collection[str],
        is_dropped: Callable[[str], bool],
        stashes: Collection[str],
        trimmer: Trimmer,
    ) -> None:
        self._scratch, self._trimmer = scratch, trimmer
        self._new_ids: dict[str, str] = {}
        self._entries: dict[str, _Entries] = {}
        given = revisions(scratch, tips, held)
        listed = (
            scratch.lines("rev-list", "--topo-order", "--reverse", "--parents", "--stdin", given=given) if tips else []
        )
        commits = [line.split() for line in listed]
        # A stash keeps its shape, so none of its commits is dropped or treated as a merge.
        self._of_stashes = {
            each for commit, *parents in commits if commit in stashes for each in (commit, *parents[1:])
        }
        touched = scratch.run(
            *("diff-tree", "--stdin", "-r", "-m", "-M", "--root", "--no-commit-id", "--name-status", "-z"),
            given="".join(f"{line}\n" for line in listed).encode(),
        )
        self.paths = _under_any_name(split_at_nuls(touched), is_dropped)
        self._watched = self.paths | trimmer.names
        if self._watched:
            for commit, *parents in commits:
                self._replay(commit, parents)
            for tip in tips:
                retag(scratch, tip, self._new_ids)

    def of(self, value: str | None) -> str | None:
        """What takes the place of a ref's value."""
        return self._new_ids.get(value, value) if value else None

    def _entries_in(self, commit: str | None) -> _Entries:
        """What a commit has at the paths that are left out."""
        if commit is None:
            return {}
        if commit not in self._entries:
            only = sorted(self._watched) if len(self._watched) <= _MOST_PATHSPECS else []
            rows = (
                row.partition("\t") for row in split_at_nuls(self._scratch.run("ls-tree", "-r", "-z", commit, *only))
            )
            self._entries[commit] = {name: fields for fields, _, name in rows if name in self._watched}
        return self._entries[commit]

    def _replay(self, commit: str, parents: list[str]) -> None:
        new_parents = [self._new_ids.get(each, each) for each in parents]
        present, wanted = self._entries_in(commit), dict(self._entries_in(next(iter(new_parents), None)))
        # What a merge took unchanged from another parent, it takes from whatever stands for that parent.
        merged = [*zip(parents[1:], new_parents[1:], strict=True)]
        for parent, new_parent in () if commit in self._of_stashes else merged:
            for path in self.paths:
                if present.get(path) == self._entries_in(parent).get(path) != self._entries_in(parents[0]).get(path):
                    wanted.pop(path, None)
                    wanted |= {name: each for name, each in self._entries_in(new_parent).items() if name == path}
        for name in self._trimmer.names - self.paths:
            wanted.pop(name, None)
            wanted |= {name: self._trimmer.entry(name, present[name])} if name in present else {}
        if present == wanted and parents == new_parents:
            return
        tree = old_tree = tree_of_commit(self._scratch, commit)
        if present != wanted:
            tree = self._tree_with(commit, wanted)
        # As in a rebase, a commit that had nothing else in it is dropped.
        can_go = len(parents) == 1 and commit not in self._of_stashes
        if (
            can_go
            and tree == tree_of_commit(self._scratch, new_parents[0])
            and old_tree != tree_of_commit(self._scratch, parents[0])
        ):
            self._new_ids[commit] = new_parents[0]
            return
        self._new_ids[commit] = commit_again(self._scratch, commit, tree, new_parents)

    def _tree_with(self, commit: str, wanted: Mapping[str, str]) -> str:
        scratch, env = self._scratch, {"GIT_INDEX_FILE": f"{self._scratch.path}/replayed-index"}
        removals: Iterable[str] = (f"0 {scratch.no_object}\t{path}" for path in self._watched)
        additions = (f"{fields}\t{path}" for path, fields in wanted.items())
        scratch.run("read-tree", commit, env=env)
        scratch.run("update-index", "-z", "--index-info", given=nul_ended([*removals, *additions]), env=env)
        return scratch.run("write-tree", "--missing-ok", env=env).decode().strip()
