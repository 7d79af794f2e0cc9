"""Working out the owners and ACLs that a real run would have left, which a rehearsal cannot show directly.

In the sandbox, all that a command makes belongs to one user and one group. A program that replaces a file, as `sed -i`
does, or that moves a folder by copying it, cannot carry over another group or an ACL that names someone.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache

from ....engine.core.card_lines import Note, naming
from ...changes.file_view import FileView
from ...changes.inheritance import acls_of, group_in, with_rights_of
from ...changes.net_change import NetChange
from ...changes.nodes import Edit, Node, identical, is_a, same
from ...system.attributes import read_attributes
from .layer_entries import OWNER_TAG
from .private_copy import COPY_TAG

_COPIED_UP = "user.overlay.origin"  # The overlay sets this on an entry that it has taken over from a lower layer.


def with_tagged_owner(node: Node, copy: str) -> Node:
    """The state of an entry in the upper layer, with the real owner if it came from a stand-in."""
    user, _, group = read_attributes(copy).get(OWNER_TAG, b"").partition(b":")
    # A command can write this attribute too, so the ids are checked, and the card shows any change of owner.
    is_valid = all(part.isdigit() and len(part) < 10 for part in (user, group))
    return node._replace(user=int(user), group=int(group)) if is_valid else node


def without_inherited_setgid(edits: Sequence[Edit]) -> list[Edit]:
    """Take the setgid bit back from each folder that has it only because it was moved by copying."""
    old_folders = _by_time(edits, "folder")

    def corrected(edit: Edit) -> Edit:
        old = old_folders.get(edit.after.mtime_ns) if edit.after and edit.after.kind == "folder" else None
        is_copy = old and edit.after and old is not edit.before and edit.after.mode == old.mode | stat.S_ISGID
        return edit._replace(after=edit.after._replace(mode=old.mode)) if old and edit.after and is_copy else edit

    return [*map(corrected, edits)]


def may_be_another_link(edit: Edit) -> bool:
    """Whether a link that looks unchanged was replaced. A link carries no tag, so it may differ in its real owner."""
    _, before, after = edit
    return bool(before and after and after.kind == "link" and before.mtime_ns != after.mtime_ns)


def _by_time(edits: Iterable[Edit], kind: str) -> dict[int, Node | None]:
    """The entries of one kind as they were, by modification time. A time that unlike ones share identifies none."""
    found: dict[int, Node | None] = {}
    for _, before, _ in edits:
        if before and before.kind == kind and not identical(found.setdefault(before.mtime_ns, before), before):
            found[before.mtime_ns] = None
    return found


class RealOwnership:
    def __init__(
        self, net: NetChange, view: FileView, copy_of: Callable[[str], str], shared: Mapping[str, os.stat_result]
    ) -> None:
        self._net, self._view = net, view
        self._real_folder = cache(view.node)  # Many new files share a folder, which is then read only once.
        self._after: dict[str, Node | None] = {}
        self._assumed: list[str] = []
        self._remade: set[str] = set()  # These folders were removed and made again.
        self._were_links: list[str] = []
        self._joined: list[str] = []  # These folders were made in a setgid folder.
        self._old_folders, self._old_links = _by_time(net.edits, "folder"), _by_time(net.edits, "link")
        for edit in net.edits:
            notes = read_attributes(copy_of(edit.path)) if edit.after else {}
            is_new = edit.after and not notes.keys() & {_COPIED_UP, COPY_TAG}
            self._after[edit.path] = self._real(edit, OWNER_TAG in notes) if is_new else edit.after
        self._copies = dict(self._with_owners_of_originals(shared))
        self._after |= self._copies

    @property
    def net(self) -> NetChange:
        edits = (edit._replace(after=self._after[edit.path]) for edit in self._net.edits)
        return NetChange([edit for edit in edits if not identical(edit.before, edit.after)], self._net.renames)

    def warnings(self) -> Iterator[Note]:
        yield from naming("Replaced by a new file, which will keep the old one's owner, group and ACL", self._assumed)
        yield from naming("Copied with its time, so it will get the group and ACL of the original", [*self._copies])
        yield from naming("Was a link, and becomes a file without the group or ACL of its target", self._were_links)
        ended = (step for step in self._net.steps if step.removes or step.path in self._remade)
        if any(is_a(step.before, "folder") for step in ended):
            yield from naming(
                "Takes the group of the shared folder around it, even if it was moved there", self._joined
            )

    def _with_owners_of_originals(self, shared: Mapping[str, os.stat_result]) -> Iterator[tuple[str, Node]]:
        """The files that `cp -p` made from one with another group or an ACL. Each has the time of its original."""
        originals = {(status.st_size, status.st_mtime_ns): path for path, status in shared.items()}
        assumed = {path: self._after[path] for path in self._assumed}
        originals |= {(node.size, node.mtime_ns): path for path, node in (self._view.planned | assumed).items() if node}
        for path, before, _ in self._net.steps:
            node = self._after[path]
            if not node or node.kind != "file" or path in self._net.origins or path in assumed:
                continue
            if (source := originals.get((node.size, node.mtime_ns), path)) == path or same(before, node):
                continue
            original = assumed.get(source) or self._view.node(source)
            if original and same(original, node) and not identical(copy := with_rights_of(original, node), node):
                yield path, copy

    def _real(self, edit: Edit, is_tagged: bool) -> Node:
        """What an entry that the command created would really have been."""
        path, before, after = edit
        assert after
        source = self._net.before_rename(path)
        if source and source.kind == "folder":
            return with_rights_of(source, after)
        # Moving by copying keeps the time. So what has an old entry's time is that entry, moved here or there and back.
        for old in (source, before, self._old_folders.get(after.mtime_ns), self._old_links.get(after.mtime_ns)):
            if old and (old.kind, old.mtime_ns) == (after.kind, after.mtime_ns):
                return with_rights_of(old, after)
        self._were_links += [path] if is_a(before, "link") and after.kind == "file" else []
        folder = self._after.get(parent := os.path.dirname(path)) or self._real_folder(parent)
        new = after._replace(group=group_in(folder)) if folder and not is_tagged else after
        self._joined += [path] if after.kind == "folder" and folder and folder.mode & stat.S_ISGID else []
        self._remade |= {path} if is_a(before, "folder") else set()
        if not (before and is_a(before, "file") and after.kind == "file"):
            return new
        kept = with_rights_of(before, after, acls_of(before) or acls_of(after))
        self._assumed += [] if identical(kept, new) or identical(kept, before) else [path]
        return kept
