"""A file's extended attributes, its POSIX ACLs among them. Python reaches these on Linux alone."""

import os
import struct
import sys
from collections.abc import Mapping
from contextlib import suppress

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
HAS_ATTRIBUTES = hasattr(os, "getxattr")

_ENTRY = struct.Struct("<HHI")  # An ACL is a four-byte header, and then entries of a tag, permissions and an id.
_HEADER, _NOBODY = struct.pack("<I", 2), 0xFFFF_FFFF
_OWNER, _GROUP, _MASK, _OTHERS = 0x01, 0x04, 0x10, 0x20
# The kernel drops or recomputes these when a file is written to, so a file's replacement must not inherit them.
_BOUND_TO_CONTENTS = ("security.capability", "security.ima", "security.evm")


def read_attributes(path: str) -> dict[str, bytes]:
    """The attributes that this user can read. A file system that has none gives none."""
    found: dict[str, bytes] = {}
    if sys.platform != "linux":
        return found
    with suppress(OSError):
        for name in os.listxattr(path, follow_symlinks=False):
            if name not in _BOUND_TO_CONTENTS:
                with suppress(OSError):
                    found[name] = os.getxattr(path, name, follow_symlinks=False)
    return found


def write_attributes(path: str, wanted: Mapping[str, bytes]) -> list[str]:
    """Give a path exactly these attributes, and return the names of those that it would not take or give up."""
    if sys.platform != "linux":
        return sorted(wanted)
    present, failed = read_attributes(path), list[str]()
    # The ACL goes last, because it can take away the write permission that setting the others needs.
    for name in sorted({*present, *wanted}, key=lambda name: name == ACL):
        try:
            if name not in wanted and is_set_by_users(name):
                os.removexattr(path, name, follow_symlinks=False)
            elif name in wanted and wanted[name] != present.get(name):
                os.setxattr(path, name, wanted[name], follow_symlinks=False)
        except OSError:
            failed.append(name)
    return failed


def is_set_by_users(name: str) -> bool:
    """Whether people and their programs set this attribute. The system sets the rest, such as an SELinux label."""
    return name in (ACL, DEFAULT_ACL) or name.startswith("user.")


def acl_with_mode(acl: bytes, mode: int) -> bytes:
    """An ACL as `chmod` would leave it."""
    shifts = _shifts(acl)
    entries = _ENTRY.iter_unpack(acl[4:])
    return acl[:4] + b"".join(
        _ENTRY.pack(tag, mode >> shifts[tag] & 7 if tag in shifts else allowed, who) for tag, allowed, who in entries
    )


def mode_of_acl(acl: bytes) -> int:
    shifts = _shifts(acl)
    return sum(allowed << shifts[tag] for tag, allowed, _ in _ENTRY.iter_unpack(acl[4:]) if tag in shifts)


def group_rights_in(acl: bytes) -> int:
    """What an ACL gives the file's own group, before its mask."""
    return next(allowed for tag, allowed, _ in _ENTRY.iter_unpack(acl[4:]) if tag == _GROUP)


def acl_of_mode(mode: int) -> bytes:
    """An ACL that names nobody, and says only what a mode does."""
    shifts = {_OWNER: 6, _GROUP: 3, _OTHERS: 0}
    return _HEADER + b"".join(_ENTRY.pack(tag, mode >> shift & 7, _NOBODY) for tag, shift in shifts.items())


def says_more_than_a_mode(acl: bytes) -> bool:
    return _MASK in _shifts(acl)


def _shifts(acl: bytes) -> dict[int, int]:
    """Which three entries mirror the mode, and where each is in it. A mask takes the place of the group."""
    has_mask = any(tag == _MASK for tag, _, _ in _ENTRY.iter_unpack(acl[4:]))
    return {_OWNER: 6, _MASK if has_mask else _GROUP: 3, _OTHERS: 0}
