"""Putting the copy back as it was just before a step. What the person has synced or applied since is kept."""

import os
from collections import defaultdict
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from ....engine.core.path_policy import ancestors
from ....engine.core.wording import some
from ....engine.views.steps import NotRestored, Rewound
from ...changes.git.index_merging import merged_index
from ...changes.merging import merged_text
from ...changes.rebuildable import is_cache
from ...changes.trees import DISK, is_file, read
from ..copy.workspace import Workspace
from .blaming import Blame
from .checkpoints import catch_up, close_step
from .store import ABSENT, IN_THE_REAL_FOLDER, Change, StepStore, Version
from .survey import Survey, is_an_object, name_in_git
from .tree import LiveTree
from .unreadable import check_is_whole, is_unreadable, left_unreadable, make_readable

_REBUILDABLE = "It is a rebuildable folder, which no checkpoint holds. Have its tool make it again."
_NOT_HELD = "Its earlier contents are not held, as it is too large or you have changed your own since."
_UNREADABLE = "It was unreadable then, so no checkpoint holds its contents."
_CONFLICT = "What was synced into it since does not merge with its earlier contents."
_TOO_LARGE = "It is too large for a checkpoint, so a rewind that changed it could not be taken back."
_SYNCED_GIT = "You have synced commits or staging of your own since, so git stays as it is."
_APPLIED = "Its changes have been applied. To take those back, undo their card."


def rewind(
    workspace: Workspace, store: StepStore, to: int, applied: Mapping[str, int], progress: Callable[[str], None]
) -> Rewound:
    progress("Keeping the files as they are")
    # What is about to be replaced is stored first, so that a crash cannot lose it. So is the rewind's own step, so that
    # what it had changed by then counts as its doing, and can be taken back.
    with store.changing():
        catch_up(workspace, store)
        is_between_runs = store.open_step() is None
        since = store.changes(first_change := store.steps()[to].first_change)
        check_is_whole(workspace, store, to, since)
        if unreadable := left_unreadable(since):
            # What is about to be found there is the agent's work, and would otherwise count as the person's.
            store.set_open_step(last := max(store.steps()))
            store.mark_overlapping(last)
    with store.changing():
        make_readable(workspace, store, unreadable, first_change)
        store.set_open_step(step := store.add_step(rewinds_to=to))
    with store.changing():
        rewinding = _Rewinding(workspace, store, to, applied)
        progress("Putting the files back")
        changed = rewinding.run()
        progress("Recording the rewind")
        with Survey(workspace, store, step) as survey:
            survey.look_at((path, False) for path in changed)
        if is_between_runs and store.open_step() == step:
            close_step(workspace, store)
        files = [path for path in changed if name_in_git(path) is None]
        lacking = [NotRestored(path=path, why=why) for path, why in sorted(rewinding.lacking.items())]
        store.add_notice(_notice(to, files, changed, lacking))
    return Rewound(workspace=workspace.id, step=step, to=to, paths=files, not_restored=lacking)


def _git_folder_of(path: str) -> str:
    return f"{path.rpartition('/.git/')[0]}/.git"


def _notice(to: int, files: list[str], changed: list[str], lacking: list[NotRestored]) -> str:
    parts = [
        (
            f"[Sayso] The user has rewound the project to just before your step {to}, counting each reply "
            f"that called tools."
        )
    ]
    parts += [f"These have changed back: {some(files, 30)}."] if files else []
    parts += ["Git's commits, branches and index have changed back too."] if len(changed) > len(files) else []
    parts += [f"These were not restored: {some([each.path for each in lacking], 10)}."] if lacking else []
    return " ".join([*parts, "Read a file again before you rely on what you knew of it."])


