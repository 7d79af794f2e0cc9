"""What differs between two cards of the same work."""

from .change_set import ChangeSet
from .net_change import NetChange
from .nodes import Edit, same


def between(earlier: ChangeSet, later: ChangeSet) -> NetChange:
    """From the files as one card would have left them, to the files as the other would."""
    one, other = earlier.net.unpacked, later.net.unpacked
    unknown = {folder for each in (earlier, later) if each.lacks_manifest for folder in each.net.rebuildable}
    edits: list[Edit] = []
    for path in sorted(one.by_path.keys() | other.by_path.keys()):
        was = one.by_path[path].after if path in one.by_path else other.by_path[path].before
        now = other.by_path[path].after if path in other.by_path else one.by_path[path].before
        if not same(was, now) and unknown.isdisjoint((one.ignored.get(path), other.ignored.get(path))):
            edits.append(Edit(path, was, now))
    return NetChange(edits, {}, {**one.ignored, **other.ignored}, {*one.rebuildable, *other.rebuildable})
