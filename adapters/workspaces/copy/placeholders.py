"""What stands in a workspace for a denied file that git tracks.

If the file were simply missing, git would commit its deletion. So its index entry is marked skip-worktree. Git moves
such an entry only if there is a file, and merges into it only if the file is as the index describes it. So the
workspace has a one-line placeholder there, which its index takes for the committed version.
"""

import hashlib
import os
import shlex
from collections.abc import Iterable

from ...changes.git.program import nul_ended
from ...changes.git.scratch import Scratch
from ...system.files import Stamp

PLACEHOLDER = b"# Sayso withholds this file from the workspace.\n"
PLACEHOLDER_TIME_NS = 10**9
_AS_A_BLOB = b"blob %d\0%b" % (len(PLACEHOLDER), PLACEHOLDER)
PLACEHOLDER_IDS = {hashlib.new(name, _AS_A_BLOB, usedforsecurity=False).hexdigest() for name in ("sha1", "sha256")}


def is_placeholder(stamp: Stamp) -> bool:
    return len(stamp) > 2 and stamp[2] == PLACEHOLDER_TIME_NS and stamp[1] == len(PLACEHOLDER)


def mark_in_index(scratch: Scratch, tree: str, top: str, hidden: Iterable[str], placed: Iterable[str]) -> None:
    """Mark the `hidden` entries of a work tree's index. Those that are `placed` have a placeholder under `top`."""
    env, times = {"GIT_WORK_TREE": top}, os.stat(index := f"{scratch.path}/{tree}index")

    def update(*options: str, names: Iterable[str], settings: tuple[str, ...] = ()) -> None:
        command = (*settings, "update-index", "--no-split-index", *options, "-z", "--stdin")
        scratch.run(*command, given=nul_ended(names), env=env, tree=tree)

    if placed := [*placed]:
        # This filter makes git record the placeholder's size and times beside the contents that the entry has already.
        scratch.write("info/attributes", [b"* filter=withheld -text -ident -working-tree-encoding\n"])
        program = shlex.quote(scratch.program)
        update("--no-skip-worktree", names=placed)
        update("--no-assume-unchanged", names=placed)
        update(names=placed, settings=("-c", f"filter.withheld.clean={program} cat-file blob :0:%f"))
    update("--skip-worktree", names=hidden)
    # Git trusts only the entries that are older than the index, so its time must not move on.
    os.utime(index, ns=(times.st_atime_ns, times.st_mtime_ns))
