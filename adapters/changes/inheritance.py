"""The group, the mode and the ACL that a new file or folder gets: from its folder, or from what it was before."""

import os
import stat
from collections.abc import Mapping

from ...engine.core.card_lines import Note, naming
from ..system.attributes import ACL, DEFAULT_ACL, group_rights_in, mode_of_acl, says_more_than_a_mode
from ..system.users import group_id, umask, user_id
from .net_change import NetChange
from .nodes import Edit, Node


def group_in(folder: Node) -> int | None:
    return folder.group if folder.mode & stat.S_ISGID else group_id()


def new_entry(kind: str, folder: Node) -> Node:
    """The empty file or folder that an ordinary program would create in this folder."""
    default, attributes = folder.attributes.get(DEFAULT_ACL), dict[str, bytes]()
    # A default ACL takes the place of the umask.
    mode = (0o777 if kind == "folder" else 0o666) & (mode_of_acl(default) if default else ~umask())
    if default and says_more_than_a_mode(default):
        attributes[ACL] = default
    if kind == "folder":
        mode |= folder.mode & stat.S_ISGID
        attributes |= {DEFAULT_ACL: default} if default else {}
    return Node(kind, mode, user=user_id(), group=group_in(folder)).with_attributes(attributes)


def acls_of(node: Node) -> dict[str, bytes]:
    return {name: value for name, value in node.attributes.items() if name in (ACL, DEFAULT_ACL)}


def with_rights_of(model: Node, node: Node, acls: Mapping[str, bytes] | None = None) -> Node:
    """A state with the owners of another, and with its ACLs unless others are given."""
    owned = node._replace(user=model.user, group=model.group)
    if node.kind == "link" or model.packed_attributes is None:
        return owned
    # A state that records no attributes, as a workspace's does not, keeps all of the model's.
    attributes = (model if node.packed_attributes is None else node).attributes
    others = {name: value for name, value in attributes.items() if name not in (ACL, DEFAULT_ACL)}
    return owned.with_attributes(others | dict(acls_of(model) if acls is None else acls))


def with_inherited_rights(net: NetChange, folders: Mapping[str, str]) -> tuple[NetChange, list[Note]]:
    """The same change, in which what is moved and changed keeps its rights. `folders` maps old paths to new ones.

    A program sees no ACL that names someone. It sees only the ACL's mask, in the place of the group's rights, so a file
    that lost its ACL on the way would give the group all that the ACL gave anyone.
    """
    models = {new: net.by_path[old].before for old, new in folders.items() if new not in net.origins}
    models |= {new: net.before_rename(new) for new in net.renames if net.is_edited(new)}
    narrowest: dict[object, int] = {}
    # A rename with another time may be a copy, beside the item itself that was moved and changed.
    renamed = ((net.by_path[old], net.by_path[new].after) for new, old in net.renames.items() if not net.is_edited(new))
    copied = (old for old, new in renamed if old.before and new and new.size and old.before.mtime_ns != new.mtime_ns)
    for step in (*net.steps, *copied):
        if step.before and step.removes and (acl := step.before.attributes.get(ACL)):
            for likeness in _likenesses(step.path, step.before):
                narrowest[likeness] = narrowest.get(likeness, 0o7) & group_rights_in(acl)
    if not models and not narrowest:
        return net, []
    unsure: list[str] = []
    # A rehearsal loses the default ACL of a folder that it moves, so what it then made there has not inherited that.
    lost_defaults: dict[str, Node] = {}

    def settled(edit: Edit) -> Edit:
        if not (after := edit.after) or edit.before:
            return edit
        if model := models.get(edit.path):
            if DEFAULT_ACL in model.attributes.keys() - after.attributes.keys() and after.packed_attributes is not None:
                lost_defaults[edit.path] = model
            return edit._replace(after=with_rights_of(model, after))
        if edit.path not in net.origins and (folder := lost_defaults.get(os.path.dirname(edit.path))):
            after = _made_in(folder, after)
            lost_defaults.update({edit.path: after} if after.kind == "folder" else {})
        # This may be one of the removed entries, moved and changed beyond recognition.
        if edit.path not in net.origins and ACL not in after.attributes:
            for likeness in narrowest.keys() & _likenesses(edit.path, after):
                after = after._replace(mode=after.mode & (~0o70 | narrowest[likeness] << 3))
                unsure.append(edit.path)
        return edit._replace(after=after)

    net = NetChange([*map(settled, net.edits)], net.renames)
    text = "May be a removed item that had an ACL, so its group gets no more than that item's group had"
    return net, naming(text, [*dict.fromkeys(unsure)])


def _made_in(folder: Node, node: Node) -> Node:
    """An entry that was made under the umask, as it would be had it been made under a folder's default ACL."""
    if node.kind == "link":
        return node
    usual, widest = new_entry(node.kind, folder), 0o777 if node.mode & 0o100 else 0o666
    wanted = widest if node.mode & 0o777 == widest & ~umask() else node.mode
    mode = node.mode & 0o7000 | wanted & mode_of_acl(folder.attributes[DEFAULT_ACL])
    return with_rights_of(usual, node._replace(mode=mode))


def _likenesses(path: str, node: Node) -> tuple[object, ...]:
    """What an entry would probably still have in common with itself after being moved and changed."""
    return (node.kind, node.mode), (node.kind, os.path.basename(path))
