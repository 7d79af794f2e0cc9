"""Finding the commits that a change adds and drops, and what they and the index hold beyond the files' diff."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ....engine.core.card_contents import Commit, RefChange
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.path_policy import Denylist
from ....engine.core.shrinking import shortened
from ..file_view import FileView
from ..net_change import NetChange
from ..nodes import Edit, Node
from ..snapshots.repository import Batch, blob_digest
from .change import IN_THE_INDEX, STASH, NewCommit, RepositoryChange, Stored, ids_in, is_head, is_of_an_operation
from .histories import ref_changes
from .layout import tree_of
from .on_top import own_commits
from .packs import add_packs, check_complete, keep_pack, reached, revisions, staged_blobs
from .program import split_at_nuls
from .repository import INTENDED
from .scratch import Scratch, copy_of
from .settings import is_partial_clone
from .signatures import signing_settings

_MOST_COMMITS_SHOWN, _MOST_FILES_SHOWN, _MOST_OF_A_MESSAGE = 100, 200, 10_000
_RAW_DIFF = re.compile(r"([0-9a-f]{40,64})\0|:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]*)\0")
_Entry = tuple[str, str] | None  # An entry of a tree or of the index is a mode and an object's id.


class _Version(NamedTuple):
    where: str
    path: str
    old: _Entry
    new: _Entry


def describe(
    change: RepositoryChange, net: NetChange, view: FileView, batch: Batch, denylist: Denylist, *, may_sign: bool
) -> RepositoryChange:
    """Have git check that the result is whole, and add what the card shows and what its undo needs."""
    if not change.has_effect:
        return change
    with copy_of(change.folder, view) as scratch:
        old = {name: value for name, value in scratch.refs().items() if not change.is_whole(name)}
        new = {**old, **{move.name: move.new for move in change.moves}}
        old_packs = _old_packs(scratch, change, ids_in(new.values()), batch) if old else ()
        add_packs(scratch, change.packs, batch)
        check_complete(scratch, change, held := ids_in(old.values()))
        if not old:
            # The history of a new clone is its remote's, and would bury the commits that were made on top of it.
            old = {name: value for name, value in new.items() if value and name.startswith("refs/remotes/")}
            held = ids_in(old.values())
        moves = [move for move in change.moves if move.old != move.new and not is_of_an_operation(move.name)]
        refs = (*ref_changes(scratch, moves, old, new), *_stash(change))
        versions = [*_committed(scratch, change, held)]
        committed = {(version.path, version.new) for version in versions}
        versions += (each for each in _staged(scratch, change) if (each.path, each.new) not in committed)
        contents = _Contents(scratch, {entry[1] for each in versions for entry in (each.old, each.new) if entry})
        stored = tuple(_not_shown(contents, versions, net, batch, denylist))
        commits = tuple(_one_by_one(scratch, refs, versions, contents, batch, denylist))
        is_signed = may_sign and change.tips and not change.unfinished and signing_settings(change.folder) is not None
        signs = tuple(each[0] for each in own_commits(scratch, change, held)) if is_signed else ()
    return change.but(signs=signs, refs=refs, stored=stored, old_packs=old_packs, commits=commits)


def _one_by_one(
    scratch: Scratch,
    refs: Sequence[RefChange],
    versions: Sequence[_Version],
    contents: "_Contents",
    batch: Batch,
    denylist: Denylist,
) -> Iterator[NewCommit]:
    own = (ref for ref in refs if not ref.ref.startswith(("refs/remotes/", STASH)))
    wanted = [*dict.fromkeys(commit.id for ref in own for commit in reversed(ref.commits))][-_MOST_COMMITS_SHOWN:]
    if not wanted:
        return
    given = "".join(f"{each}\n" for each in wanted).encode()
    messages = split_at_nuls(scratch.run("log", "--no-walk=unsorted", "-z", "--format=%B", "--stdin", given=given))
    by_place: defaultdict[str, list[_Version]] = defaultdict(list)
    for version in versions:
        by_place[version.where].append(version)
    for commit, message in zip(wanted, messages, strict=False):
        edits: list[Edit] = []
        for _, path, old, new in by_place[f"in commit {commit[:7]}"][:_MOST_FILES_SHOWN]:
            keeps = None if denylist.why(path) else batch
            edits.append(Edit(path, contents.node(old, keeps), contents.node(new, keeps)))
        left = len(by_place[f"in commit {commit[:7]}"]) - len(edits)
        more = f"\n\n({left:,} more of its files are not shown here.)" if left else ""
        yield NewCommit(commit, shortened(message.strip(), _MOST_OF_A_MESSAGE) + more, tuple(sorted(edits)))


def _old_packs(scratch: Scratch, change: RepositoryChange, kept: Collection[str], batch: Batch) -> tuple[str, ...]:
    undo = change.reverse()
    objects = reached(scratch, scratch.sizes(undo.tips), kept)
    return keep_pack(scratch, {*objects, *staged_blobs(entry.new for entry in undo.staging)}, batch)


def _stash(change: RepositoryChange) -> Iterator[RefChange]:
    def commits(entries: Iterable[str]) -> tuple[Commit, ...]:
        return tuple(Commit(id=entry.partition(" ")[0], subject=entry.partition(" ")[2]) for entry in entries)

    stash = change.stash
    if stash.old != stash.new:
        old, new = (entries[-1].split()[0] if entries else None for entries in stash)
        added, dropped = commits(stash.added), commits(stash.removed)
        yield RefChange(repository=change.folder, ref=STASH, old=old, new=new, commits=added, dropped=dropped)


def _entry(mode: str, object_id: str) -> _Entry:
    return (mode, object_id) if int(mode) else None


def _committed(scratch: Scratch, change: RepositoryChange, held: Collection[str]) -> Iterator[_Version]:
    """What each commit that the repository lacks changes, oldest first. A merge goes by its first parent."""
    if not change.tips:
        return
    given = revisions(scratch, change.tips, held)
    commits = scratch.lines("rev-list", "--topo-order", "--reverse", "--parents", "--stdin", given=given)
    raw = os.fsdecode(_raw_diffs(scratch, [line.split()[:2] for line in commits]))
    head = next((move.name for move in change.moves if is_head(move.name)), "HEAD")
    work_tree, where = scratch.work_tree(tree_of(head)), ""
    for commit, old_mode, new_mode, old, new, path in _RAW_DIFF.findall(raw):
        if commit:
            where = f"in commit {commit[:7]}"
        else:
            yield _Version(where, f"{work_tree}/{path}", _entry(old_mode, old), _entry(new_mode, new))


def _raw_diffs(scratch: Scratch, pairs: Sequence[Sequence[str]]) -> bytes:
    """Each commit against its parent. A partial clone can lack trees, and then an older ancestor stands in."""
    command = ("diff-tree", "--stdin", "-r", "--root", "-z")
    if not (pairs and is_partial_clone(scratch.settings)):
        return scratch.run(*command, given="".join(" ".join(pair) + "\n" for pair in pairs).encode())
    commits = [*{commit for pair in pairs for commit in pair}]
    listed = scratch.lines("rev-list", "--no-walk", "--format=%H %T", "--stdin", given=commits)
    trees = dict(line.split() for line in listed if not line.startswith("commit "))
    present = scratch.sizes(trees.values())
    lacking = {commit for commit in commits if trees.get(commit) not in present}
    stand_ins, lines = dict[str, list[str]](), list[bytes]()
    for commit, *parents in pairs:
        stand_ins[commit] = [
            each for parent in parents for each in (stand_ins.get(parent, ()) if parent in lacking else [parent])
        ]
        if commit not in lacking:
            lines.append(" ".join([commit, *stand_ins[commit]]).encode() + b"\n")
    if (ran := scratch.call(*command, given=b"".join(lines))).returncode == 0:
        return ran.stdout
    return b"".join(ran.stdout for line in lines if (ran := scratch.call(*command, given=line)).returncode == 0)


def _staged(scratch: Scratch, change: RepositoryChange) -> Iterator[_Version]:
    def merged(entries: tuple[str, ...]) -> _Entry:
        fields = entries[0].split() if len(entries) == 1 else None
        return (fields[0], fields[1]) if fields and not int(fields[3]) & INTENDED else None

    work_trees = {index: scratch.work_tree(tree_of(index)) for index in {entry.file for entry in change.staging}}
    for index, path, old, new in change.staging:
        if merged(old) != merged(new) and len(new) < 2 and not change.is_whole(index):
            yield _Version(IN_THE_INDEX, f"{work_trees[index]}/{path}", merged(old), merged(new))


def _not_shown(
    contents: "_Contents", versions: Sequence[_Version], net: NetChange, batch: Batch, denylist: Denylist
) -> Iterator[Stored]:
    first, last = {each.path: each.old for each in reversed(versions)}, {each.path: each.new for each in versions}
    counts = Counter(each.path for each in versions)
    for where, path, old, new in versions:
        edit = None if path in net.ignored else net.by_path.get(path)
        sides = contents.node(first[path]), contents.node(last[path])
        is_shown = bool(edit and all(map(_agree, sides, edit[1:])))
        if not is_shown or counts[path] > 1:
            keeps = None if denylist.why(path) else batch
            yield Stored(where, Edit(path, contents.node(old, keeps), contents.node(new, keeps)), is_shown)


def _agree(in_git: Node | None, on_disk: Node | None) -> bool:
    states = [
        node and node.kind != "folder" and (node.kind, node.content, node.mode & 0o100) for node in (in_git, on_disk)
    ]
    return (states[0] or None) == (states[1] or None)


class _Contents:
    """The contents of some of git's objects, read in one go and kept in a temporary file."""

    def __init__(self, scratch: Scratch, ids: Iterable[str]) -> None:
        self._sizes = scratch.sizes(ids)
        self._places: dict[str, int] = {}
        self._path = f"{scratch.path}/contents"
        small = [each for each, size in self._sizes.items() if size <= MAX_EDITED_BYTES]
        with open(self._path, "w+b") as file:
            scratch.run("cat-file", "--batch", given="".join(f"{each}\n" for each in small).encode(), into=file)
            file.seek(0)
            for each in small:
                file.readline()
                self._places[each] = file.tell()
                file.seek(self._sizes[each] + 1, os.SEEK_CUR)

    def node(self, entry: _Entry, batch: Batch | None = None) -> Node | None:
        """An entry as the file that it would be checked out as. Given a batch, its contents are kept for a diff."""
        if entry is None:
            return None
        mode, object_id = entry
        if mode == "160000":
            return Node("link", 0, f"commit {object_id[:12]} of the submodule")
        if object_id not in self._places:
            return Node("file", int(mode, 8) & 0o777, object_id, self._sizes.get(object_id, 0))
        with open(self._path, "rb") as file:
            file.seek(self._places[object_id])
            data = file.read(self._sizes[object_id])
        if mode == "120000":
            return Node("link", 0, os.fsdecode(data))
        return Node("file", int(mode, 8) & 0o777, batch.add(data) if batch else blob_digest(data), len(data))
