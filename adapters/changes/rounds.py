"""What differs between two cards of the same work."""

from .change_set import ChangeSet
from .net_change import NetChange
from .nodes import Edit, same


def between(earlier: ChangeSet, later: ChangeSet) -> NetChange:
    """From the files as one card would have left them, to the files as the other would."""
    one, other = earlier.net, later.net
    edits: list[Edit] = []
    for path in sorted(one.by_path.keys() | other.by_path.keys()):
        was = one.by_path[path].after if path in one.by_path else other.by_path[path].before
        now = other.by_path[path].after if path in other.by_path else one.by_path[path].before
        if not same(was, now):
            edits.append(Edit(path, was, now))
    return NetChange(edits, {}, {**one.ignored, **other.ignored}, {*one.rebuildable, *other.rebuildable})
