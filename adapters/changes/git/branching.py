"""Putting work on a branch of its own, with what was not committed as one more commit. The checkout is left alone."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from itertools import count

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.wording import some
from ..contents import Source, contents_of
from ..file_view import FileView
from ..nodes import Edit, Node
from ..snapshots.repository import Batch
from .change import ListChange, Move, RepositoryChange, ids_in, is_head
from .layout import repository_of
from .packs import add_packs, with_pack
from .parking import of_checkouts
from .program import nul_ended, split_at_nuls
from .repository import resolved
from .rewriting import merged_tree, tree_of_commit
from .scratch import Scratch, copy_of
from .settings import read_settings


@dataclass(frozen=True)
class NewBranch:
    name: str | None  # If there is none, the branch is named after the commits.
    message: str
    replaceable: Collection[str] = ()  # Earlier cards of the same work made these commits.


class Branching:
    def __init__(self, top: str, view: FileView, contents: Source, batch: Batch) -> None:
        self._top, self._view, self._contents, self._batch = top, view, contents, batch
        self._folder, self._tree = repository_of(top)
        self._settings = dict(read_settings(cwd=top))
        self._serial = count()
        self.name, self.has_uncommitted = "", False

    def of(
        self, change: RepositoryChange, edits: Sequence[Edit], wanted: NewBranch, is_left_out: Callable[[str], bool]
    ) -> RepositoryChange:
        if change.unfinished:
            message = f"An unfinished {change.unfinished} cannot go on a branch."
            raise Refusal("conflict", message, "Have it finished or aborted first.")
        with copy_of(self._folder, self._view) as scratch:
            add_packs(scratch, change.packs, self._batch)
            refs, head = scratch.refs(), f"{self._tree}HEAD"
            before, after = (refs | {move.name: move[side] for move in change.moves} for side in (1, 2))
            old, tip = resolved(before, head), resolved(after, head)
            tip = self._with_the_rest(scratch, old, tip, edits, wanted.message, is_left_out)
            if tip is None or (tip == old and not change.has_effect):
                return RepositoryChange(folder=self._folder)
            self.name = wanted.name or f"sayso-{(after[head] or '').rpartition('/')[2][:40]}-{tip[:7]}"
            ref = self._checked(scratch, refs, tip, wanted)
            stay = {ref, *of_checkouts(change, refs)}
            stay |= {(move.new or "").removeprefix("ref: ") for move in change.moves if is_head(move.name)}
            others = [move for move in change.moves if move.name not in stay and refs.get(move.name) == move.old]
            settings = tuple(each for each in change.settings if not each.name.startswith("branch."))
            fields = {
                "moves": (*others, Move(ref, refs.get(ref), tip)),
                "staging": (),
                "stash": ListChange(),
                "settings": settings,
            }
            return with_pack(change.but(**fields), scratch, ids_in(refs.values()), self._batch)

    def _checked(self, scratch: Scratch, refs: Mapping[str, str], tip: str, wanted: NewBranch) -> str:
        name, ref = self.name, f"refs/heads/{self.name}"
        if name.startswith(("-", "refs/")) or name in ("HEAD", "@") or scratch.call("check-ref-format", ref).returncode:
            raise BadInput("bad_argument", f"Git allows no branch named {name!r}.", "Use letters, digits, - and /.")
        in_the_way = [each for each in refs if each.startswith(f"{ref}/") or ref.startswith(f"{each}/")]
        is_taken = refs.get(ref, tip) not in (tip, *wanted.replaceable)
        if in_the_way or is_taken or f"ref: {ref}" in refs.values():
            found = next(iter(in_the_way), ref).removeprefix("refs/heads/")
            raise Refusal("conflict", f"{self._top} has a branch {found} already.", "Choose another name.")
        return ref

    def _with_the_rest(
        self,
        scratch: Scratch,
        old: str | None,
        tip: str | None,
        edits: Sequence[Edit],
        message: str,
        is_left_out: Callable[[str], bool],
    ) -> str | None:
        """Only the program's own changes are committed, and not what the person had left uncommitted in those files."""
        empty = scratch.run("mktree").decode().strip()
        start, tree = (tree_of_commit(scratch, each) if each else empty for each in (old, tip))
        committed = {*split_at_nuls(scratch.run("diff-tree", "-r", "--name-only", "-z", start, tree))}
        tracked = {*split_at_nuls(scratch.run("ls-tree", "-r", "--name-only", "-z", tree))}
        by_name = {edit.path.removeprefix(f"{self._top}/"): edit for edit in edits}
        after = {name: edit.after for name, edit in by_name.items()}
        # The program may have committed a change, and then taken it back in the file.
        undone = (name for name in committed - after.keys() if not is_left_out(f"{self._top}/{name}"))
        after |= {
            name: node
            for name in undone
            if not (node := self._view.node(f"{self._top}/{name}")) or node.kind != "folder"
        }
        after = self._without_filtered(scratch, tree, after)
        base = {name: by_name[name].before for name in after if name in tracked and name not in committed}
        base = {
            name: node for name, node in base.items() if not node or node.kind != "file" or self._is_held(name, node)
        }
        found, left = (self._tree_with(scratch, tree, each) for each in (base, after))
        if (result := merged_tree(scratch, found, left, tree)) is None:
            why = (
                f"The work's uncommitted changes conflict with yours, so they cannot be committed apart in {self._top}."
            )
            raise Refusal("conflict", why, "Have the agent commit them, or apply the work to your checkout.")
        self.has_uncommitted = result != tree
        return self._commit(scratch, result, tip, message, edits) if self.has_uncommitted else tip

    def _is_held(self, name: str, node: Node) -> bool:
        return self._contents.has(node.content) or self._view.node(f"{self._top}/{name}") == node

    def _data(self, name: str, node: Node) -> bytes:
        return contents_of(node, self._contents, (f"{self._top}/{name}",), most_bytes=node.size)

    def _without_filtered(self, scratch: Scratch, tree: str, nodes: dict[str, Node | None]) -> dict[str, Node | None]:
        """Git runs none of the person's filters here, so a file that needs one must have been committed already."""
        env = self._index_of(scratch, tree)
        words = split_at_nuls(
            scratch.run("check-attr", "--cached", "-z", "--stdin", "filter", given=nul_ended(nodes), env=env)
        )
        filtered = {
            name: node
            for name, value in zip(words[::3], words[2::3], strict=True)
            if value not in ("unspecified", "unset") and (node := nodes[name])
        }
        digests = {name: sha256(self._data(name, node)).hexdigest().encode() for name, node in filtered.items()}
        if changed := [
            name for name in filtered if digests[name] not in scratch.call("cat-file", "blob", f"{tree}:{name}").stdout
        ]:
            message = f"{some(changed)} must go through a filter of git's, such as LFS, to be committed."
            raise Refusal("unsupported", message, "Have the agent commit that, or leave it out.")
        return {name: node for name, node in nodes.items() if name not in filtered}

    def _index_of(self, scratch: Scratch, tree: str) -> dict[str, str]:
        os.mkdir(files := f"{scratch.path}/files-{next(self._serial)}")
        scratch.run("read-tree", tree, env=(env := {"GIT_INDEX_FILE": f"{files}.index", "GIT_WORK_TREE": files}))
        return env

    def _tree_with(self, scratch: Scratch, tree: str, nodes: Mapping[str, Node | None]) -> str:
        env = self._index_of(scratch, tree)
        kept = {name: node for name, node in nodes.items() if node and node.kind in ("file", "link")}
        for name, node in kept.items():
            os.makedirs(os.path.dirname(place := f"{env['GIT_WORK_TREE']}/{name}"), exist_ok=True)
            if node.kind == "link":
                os.symlink(node.content, place)
                continue
            with open(os.open(place, os.O_WRONLY | os.O_CREAT | os.O_EXCL, node.mode & 0o100 | 0o600), "wb") as file:
                file.write(self._data(name, node))
        scratch.run("update-index", "--force-remove", "-z", "--stdin", given=nul_ended(nodes.keys() - kept), env=env)
        line_ends = ("-c", f"core.autocrlf={self._settings.get('core.autocrlf', 'false')}")
        scratch.run(*line_ends, "update-index", "--add", "--replace", "-z", "--stdin", given=nul_ended(kept), env=env)
        return scratch.run("write-tree", "--missing-ok", env=env).decode().strip()

    def _commit(self, scratch: Scratch, tree: str, parent: str | None, message: str, edits: Sequence[Edit]) -> str:
        """It is dated by its files, so that making the card again gives the same commit."""
        seconds = max((edit.after.mtime_ns // 10**9 for edit in edits if edit.after), default=0)
        seconds = max(seconds, int(scratch.lines("log", "-1", "--format=%ct", parent)[0]) if parent else 0)
        env: dict[str, str] = {}
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_DATE"] = f"@{seconds} +0000"
            for part in ("name", "email"):
                name = f"GIT_{role}_{part.upper()}"
                env[name] = os.environ.get(name) or self._settings.get(f"user.{part}", "")
        if not all(env.values()):
            raise Refusal(
                "unsupported", "Git does not know who you are.", "Set user.name and user.email with git config."
            )
        given = os.fsencode(f"{message.strip()}\n")
        return (
            scratch.run("commit-tree", tree, *(["-p", parent] if parent else []), given=given, env=env).decode().strip()
        )