class _Rewinding:
    def __init__(self, workspace: Workspace, store: StepStore, to: int, applied: Mapping[str, int]) -> None:
        self._store, self._tree, self._applied = store, LiveTree(workspace.tree, workspace.roots), applied
        changes, first = store.changes(), store.steps()[to].first_change
        self.lacking = {path: _UNREADABLE for path, now in left_unreadable(changes).items() if now.kind == "folder"}
        self._since: defaultdict[str, list[Change]] = defaultdict(list)
        for change in (each for each in changes if each.id >= first):
            self._since[change.path].append(change)

    def run(self) -> list[str]:
        """Return the paths that it has changed."""
        wanted = {path: version for path in sorted(self._since) if (version := self._wanted(path)) is not None}
        self._follow_renames(wanted)
        # Git's refs and its index make sense only together.
        for folder in {
            _git_folder_of(path) for path, why in self.lacking.items() if name_in_git(path) and why == _CONFLICT
        }:
            wanted = {path: version for path, version in wanted.items() if not path.startswith(f"{folder}/")}
            self.lacking = {path: why for path, why in self.lacking.items() if not path.startswith(f"{folder}/")}
            self.lacking[folder] = _SYNCED_GIT
        # Git's newer objects do no harm, and a commit that is kept may need them.
        kept = {path for path in wanted if is_an_object(f"{path}/") and not wanted[path].kind}
        kept = {path for path in kept if wanted.get(f"{path.rpartition('/.git/')[0]}/.git") != ABSENT}
        wanted = {path: version for path, version in wanted.items() if path not in kept}
        now = {path: self._since[path][-1].after for path in wanted}
        changed = [path for path in wanted if wanted[path] != now[path]]
        for path in reversed(changed):
            if now[path].kind and (
                not wanted[path].kind or (wanted[path].kind == "folder") != (now[path].kind == "folder")
            ):
                with self._noting_failure(path):
                    self._remove(path, now[path])
        for path in changed:
            if wanted[path].kind and path not in self.lacking:
                with self._noting_failure(path):
                    self._put(path, wanted[path])
        return [path for path in changed if path not in self.lacking]

    def _wanted(self, path: str) -> Version | None:
        last_applied = max((self._applied.get(each, 0) for each in (path, *ancestors(path))), default=0)
        changes = self._since[path]
        if taken := [at for at, each in enumerate(changes) if each.step and each.step <= last_applied]:
            self.lacking[_git_folder_of(path) if name_in_git(path) else path] = _APPLIED
            changes = changes[taken[-1] + 1 :]
        if not any(each.step for each in changes):
            return None
        if any("rebuildable" in (each.before.kind, each.after.kind) for each in changes):
            self.lacking[path] = _REBUILDABLE
            return None
        if changes[-1].after.kind == "file" and not changes[-1].after.content:
            self.lacking[path] = _TOO_LARGE
            return None
        if (wanted := self._with_the_persons(changes, changes[0].before)) is None:
            self.lacking[path] = _CONFLICT
            return None
        if wanted.kind == "file" and self._contents(path, wanted) is None:
            self.lacking[path] = _UNREADABLE if is_unreadable(wanted) else _NOT_HELD
            return None
        return wanted

    def _with_the_persons(self, changes: list[Change], version: Version | None) -> Version | None:
        for change in (each for each in changes if each.step is None):
            version = version and self._with(change, version)
        return version

    def _follow_renames(self, wanted: dict[str, Version]) -> None:
        """What was synced into a file that a step had renamed goes back with it, or else neither name is restored."""
        for path in [path for path, why in self.lacking.items() if why == _CONFLICT and not name_in_git(path)]:
            names = [path]
            while (old := Blame(self._store).earlier_name(self._since[names[0]][0])) in wanted and old not in names:
                names.insert(0, old)
            version = self._with_the_persons(
                [each for name in names[1:] for each in self._since[name]], wanted.get(names[0])
            )
            if version and names[1:]:
                wanted |= {names[0]: version, path: ABSENT}
                del self.lacking[path]
            elif names[1:]:
                del wanted[names[0]]
                self.lacking[names[0]] = _CONFLICT

    def _with(self, change: Change, version: Version) -> Version | None:
        """A version with a change of the person's made to it too."""
        if version in (change.before, change.after):
            return change.after
        name = name_in_git(change.path) or ""
        if name.startswith("logs/") or name == "ORIG_HEAD":
            return version
        base, ours, theirs = (self._store.contents(each.content) for each in (change.before, version, change.after))
        merge = partial(merged_index, _git_folder_of(change.path)) if name == "index" else merged_text
        if base is None or ours is None or theirs is None or (merged := merge(base, ours, theirs)) is None:
            return None
        mode = version.mode if change.before.mode == change.after.mode else change.after.mode
        return Version("file", mode, self._store.keep(merged), len(merged))

    def _contents(self, path: str, version: Version) -> bytes | None:
        if version.content == IN_THE_REAL_FOLDER:
            return read(DISK, path) if is_file(DISK, path) else None
        return self._store.contents(version.content)

    def _remove(self, path: str, now: Version) -> None:
        if now.kind == "folder":
            for inner in filter(is_cache, (f"{path}/{name}" for name in self._tree.names(path))):
                with suppress(OSError):
                    self._tree.remove(inner, is_folder=True, with_contents=True)
        self._tree.remove(path, is_folder=now.kind == "folder")

    def _put(self, path: str, wanted: Version) -> None:
        if wanted.kind == "folder":
            self._tree.make_folder(path, wanted.mode)
        else:
            contents = wanted.content if wanted.kind == "link" else self._contents(path, wanted) or b""
            self._tree.write(path, contents, wanted.mode)

    @contextmanager
    def _noting_failure(self, path: str) -> Generator[None]:
        try:
            yield
        except OSError as error:
            self.lacking[path] = f"{os.strerror(error.errno or 0)}."
