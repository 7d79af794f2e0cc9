"""A change set's paths, as `sayso diff` and the diff page show them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ...engine.core.card_lines import ChangeKind
from ...engine.views.files import ChangedPath
from ...engine.views.hunks import LineSteps
from ..config.settings import Settings
from .change_set import ChangeSet
from .contents import KnownContents, Source, Unreadable
from .diffs import diff_of, has_diff
from .git.change import RepositoryChange
from .listing import change_kind, details_of, line_for
from .net_change import NetChange
from .nodes import Edit, is_a, is_closed
from .patches import patch_of
from .snapshots.repository import SnapshotRepository


@dataclass(frozen=True)
class _ChangedPath:
    step: Edit
    net: NetChange
    source: Source
    where: str | None = None  # If the change is not to the file itself, this names the commit or the index that has it.
    blame: LineSteps | None = None
    folder: str = ""
    has_lost_its_list: bool = False  # This is a rebuildable folder that stands for all that changed in it.

    @property
    def path(self) -> str:
        return self.step.path

    @property
    def kind(self) -> ChangeKind:
        return change_kind(self.step)

    @property
    def moved_from(self) -> str | None:
        return self.net.origins.get(self.path)

    @property
    def line(self) -> str:
        folded = "in a rebuildable folder" if self.net.is_rebuildable(self.path) else "ignored by git"
        folded = "the list of what changed in it is gone with the snapshot" if self.has_lost_its_list else folded
        note = self.where or (folded if self.ignored else None)
        if is_closed(self.step.after):
            note = "unreadable, so nothing shows what was changed or moved in it"
        return line_for(self.step, self.net).words() + (f" · {note}" if note else "")

    @property
    def is_folder(self) -> bool:
        return is_a(self.step.after or self.step.before, "folder")

    @property
    def ignored(self) -> bool:
        return self.path in self.net.ignored

    @property
    def details(self) -> str:
        return details_of(self.step, self.net)

    @property
    def rebuildable(self) -> str | None:
        is_counted = self.net.is_rebuildable(self.path) and not self.has_lost_its_list
        return self.net.ignored[self.path] if is_counted else None

    def patch_of(self, paths: "Sequence[_ChangedPath]") -> bytes:
        named = {path for each in paths for path in (each.path, each.moved_from)}
        return patch_of((each for each in self.net.edits if each.path in named), self.source, self.folder)

    def diff(self, clean: Callable[[str], str]) -> tuple[str | None, str | None]:
        if is_closed(self.step.after):
            return None, "unreadable"
        try:
            return diff_of(self.step, self.net, self.source, clean) if has_diff(self.step, self.net) else None, None
        except Unreadable as why:
            return None, str(why)


def changed_paths(
    settings: Settings,
    net: NetChange,
    git: Iterable[RepositoryChange] = (),
    source: Source | None = None,
    blame: Iterable[tuple[str, LineSteps]] = (),
    folder: str = "",
    *,
    lacks_manifest: bool = False,
) -> list[ChangedPath]:
    """The contents come from the snapshots, unless another source is given."""
    if source is None:
        source = KnownContents(SnapshotRepository(settings.snapshots))
        for place, node in net.waiting_files():
            source.found_at(place, node)
    net = net.unpacked
    by_path = dict(blame)
    files = [_ChangedPath(step, net, source, blame=by_path.get(step.path), folder=folder) for step in net.file_by_file]
    if lacks_manifest:
        files = [replace(each, has_lost_its_list=each.path in net.rebuildable) for each in files]
    stored = [_ChangedPath(each.edit, NetChange([]), source, each.where) for one in git for each in one.stored]
    return [*sorted([*files, *stored], key=lambda each: each.ignored)]


def paths_of(settings: Settings, work: ChangeSet) -> list[ChangedPath]:
    return changed_paths(
        settings, work.net, work.git, blame=work.blame, folder=work.folder, lacks_manifest=work.lacks_manifest
    )
