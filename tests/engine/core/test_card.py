import pytest

from sayso.engine.core import events
from sayso.engine.core.card import plan_status
from sayso.engine.core.card_contents import Outcome, Runner
from sayso.engine.core.transitions import status_after
from support.world import refused

STATUSES = "pending approved running done failed refused unknown expired rejected superseded"
EVENTS = {
    "approve": events.CardApproved(card="c"),
    "reject": events.CardRejected(card="c"),
    "supersede": events.CardSuperseded(card="c", by="d", cause="edited"),
    "expire": events.CardExpired(card="c"),
    "claim": events.CardClaimed(card="c", runner=Runner(pid=2, started="")),
    "revalidate": events.CardRevalidated(card="c", before={}),
    "finish": events.CardFinished(card="c", status="done", outcome=Outcome(code="done", message="")),
}
LEGAL = {
    "pending": {"approve": "approved", "reject": "rejected", "supersede": "superseded", "expire": "expired"},
    "approved": {"claim": "running", "reject": "rejected", "supersede": "superseded", "expire": "expired"},
    "running": {"revalidate": "running", "finish": "done"},
    "expired": {"reject": "rejected", "supersede": "superseded"},
    "unknown": {"finish": "done"},
    "refused": {"reject": "rejected", "supersede": "superseded"},
}


@pytest.mark.parametrize("status", STATUSES.split())
def test_these_are_all_the_transitions_there_are(status):
    for name, event in EVENTS.items():
        if following := LEGAL.get(status, {}).get(name):
            assert status_after(status, event) == following
        else:
            with refused("log_tampered"):
                status_after(status, event)
    assert status_after(status, events.RunRefused(card="c", code="", message="")) == status


@pytest.mark.parametrize(
    ("statuses", "expected"),
    [
        ("pending running", "running"),
        ("approved pending", "awaiting_review"),
        ("done expired", "awaiting_review"),
        ("approved done rejected", "ready"),
        ("done failed refused unknown rejected superseded", "finished"),
    ],
)
def test_a_plans_status_derives_from_its_cards(statuses, expected):
    assert plan_status(statuses.split()) == expected


def test_an_old_version_is_upcast_and_an_unknown_one_is_refused(monkeypatch):
    monkeypatch.setitem(events.UPCASTS, ("card.approved", 0), lambda data: {"card": data["id"]})
    assert events.decode("card.approved", 0, {"id": "c"}) == events.CardApproved(card="c")
    for name, version in (("card.approved", 2), ("card.teleported", 1)):
        with refused("newer_store"):
            events.decode(name, version, {"card": "c"})
