"""The person's files whose contents git has, and which a workspace's base therefore need not keep."""

import os
from collections.abc import Iterable
from contextlib import suppress

from ....engine.core.errors import Refusal
from ...changes.git.layout import git_folders, repository_of, work_tree_of
from ...changes.git.program import split_at_nuls
from ...changes.git.scratch import copy_of, scratch_for
from ...changes.git.tracking import by_work_tree
from ...changes.trees import DISK


def clean_among(paths: Iterable[str]) -> dict[str, str]:
    """The object that git has for each tracked file that is as the index describes it."""
    found: dict[str, str] = {}
    for top in by_work_tree(paths):
        (folder, tree), env = repository_of(top), {"GIT_WORK_TREE": top}
        # If git cannot tell, the files are treated as untracked, which only costs more room.
        with suppress(Refusal), copy_of(folder, DISK) as scratch:
            options = ("-c", "core.checkStat=minimal", "-c", "core.trustctime=false")
            changed = scratch.run(
                *options, "diff-files", "--name-only", "--ignore-submodules", "-z", env=env, tree=tree
            )
            dirty, listed = {*split_at_nuls(changed)}, scratch.run("ls-files", "-svz", env=env, tree=tree)
            # Any other tag than H marks a conflict, or a file that git has been told not to look at.
            entries = (each.partition("\t") for each in split_at_nuls(listed) if each.startswith("H"))
            found |= {f"{top}/{name}": fields[9:-2] for fields, _, name in entries if name not in dirty}
    return found


def contents_in_git(path: str, object_id: str, size: int) -> bytes | None:
    """A tracked file as it was checked out, or None if git has dropped it or a filter had changed it."""
    with suppress(Refusal):
        if top := work_tree_of(os.path.dirname(path)):
            with scratch_for(git_folders(top)[1], DISK) as scratch:
                data = scratch.run("cat-file", "blob", object_id)
            return next((each for each in (data, data.replace(b"\n", b"\r\n")) if len(each) == size), None)
    return None
