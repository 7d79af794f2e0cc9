"""The state of one path, and a change from one state to another."""

import json
import os
import stat
from collections.abc import Callable, Mapping
from typing import IO, NamedTuple

from ...engine.core.errors import Refusal
from ..system.attributes import ACL, HAS_ATTRIBUTES, acl_with_mode, is_set_by_users, read_attributes
from ..system.files import has_holes, kind_of, open_plain
from ..system.users import is_root, owners_of
from .snapshots.repository import hash_file

Hasher = Callable[[IO[bytes], int], str]
# A rehearsal's overlay keeps notes of its own in attributes with these prefixes.
_OVERLAY_NOTES = ("user.overlay.", "user.sayso.")
NEEDED_TO_READ = {"folder": stat.S_IRUSR | stat.S_IXUSR, "file": stat.S_IRUSR}
_FORMATS = {"file": stat.S_IFREG, "folder": stat.S_IFDIR, "link": stat.S_IFLNK, "pipe": stat.S_IFIFO}


class Node(NamedTuple):
    kind: str  # The kind is file, folder, link, pipe, socket or device.
    mode: int = 0
    content: str = ""  # This is a file's digest, or a link's target.
    size: int = 0
    mtime_ns: int = 0  # The time is restored with the file, but two states that differ only in it count as the same.
    # Each of the next three is None if it was not recorded, and then applying the node leaves it alone.
    user: int | None = None
    group: int | None = None
    packed_attributes: str | None = None
    sparse: bool = False
    is_fresh: bool = False  # The file is dated when it is applied, and its time here gives only its place in the order.

    @property
    def attributes(self) -> dict[str, bytes]:
        """The extended attributes, with any ACL."""
        if not self.packed_attributes:
            return {}
        stored: dict[str, str] = json.loads(self.packed_attributes)
        found = {name: value.encode("latin-1") for name, value in stored.items()}
        return found | ({ACL: acl_with_mode(found[ACL], self.mode)} if ACL in found else {})

    def with_attributes(self, attributes: Mapping[str, bytes]) -> "Node":
        packed = _packed(attributes)
        return self if packed == self.packed_attributes else self._replace(packed_attributes=packed)


def _packed(attributes: Mapping[str, bytes]) -> str:
    # The mode is blanked in the ACL, so that a chmod is not a change of attributes too. Values are stored as text, and
    # not as hex, so that redaction can see a secret in one.
    kept = attributes and {
        name: (acl_with_mode(value, 0) if name == ACL else value).decode("latin-1")
        for name, value in attributes.items()
        if is_set_by_users(name) and not name.startswith(_OVERLAY_NOTES)
    }
    return json.dumps(kept, sort_keys=True) if kept else ""


class Edit(NamedTuple):
    path: str
    before: Node | None
    after: Node | None

    @property
    def removes(self) -> bool:
        """Whether this edit sends what is at the path to the Trash."""
        return self.before is not None and (self.after is None or self.after.kind != self.before.kind)


def same(one: Node | None, other: Node | None) -> bool:
    """Whether two states have one kind, mode and content. This is the test of whether a card's target has changed.

    Attributes are left out, because desktops and sync clients tag files at any time. Applying a card keeps such tags.
    """
    return (one and one[:3]) == (other and other[:3])


def identical(one: Node | None, other: Node | None) -> bool:
    """Whether two states are the same, and also agree on their owners and attributes wherever both record them."""
    pairs = zip(one[5:8], other[5:8], strict=True) if one and other else ()
    return same(one, other) and all(None in pair or pair[0] == pair[1] for pair in pairs)


def changed_attributes(before: Node, after: Node) -> set[str]:
    packed = before.packed_attributes, after.packed_attributes
    if None in packed or not any(packed):
        return set()
    old, new = before._replace(mode=after.mode).attributes, after.attributes
    return {name for name in {*old, *new} if old.get(name) != new.get(name)}


def rebased(before: Node, after: Node, present: Node) -> Node:
    """The state `after`, with the owner and attributes of `present` where they are the same in `before`."""
    changed = changed_attributes(before, after)
    attributes = {name: value for name, value in present.attributes.items() if name not in changed}
    return after._replace(
        user=present.user if None in (before.user, after.user) or before.user == after.user else after.user,
        group=present.group if None in (before.group, after.group) or before.group == after.group else after.group,
    ).with_attributes(attributes | {name: value for name, value in after.attributes.items() if name in changed})


def is_a(node: Node | None, kind: str) -> bool:
    return node is not None and node.kind == kind


def is_closed(node: Node | None) -> bool:
    """Whether the mode of a file or folder keeps its owner from reading it."""
    return node is not None and bool(NEEDED_TO_READ.get(node.kind, 0) & ~node.mode) and not is_root()


def metadata_of(path: str, status: os.stat_result) -> Node:
    """A path's state, without its contents."""
    kind = kind_of(status.st_mode)
    mode = 0 if kind == "link" else stat.S_IMODE(status.st_mode)
    attributes = _packed(read_attributes(path)) if HAS_ATTRIBUTES and kind != "link" else None
    return Node(kind, mode, "", 0, status.st_mtime_ns, *owners_of(status), attributes)


def status_of(node: Node) -> os.stat_result:
    """What `lstat` would say of a path in this state."""
    seconds = node.mtime_ns // 1_000_000_000
    fields = (_FORMATS.get(node.kind, 0) | node.mode, 0, 0, 1, 0, 0, node.size, seconds, seconds, seconds)
    return os.stat_result(fields, {"st_mtime_ns": node.mtime_ns})


def node_of(path: str, status: os.stat_result, hasher: Hasher = hash_file) -> Node:
    node = metadata_of(path, status)
    if node.kind == "link":
        return node._replace(content=os.readlink(path))
    if node.kind != "file":
        return node
    with open_plain(path) as file:
        if not os.path.samestat(os.fstat(file.fileno()), status):
            raise Refusal("file_changed", f"{path} was replaced while it was being read.", "Try again.")
        return node._replace(content=hasher(file, status.st_size), size=status.st_size, sparse=has_holes(status))
