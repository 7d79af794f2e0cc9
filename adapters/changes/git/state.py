"""Reading a repository's refs and index, on the disk or as a plan's waiting cards will leave them."""

import os
import re
import stat
from collections.abc import Mapping

from ..file_view import FileView
from .layout import PACKED_REFS, REF_NAME, STASH_LIST, part_of
from .scratch import Scratch

Index = dict[str, tuple[str, ...]]
ASSUMED_UNCHANGED, INTENDED, SKIPPED = 0x8000, 0x2000_0000, 0x4000_0000
_ENTRY = re.compile(rb"(\d+ \w+ \d)\t([^\0]*)\0(?:.*\n){4}.*flags: (\w+)\n")
_PACKED = re.compile(r"(?m)^([0-9a-f]{40,64}) (refs/.+)$")


def ref_files(folder: str, view: FileView, only: str | None = None) -> dict[str, str]:
    """The text of each file that holds refs, by its name in the git folder. `only` names the one ref that is wanted."""
    trees = view.names(f"{folder}/worktrees") if view.is_folder(f"{folder}/worktrees") else ()
    names = [PACKED_REFS, STASH_LIST]
    names += (own + name for own in ("", *(f"worktrees/{each}/" for each in trees)) for name in ("HEAD", "refs"))
    names, found = [PACKED_REFS, only] if only else names, dict[str, str]()
    for name in names:
        if not (status := view.status(path := f"{folder}/{name}")):
            continue
        if stat.S_ISDIR(status.st_mode):
            names += (f"{name}/{inner}" for inner in view.names(path))
        elif stat.S_ISREG(status.st_mode) and part_of(name, "file") == "ref":
            with view.open(path) as file:
                found[name] = os.fsdecode(file.read())
    return found


def refs_in(files: Mapping[str, str]) -> dict[str, str]:
    packed = {name: value for value, name in _PACKED.findall(files.get(PACKED_REFS, "")) if REF_NAME.fullmatch(name)}
    return packed | {name: text.removesuffix("\n") for name, text in files.items() if name != PACKED_REFS}


def read_refs(folder: str, view: FileView, only: str | None = None) -> dict[str, str]:
    return refs_in(ref_files(folder, view, only))


def resolved(refs: Mapping[str, str | None], name: str) -> str | None:
    """The object that a ref points to, through the branch that it names if it names one."""
    value = refs.get(name)
    return refs.get(value.removeprefix("ref: ")) if value and value.startswith("ref: ") else value


def read_index(scratch: Scratch, name: str, view: FileView) -> Index:
    if not view.status(path := f"{scratch.real}/{name}"):
        return {}
    with view.open(path) as file:
        return parse_index(scratch, file.read())


def parse_index(scratch: Scratch, data: bytes) -> Index:
    """An index's entries, without the file times and sizes that `git status` refreshes."""
    scratch.write("index", [data])
    found: Index = {}
    for entry, path, flags in _ENTRY.findall(scratch.run("ls-files", "--stage", "--debug", "-z")):
        kept, name = int(flags, 16) & (ASSUMED_UNCHANGED | INTENDED | SKIPPED), os.fsdecode(path)
        found[name] = (*found.get(name, ()), f"{entry.decode()} {kept}")
    return found
