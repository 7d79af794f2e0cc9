"""What the steps changed, as the engine's views and as a card's notes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, zip_longest

from ....engine.core.card_lines import ChangeKind
from ....engine.core.errors import BadInput
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.next_step import suggest
from ....engine.core.wording import size
from ....engine.views.files import ChangedPath
from ....engine.views.hunks import LineSteps, Runs
from ....engine.views.steps import Blamed, BlamedLine, Measured, PathChange
from ...changes.changed_paths import changed_paths
from ...changes.contents import Source, Unreadable, contents_of
from ...changes.diffs import old_side
from ...changes.encodings import detect
from ...changes.net_change import NetChange
from ...changes.nodes import Edit, Node
from ...changes.renames import find_renames
from ...config.settings import Settings
from ..copy.workspace import Workspace
from .blaming import Blame
from .store import HeldContents, StepStore, Version
from .survey import name_in_git
from .tree import LiveTree

_Sides = dict[str, tuple[Version, Version]]


def _net_changes(store: StepStore) -> dict[int | None, _Sides]:
    found: defaultdict[int | None, _Sides] = defaultdict(dict)
    for _, step, path, before, after in store.changes():
        found[step][path] = found[step].get(path, (before,))[0], after
    return found


def _kind(before: Version, after: Version) -> ChangeKind | None:
    is_unknown = after.kind == "rebuildable" or (after.kind == "file" and not after.content)
    if before == after and not is_unknown:
        return None
    return "added" if not before.kind else "modified" if after.kind else "deleted"


def measured(store: StepStore) -> dict[int, Measured]:
    """A folder is named only if it is rebuildable, and git's own files only say that git has changed."""
    net, found = _net_changes(store), dict[int, Measured]()
    for step, row in store.steps().items():
        sides = {
            path: each for path, each in sorted(net[step].items()) if {each[0].kind, each[1].kind} - {"", "folder"}
        }
        changed: dict[str, ChangeKind] = {path: kind for path, each in sides.items() if (kind := _kind(*each))}
        changes = [PathChange(path=path, kind=kind) for path, kind in changed.items() if name_in_git(path) is None]
        found[step] = Measured(
            changes=changes,
            changes_git=len(changes) < len(changed),
            overlaps=bool(row.overlaps),
            rewinds_to=row.rewinds_to,
        )
    return found


def changed_by(settings: Settings, store: StepStore, step: int) -> Sequence[ChangedPath]:
    def node(version: Version) -> Node | None:
        kind = "folder" if version.kind == "rebuildable" else version.kind
        return (
            Node(kind, version.mode, version.content or "not held" * (kind == "file"), version.size) if kind else None
        )

    sides = sorted(_net_changes(store)[step].items())
    edits = [
        Edit(path, node(old), node(new)) for path, (old, new) in sides if old != new and name_in_git(f"{path}/") is None
    ]
    net = find_renames(edits)
    return changed_paths(settings, NetChange(net.edits, net.renames), source=HeldContents(store.file))


def blamed(store: StepStore, net: NetChange, source: Source) -> Iterator[tuple[str, LineSteps]]:
    """Who wrote and who removed the lines of a card's files, as runs of lines."""
    blame = Blame(store)
    for edit in (each for each in net.file_by_file if each.path not in net.ignored):
        places = (edit.path, net.origins.get(edit.path, edit.path))
        with suppress(Unreadable):
            old, new = (
                contents_of(n, source, places) if n and n.kind == "file" else b""
                for n in (old_side(edit, net), edit.after)
            )
            if old != new and b"\0" not in old + new:
                yield edit.path, LineSteps(_runs(blame.written(edit.path, new)), _runs(blame.removed(edit.path, old)))


def blame_of(workspace: Workspace, store: StepStore | None, path: str) -> Blamed:
    is_copied = any(path.startswith(f"{root}/") for root in workspace.roots)
    data = LiveTree(workspace.tree, workspace.roots).read(path, MAX_EDITED_BYTES) if is_copied else None
    if data is None or b"\0" in data:
        message = f"Workspace {workspace.id} has no text file {path} of at most {size(MAX_EDITED_BYTES)}."
        raise BadInput(
            "bad_argument", message, suggest("For what has changed", "workspace diff", workspace.id, "--names")
        )
    texts = data.decode(detect(data) or "utf-8", "backslashreplace").removesuffix("\n").split("\n") if data else []
    steps = Blame(store).written(path, data) if store else []
    lines = [BlamedLine(line=at, step=step, text=text) for at, (text, step) in enumerate(zip_longest(texts, steps), 1)]
    return Blamed(workspace=workspace.id, path=path, lines=lines)


def _runs(steps: list[int | None]) -> Runs:
    return tuple((step, len([*run])) for step, run in groupby(steps))
