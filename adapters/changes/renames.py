"""Finding the renames in a list of edits, by pairing what disappears from one path with what appears at another."""

import os
from collections import Counter, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from hashlib import sha256

from ...engine.core.path_policy import ancestors
from ..system.attributes import ACL, DEFAULT_ACL
from .net_change import NetChange, by_folder, with_contents
from .nodes import Edit, Node, is_a

_Key = Callable[[str, Node], Hashable | None]


def find_renames(edits: Iterable[Edit], *, never: Collection[str] = (), from_any: bool = False) -> NetChange:
    """Pair whole folders first, and then files and links. The paths in `never` are not the source of any rename.

    A path that is given new contents is no source either, unless `from_any` is set or those contents are renamed too.
    That way, a file that is backed up and then edited shows as an edit, with its diff.
    """
    edits = sorted(edits)
    if not (any(edit.before for edit in edits) and any(edit.after for edit in edits)):
        return NetChange(edits, {})
    folders = _pair_folders(edits, never)
    moved = NetChange(edits, folders).origins
    taken = {*moved, *moved.values()}
    rest = [edit for edit in edits if edit.path not in taken and _content(edit.before) != _content(edit.after)]
    gone = {path: before for path, before, _ in rest if before and _content(before) and path not in never}
    come = {path: after for path, _, after in rest if after and _content(after)}
    rewritten = set[str]() if from_any else {edit.path for edit in rest if edit.before and not edit.removes}
    files = _pair_files(gone, come)
    new_path_of = {old: new for new, old in files.items()}
    # Dropping one pair can leave its new path rewritten too, and so drop the next pair along a chain.
    doubtful = [old for old in new_path_of if old in rewritten and old not in files]
    for old in doubtful:
        del files[new := new_path_of[old]]
        doubtful += [new] if new in rewritten and new in new_path_of else []
    return NetChange(edits, dict(sorted((folders | files).items())))


def with_edited_renames(net: NetChange, origins: Mapping[str, str], never: Collection[str]) -> NetChange:
    """The same change, with those of these renames too in which one file goes and another with other contents comes."""
    taken, renames = {*net.origins, *net.origins.values()}, dict(net.renames)
    for new, old in origins.items():
        come, gone = net.by_path.get(new), net.by_path.get(old)
        if not (come and gone) or new in taken or old in taken or old in never:
            continue
        if is_a(gone.before, "file") and not gone.after and is_a(come.after, "file") and not come.before:
            renames[new] = old
    return NetChange(net.edits, dict(sorted(renames.items())))


def renamed_folders(net: NetChange, origins: Mapping[str, str]) -> dict[str, str]:
    """For each removed folder, the new one that at least half of its files went to under the same names."""
    votes = Counter[tuple[str, str]]()
    for new, old in origins.items():
        if old in net.by_path and new in net.by_path and not is_a(net.by_path[old].before, "folder"):
            while os.path.basename(old) == os.path.basename(new) and old != new:
                old, new = os.path.dirname(old), os.path.dirname(new)
                votes[old, new] += 1
    if not votes:
        return {}
    gone = (edit.path for edit in net.edits if edit.removes and not is_a(edit.before, "folder"))
    sizes, found = Counter(folder for path in gone for folder in ancestors(path)), dict[str, str]()
    for (old, new), count in votes.most_common():
        source, destination = net.by_path.get(old), net.by_path.get(new)
        if source and destination and source.removes and not destination.before and 2 * count >= sizes[old]:
            found.setdefault(old, new)
    return found


def _content(node: Node | None) -> tuple[str, str] | None:
    return (node.kind, node.content) if node and node.kind in ("file", "link") else None


def _pair_files(gone: dict[str, Node], come: dict[str, Node]) -> dict[str, str]:
    keys: list[_Key] = [
        lambda path, node: (_content(node), node.mtime_ns, os.path.basename(path)),
        lambda path, node: (_content(node), node.mtime_ns),
        # All empty files are alike, and so are many links. Only their times can show that one was renamed.
        lambda path, node: _content(node) if node.size else None,
    ]
    pairs: dict[str, str] = {}
    if {*map(_content, gone.values())}.isdisjoint(map(_content, come.values())):
        return pairs
    for key in keys:
        waiting = _group({path: key(path, node) for path, node in gone.items()})
        for new, node in come.items():
            if new not in pairs and (candidates := waiting.get(key(new, node))):
                pairs[new] = candidates.popleft()
                del gone[pairs[new]]
    return pairs


def _pair_folders(edits: list[Edit], never: Collection[str]) -> dict[str, str]:
    """Pair each new folder with a removed one that held the same, down to its files' modes, times and attributes."""
    if not any(is_a(edit.before, "folder") and not edit.after for edit in edits):
        return {}
    gone = _signatures((edit.path, edit.before) for edit in edits if edit.before and not edit.after)
    come = _signatures((edit.path, edit.after) for edit in edits if edit.after and not edit.before)
    gone = {path: signature for path, signature in gone.items() if path not in never}
    waiting, by_path, inside = _group(gone), {edit.path: edit for edit in edits}, by_folder(edits)
    pairs, taken = dict[str, str](), set[str]()

    def paths_under(folder: str) -> Iterator[str]:
        return (edit.path for edit in with_contents(by_path[folder], inside))

    for new in sorted(come):
        candidates = waiting.get(come[new], deque[str]())
        while candidates and new not in taken:
            if taken.isdisjoint(paths_under(old := candidates.popleft())):
                pairs[new] = old
                taken.update(paths_under(old), paths_under(new))
    return pairs


def _signatures(entries: Iterable[tuple[str, Node]]) -> dict[str, str]:
    """A digest of each folder among these entries, which is the same wherever the folder is."""
    held: dict[str, list[str]] = {}
    signatures: dict[str, str] = {}
    for path, node in sorted(entries, reverse=True):
        # ACLs are left out, because a rehearsal loses them when it moves a folder.
        tags = sorted(each for each in node.attributes.items() if each[0] not in (ACL, DEFAULT_ACL))
        state = repr((node[:5], tags))
        if is_a(node, "folder"):
            # A folder's own time counts only if it is empty. Sayso does not restore it exactly when it fills a folder.
            inner = held.get(path) or node.mtime_ns or path
            state = signatures[path] = sha256(repr((node.mode, tags, inner)).encode()).hexdigest()
        held.setdefault(os.path.dirname(path), []).append(repr((os.path.basename(path), state)))
    return signatures


def _group(keys: Mapping[str, Hashable | None]) -> dict[Hashable, deque[str]]:
    groups: dict[Hashable, deque[str]] = {}
    for path in sorted(keys):
        if keys[path] is not None:
            groups.setdefault(keys[path], deque()).append(path)
    return groups
