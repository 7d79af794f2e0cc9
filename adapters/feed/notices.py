"""What a person should be told of now.

A notice holds no path, prompt or reason, because chat services render markup and mentions, and keep what they are sent.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...engine.api.observer import Observer
from ...engine.core.redaction import redact
from ...engine.core.token import SECOND, Moment
from ...engine.core.wording import counted, duration, one_line, some
from ...engine.views.cards import CardView

_NEWS_FOR = 3_600 * SECOND  # What ended longer ago than this is not told, as when notifications are first set up.
_MOST_ENDED = 500
_MOST_IN_A_DIGEST = 10
_HEADINGS = {
    "decide": "Sayso needs your say-so",
    "ready": "Sayso has a step that is ready",
    "unknown": "Sayso has an unknown outcome",
    "reported": "A card of Sayso's was done after all",
    "failed": "A card of Sayso's did not end done",
    "unrun": "An approved card of Sayso's expired",
    "reminder": "Sayso still needs your say-so",
    "schedule": "Sayso ran a schedule",
}
_IN_A_DIGEST = {
    "decide": "To decide",
    "ready": "Ready, as what they need is done",
    "unknown": "Outcome unknown",
    "reported": "Resolved as failed, and done after all",
    "failed": "Did not end done",
    "unrun": "Approved, and expired without running",
    "reminder": "Expired undecided, and can be approved if unchanged",
    "schedule": "Schedules",
}


class Notice(NamedTuple):
    key: str  # A notice is sent once for as long as its key lasts.
    kind: str
    since: int
    names: Sequence[str]  # These say what it is about, with one for each card.
    body: str


def notices(observer: Observer, base_url: str | None) -> Iterator[Notice]:
    now = observer.now()

    def about(kind: str, card: CardView, words: str, since: int | None = None) -> Notice:
        link = f"{base_url}/cards/{card.id}" if base_url else f"sayso show {card.id}"
        name, key = _name(card), card.id if kind == "unknown" else f"{kind} {card.id}"
        return Notice(key, kind, since or card.changed_at, [name], f"{words.format(name)}\n{link}")

    waiting: dict[str, list[CardView]] = {}
    for card in observer.queue(most_expired=_MOST_ENDED):
        if card.status == "pending":
            waiting.setdefault(card.plan, []).append(card)
        elif card.status == "expired" and now.wall - card.expires_at < _NEWS_FOR:
            if card.decided_by:
                yield about(
                    "unrun", card, "This expired without running: {}. It can be approved again.", card.expires_at
                )
            elif card.owner or card.requires.reviewers > 1:
                yield about("reminder", card, "This still waits: {}. It can be approved if unchanged.", card.expires_at)
        met_at = None if card.status in ("approved", "running") else card.needs_met_at
        if met_at and now.wall - met_at < _NEWS_FOR:
            yield about("ready", card, "What this needs is now done: {}.", met_at)
    for plan, cards in waiting.items():
        link = f"{base_url}/plans/{plan}" if base_url else f"sayso review {plan}"
        # Approvals that have lapsed are news even in a plan that has been announced.
        key = " ".join([plan, *(card.id for card in cards if card.approve_again)])
        since = min(card.changed_at for card in cards)
        yield Notice(key, "decide", since, [*map(_name, cards)], f"{_to_decide(cards, now)}\n{link}")
    for card in observer.unknown():
        yield about("unknown", card, "Nobody knows whether this acted: {}. Check its target, and resolve it.")
    for card in observer.not_done_since(now.wall - _NEWS_FOR, _MOST_ENDED):
        if card.resolution and card.resolution.reported == "done":
            yield about("reported", card, "This was resolved as failed, and its runner now reports it done: {}.")
        elif not (card.resolution or card.superseded_by):
            ending = "failed" if card.status == "failed" else "was refused"
            yield about("failed", card, f"This {ending}: {{}}. It can be proposed again.")
    for firing in observer.last_firings():
        # A firing that made cards is announced as their plan.
        if firing.state == "failed" or (firing.state == "ok" and not firing.plan):
            how = f"failed ({_plain(firing.code)})" if firing.code else "proposed nothing"
            body = f"The schedule {firing.schedule} {how}.\nsayso schedule list"
            yield Notice(f"firing {firing.position}", "schedule", firing.time, [f"{firing.schedule} {how}"], body)


def as_one_message(news: Sequence[Notice], base_url: str | None) -> tuple[str, str]:
    """A title and a body. Several notices become a digest, which names the newest of each kind."""
    if len(news) == 1:
        return _HEADINGS[news[0].kind], news[0].body
    lines: dict[str, str] = {}
    for kind, label in _IN_A_DIGEST.items():
        of_its_kind = sorted((each for each in news if each.kind == kind), key=lambda each: -each.since)
        if names := Counter(name for each in of_its_kind for name in each.names):
            listed = [name if count == 1 else f"{name} ({count:,} times)" for name, count in names.items()]
            lines[kind] = f"{label} ({names.total():,}): {some(listed, _MOST_IN_A_DIGEST)}."
    return _HEADINGS[next(iter(lines))], "\n".join([*lines.values(), f"{base_url}/" if base_url else "sayso queue"])


def _to_decide(cards: Sequence[CardView], now: Moment) -> str:
    actions = some([*dict.fromkeys(map(_name, cards))], most=3)
    left = duration(min(card.token.seconds_left(now) for card in cards))
    again = [*dict.fromkeys(_plain(name.partition(":")[2]) for card in cards for name in card.approve_again)]
    lapsed = f" The approval of {some(again)} is needed again." if again else ""
    return f"{counted(len(cards), 'card')} to decide within {left}: {actions}.{lapsed}"


def _name(card: CardView) -> str:
    """Only a user's own action has a title that its author chose. Its arguments are in it, so it is cleaned."""
    if not card.owner:
        return card.action.replace("_", " ")
    title = re.sub(r"[\"']?\S*[/\\].*", "…", redact(card.title), flags=re.DOTALL)  # A path can have spaces in it.
    # A dot before a letter would make a link of a host's name.
    return one_line(re.sub(r"[^\w\s.,$€£%+…-]|_|\.(?=[^\W\d])", " ", title), 80)


def _plain(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9.-]", " ", name)[:64]
