"""The objects that a change needs: finding them, keeping them as a pack, and adding that to a repository."""

import os
import tempfile
from collections.abc import Collection, Iterable

from ..contents import Source
from ..snapshots.repository import Batch
from .change import RepositoryChange, Staging
from .repository import INTENDED, is_skipped
from .scratch import Scratch
from .settings import is_partial_clone

_MOST_LOOSE = 100  # As in a fetch, fewer objects than this are kept loose, so that small packs do not pile up.


def revisions(scratch: Scratch, tips: Iterable[str], held: Collection[str]) -> list[str]:
    """What `rev-list` is given for all that some tips lead to, and the `held` objects do not."""
    return [*sorted(tips), *(f"^{each}" for each in scratch.sizes(sorted(held)))]


def _listing(scratch: Scratch) -> tuple[str, ...]:
    command = ("rev-list", "--objects", "--no-object-names", "--stdin")
    # A partial clone may lack what its remote has promised. Only here is git told of that, or it would try to fetch.
    if is_partial_clone(scratch.settings):
        return "-c", "remote.origin.promisor=true", *command, "--missing=allow-promisor"
    return command


def reached(scratch: Scratch, tips: Collection[str], held: Collection[str]) -> list[str]:
    """The objects that some tips need and the `held` objects do not. This refuses if one of them is missing."""
    return scratch.lines(*_listing(scratch), given=revisions(scratch, tips, held)) if tips else []


def is_connected(scratch: Scratch, tips: Collection[str], held: Collection[str]) -> bool:
    given = "".join(f"{line}\n" for line in revisions(scratch, tips, held)).encode()
    return not tips or scratch.call(*_listing(scratch), "--quiet", given=given).returncode == 0


def parents_of(scratch: Scratch, commit: str) -> list[str]:
    """A commit's parents as it records them, even at the boundary of a shallow clone."""
    header = scratch.run("cat-file", "commit", commit).partition(b"\n\n")[0]
    return [line.split()[1].decode() for line in header.split(b"\n") if line.startswith(b"parent ")]


def staged_blobs(entries: Iterable[tuple[str, ...]]) -> set[str]:
    fields = (entry.split() for each in entries for entry in each)
    return {blob for mode, blob, _, flags in fields if mode != "160000" and not int(flags) & INTENDED}


def keep_pack(scratch: Scratch, objects: Iterable[str], batch: Batch) -> tuple[str, ...]:
    """Keep a pack of those of these objects that exist, and return its digest. If none does, there is no pack."""
    if not (wanted := scratch.sizes(sorted({*objects}))):
        return ()
    with tempfile.TemporaryFile() as pack:
        scratch.run("pack-objects", "-q", "--stdout", given="".join(f"{each}\n" for each in wanted).encode(), into=pack)
        size = pack.seek(0, os.SEEK_END)
        pack.seek(0)
        return (batch.add_file(pack, size),)


def with_pack(
    change: RepositoryChange, scratch: Scratch, held: Collection[str], batch: Batch, other_tips: Collection[str] = ()
) -> RepositoryChange:
    """The change with one pack of all that it needs. The scratch repository has the change's shallow boundary."""
    objects = {*reached(scratch, {*change.tips, *other_tips}, held), *staged_blobs(each.new for each in change.staging)}
    # The person's refs lead to what lies behind a boundary that goes, and yet their repository lacks it.
    deepened = [parent for commit in scratch.sizes(change.shallow.removed) for parent in parents_of(scratch, commit)]
    return change.but(packs=keep_pack(scratch, {*objects, *reached(scratch, deepened, ())}, batch))


def add_packs(scratch: Scratch, digests: Iterable[str], source: Source, into: str | None = None) -> None:
    """Add packs to the scratch repository, or `into` a real git folder.

    Git hashes each object afresh, so none can go under a false id.
    """
    objects, is_partial = f"{into or scratch.path}/objects", is_partial_clone(scratch.settings)
    env = {"GIT_OBJECT_DIRECTORY": objects}
    for digest in digests:
        with open(scratch.write("incoming", source.chunks(digest)), "rb", buffering=0) as pack:
            count = int.from_bytes(pack.read(12)[8:])
            pack.seek(0)
            if into and count < _MOST_LOOSE and not is_partial:
                scratch.run("unpack-objects", "-q", given=pack, env=env)
                continue
            name = scratch.run("index-pack", "--stdin", given=pack, env=env).split()[1].decode()
        # In a partial clone, this mark lets the pack refer to objects that only the remote has.
        if is_partial:
            with open(f"{objects}/pack/pack-{name}.promisor", "ab"):
                pass


def check_complete(scratch: Scratch, change: RepositoryChange, held: Collection[str]) -> None:
    """Refuse a change that would leave a ref or an index entry pointing at something that is missing."""
    if change.shallow.old != change.shallow.new:
        scratch.set_shallow(change.shallow.new)
    reached(scratch, change.tips, held)
    if deepened := scratch.sizes(change.shallow.removed):
        reached(scratch, deepened, ())
    wanted = staged_blobs(entry.new for entry in change.staging if not _is_sparse(entry))
    if missing := wanted - scratch.sizes(wanted).keys():
        raise scratch.failure(f"the index names the missing object {min(missing)}".encode())


def _is_sparse(entry: Staging) -> bool:
    """Whether a path is not checked out, so that a partial clone need not have its contents."""
    return is_skipped(entry.new)
