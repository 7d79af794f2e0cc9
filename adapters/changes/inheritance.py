"""What a new file or folder gets from the folder that it is made in: its group, its mode and its ACL."""

import stat

from ..system.attributes import ACL, DEFAULT_ACL, mode_of_acl, says_more_than_a_mode
from ..system.users import group_id, umask, user_id
from .nodes import Node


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
