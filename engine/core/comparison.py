"""How two cards relate: what changed between them, and whether they collide."""

from collections.abc import Iterable, Iterator

from .card import Card
from .card_contents import Difference, Preview
from .path_policy import ancestors


def differences(old: Preview, new: Preview, *, same_request: bool) -> Iterator[Difference]:
    """How the targets changed between an old card and its replacement.

    Changes that an edit asked for are not reported.
    """
    if not same_request and new.stacks and {each.path for each in old.changes} != {each.path for each in new.changes}:
        # A change set is one subject, which differs as soon as a path is left out, whatever became of the rest.
        yield Difference(message="It has other paths than the old card. All were measured again.")
        return
    earlier = {subject.name: subject for subject in old.subjects}
    for subject in new.subjects:
        was = earlier.get(subject.name)
        if was is None:
            if same_request:
                yield Difference(message=f"{subject.name} was not on the old card.", replaced=True)
        elif was.identity != subject.identity:
            yield Difference(message=f"{subject.name} now names something else.", replaced=True)
        elif was.state != subject.state:
            yield Difference(message=f"{subject.name} has changed since the old card.")
    if same_request and old.figures != new.figures:
        yield Difference(message=f"The old card said: {old.impact}")


def what_differs(old: Card, new: Card, *, does_the_same: bool) -> list[str]:
    """What stops an approval that was meant for an old card from going to its refreshed one."""

    def facts(card: Card) -> dict[str, object]:
        proposal, preview = card.proposal, card.preview
        return {
            "Its arguments": (proposal.action, proposal.args),
            "Where it runs": (proposal.origin, proposal.owner, card.host_key),
            "Its risks": preview.risks,
            "Its warnings": [caution.words() for caution in preview.cautions],
            "Whether it can be undone": preview.undoable,
        }

    before, after = facts(old), facts(new)
    was, now = ({(each.name, each.identity, each.state) for each in card.preview.subjects} for card in (old, new))
    subjects = sorted({name for name, _, _ in was ^ now})
    found = [*subjects, *(name for name in before if before[name] != after[name])]
    return found or ([] if does_the_same else ["What it would do"])


class Footprint:
    """The paths that some cards change. It is used to find out whether another card would overlap one of them."""

    def __init__(self) -> None:
        self._paths: dict[str, str] = {}
        self._parents: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._paths)

    def add(self, owner: str, paths: Iterable[str]) -> None:
        for path in paths:
            self._paths[path] = owner
            self._parents.update(dict.fromkeys(ancestors(path), owner))

    def meets(self, other: "Footprint") -> bool:
        """Whether any path of one overlaps a path of the other."""
        pairs = (self._paths, other._paths), (self._paths, other._parents), (self._parents, other._paths)
        return not all(ours.keys().isdisjoint(theirs.keys()) for ours, theirs in pairs)

    def owner_of(self, path: str) -> str | None:
        """The label of the card that already changes this path, something in it, or a folder above it."""
        around = (self._paths[place] for place in (path, *ancestors(path)) if place in self._paths)
        return next(around, self._parents.get(path))
