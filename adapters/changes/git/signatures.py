"""Which of a card's commits are to be signed, and the ids that those have once they are."""

import os
from collections.abc import Iterable, Mapping
from typing import cast

from ....engine.core.card import Card
from ....engine.core.card_contents import Item
from .settings import read_settings

SIGNED = "signed"


def signing_settings(folder: str) -> dict[str, str] | None:
    """How the person's git signs commits in a repository, or None if it does not."""
    place = folder
    while not os.path.isdir(place):
        place = os.path.dirname(place)
    settings = dict(read_settings(cwd=place))
    if settings.get("commit.gpgsign", "false").lower() in ("false", "no", "off", "0", ""):
        return None
    return {name: value for name, value in settings.items() if name == "user.signingkey" or name.startswith("gpg.")}


def final_ids(cards: Iterable[Card]) -> dict[str, str]:
    """This maps the id that each commit had on its card to the one that it has in the repository."""
    items = (item for card in cards if card.outcome for item in card.outcome.items)
    return {old: new for item in items for old, new in cast("dict[str, str]", item.detail.get(SIGNED, {})).items()}


def with_final_ids(item: Item, ids: Mapping[str, str]) -> Item:
    return item.model_copy(update={"detail": {**item.detail, SIGNED: dict(ids)}}) if ids else item
