"""Making commits and tags again, with their authors, dates and messages."""

import os
import re
from collections.abc import Sequence

from .program import Git

# A header's value goes on for as long as its lines start with a space.
_SIGNATURES = re.compile(rb"(?m)^(?:gpgsig\S*|mergetag) .*\n(?: .*\n)*")


def unsigned(commit: bytes, tree: str | None = None, parents: Sequence[str] | None = None) -> bytes:
    """A commit's text without its signatures, and with any other tree or parents that are given."""
    header, _, message = commit.partition(b"\n\n")
    found = [(kind, name.decode()) for kind, name in re.findall(rb"(?m)^(tree|parent) (.*)$", header)]
    parents = [name for kind, name in found if kind == b"parent"] if parents is None else parents
    start = f"tree {tree or found[0][1]}\n" + "".join(f"parent {each}\n" for each in dict.fromkeys(parents))
    return (
        start.encode()
        + re.sub(rb"(?m)^(?:tree|parent) .*\n", b"", _SIGNATURES.sub(b"", header + b"\n"))
        + b"\n"
        + message
    )


def commit_again(git: Git, commit: str, tree: str, parents: Sequence[str]) -> str:
    return store(git, "commit", unsigned(git.run("cat-file", "commit", commit), tree, parents))


def retag(git: Git, tip: str, new_ids: dict[str, str]) -> None:
    """Make an annotated tag again, without its signature, if its commit has a new id. Note the tag's own too."""
    if tip in new_ids or git.lines("cat-file", "-t", tip) != ["tag"]:
        return
    first, _, rest = git.run("cat-file", "tag", tip).partition(b"\n")
    retag(git, target := os.fsdecode(first.split()[1]), new_ids)
    if target in new_ids:
        text = re.sub(rb"(?ms)^-----BEGIN [A-Z ]*SIGNATURE-----.*", b"", rest)
        new_ids[tip] = store(git, "tag", f"object {new_ids[target]}\n".encode() + text)


def store(git: Git, kind: str, data: bytes) -> str:
    return git.run("hash-object", "-w", "--literally", "-t", kind, "--stdin", given=data).decode().strip()


def tree_of_commit(git: Git, commit: str) -> str:
    return git.lines("rev-parse", f"{commit}^{{tree}}")[0]


def merged_tree(git: Git, base: str, ours: str, theirs: str) -> str | None:
    """Git's own merge of three trees, or None if they conflict or git predates 2.38."""
    if base in (ours, theirs):
        return theirs if base == ours else ours

    def commit_of(tree: str, parent: str = "") -> str:
        text = f"tree {tree}\n{parent and f'parent {parent}'}\nauthor a <> 0 +0000\ncommitter a <> 0 +0000\n\n"
        return store(git, "commit", text.replace("\n\nauthor", "\nauthor").encode())

    # Until 2.40, git could not be told which base to use, and found it from the history.
    start = commit_of(base)
    ran = git.call("merge-tree", "--write-tree", commit_of(ours, start), commit_of(theirs, start))
    return None if ran.returncode else ran.stdout.split()[0].decode()
