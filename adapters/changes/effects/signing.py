"""Signing a card's commits with the person's own key, once it is approved and before anything is applied."""

import os
import re
import subprocess
from collections.abc import Mapping

from ....engine.core.errors import Refusal
from ....engine.core.redaction import redact
from ..change_set import ChangeSet
from ..contents import KnownContents
from ..file_view import FileView
from ..git.change import RepositoryChange, ids_in
from ..git.layers import with_skeletons
from ..git.packs import add_packs, with_pack
from ..git.persons_git import persons_variables
from ..git.rewriting import retag, unsigned
from ..git.scratch import Scratch, copy_of
from ..git.signatures import signing_settings
from ..snapshots.repository import SnapshotRepository
from ..snapshots.saving import save_signed

_MOST_SECONDS = 300  # The person may have to type a passphrase, or touch a key.


def signed(
    change: RepositoryChange, of: ChangeSet, repository: SnapshotRepository, ids: dict[str, str]
) -> RepositoryChange:
    """`ids` has the final ids of earlier cards' commits, and gets those of this one's."""
    if not change.signs:
        return change.with_ids(ids)
    if (settings := signing_settings(change.folder)) is None:
        raise _failed("your git no longer signs commits")
    view = with_skeletons(change, of.net.by_path, FileView(), KnownContents(repository))
    with copy_of(change.folder, view) as scratch:
        add_packs(scratch, change.packs, repository)
        for commit in change.signs:
            ids[commit] = _sign(scratch, commit, ids, settings)
        for tip in change.tips:
            retag(scratch, tip, ids)
        held = ids_in(value for name, value in scratch.refs().items() if not change.is_whole(name))
        with repository.writing() as batch:
            final = with_pack(change.with_ids(ids), scratch, held, batch)
            save_signed(batch, of.card, final.packs)
    # A stash, or a later card of the plan, can still need the commits as they were.
    return final.but(packs=(*change.packs, *final.packs))


def _sign(scratch: Scratch, commit: str, ids: Mapping[str, str], settings: Mapping[str, str]) -> str:
    text = scratch.run("cat-file", "commit", commit)
    header, _, message = unsigned(text).partition(b"\n\n")
    fields: list[tuple[str, str]] = re.findall(r"(?m)^(\S+) (.*)$", os.fsdecode(header))
    parents = [ids.get(value, value) for name, value in fields if name == "parent"]
    env = persons_variables() | {"GIT_DIR": scratch.path, "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("author", "committer"):
        if who := re.fullmatch(r"(.*?) ?<(.*)> (.*)", dict(fields).get(role, "")):
            env |= {
                f"GIT_{role}_{part}".upper(): each
                for part, each in zip(("name", "email", "date"), (who[1], who[2], f"@{who[3]}"), strict=True)
            }
    settings = {**settings, "i18n.commitEncoding": dict(fields).get("encoding", "UTF-8")}
    options = (word for name, value in settings.items() for word in ("-c", f"{name}={value}"))
    command = [
        scratch.program,
        *options,
        "commit-tree",
        "-S",
        fields[0][1],
        *(word for each in parents for word in ("-p", each)),
    ]
    # A key's path may start from the work tree.
    top = place if os.path.isdir(place := os.path.dirname(scratch.real)) else scratch.path
    try:
        ran = subprocess.run(
            command, input=message, env=env, cwd=top, capture_output=True, timeout=_MOST_SECONDS, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise _failed("it took too long") from error
    if ran.returncode:
        raise _failed(redact(" ".join(ran.stderr.decode(errors="replace").split()))[-300:])
    result = scratch.run("cat-file", "commit", new := ran.stdout.decode().strip())
    if unsigned(result) != unsigned(text, parents=parents) or result == unsigned(result):
        raise _failed(f"git would change more of commit {commit[:7]} than its signature")
    return new


def _failed(why: str) -> Refusal:
    hint = "Mend that, so that git commit -S works, and refresh the card."
    return Refusal("signing_failed", f"The commits could not be signed ({why}), so nothing was applied.", hint)
