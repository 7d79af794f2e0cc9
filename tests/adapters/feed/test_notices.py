"""What people are told, and how a burst of it becomes one message."""

import json

import pytest

from sayso.adapters.feed.notifications import Notifier
from support.web import receiver
from support.world import SECRET, Clock


@pytest.fixture
def told(team, monkeypatch):
    """A replica, its clock, and a function that gives the bodies of the notifications since it was last called."""
    clock = Clock()
    monkeypatch.setattr("sayso.adapters.store.postgres.PostgresReader.time", lambda reader: clock().wall)
    shop = team.with_a_shop().replica("one", clock)
    with receiver() as (url, received):
        notifier = Notifier(url.replace("http", "json"), shop.settings, shop.operator)

        def after(seconds):
            received.clear(), clock.wait(seconds), shop.operator.catch_up(), notifier.notify("https://hub")
            return [json.loads(body)["message"] for _, body in received]

        yield shop, after


def test_a_burst_is_one_digest_with_titles_and_then_one_reminder(told):
    shop, after = told
    for number in range(25):
        shop.propose("refund", order=f"A{number}", cents=5)
    [digest] = after(2)
    assert digest.startswith("To decide (25): Refund A24, Refund A23,")
    [reminder] = after(300)
    assert (reminder.startswith("Expired undecided"), after(5)) == (True, [])


@pytest.mark.parametrize(
    ("order", "shown"),
    [("/home/ann/My Plans/x", "Refund …"), ("@all *x* [y] evil.com", "Refund all x y evil com"), (SECRET, "Refund")],
)
def test_a_title_holds_no_path_markup_or_secret(told, order, shown):
    shop, after = told
    shop.propose("refund", order=order, cents=5)
    [body] = after(2)
    assert (f": {shown}" in body, order in body) == (True, False)


def test_a_failure_a_step_that_is_ready_and_a_card_that_expired_unrun_are_told(told):
    shop, after = told
    first = shop.propose("refund", order="A1", cents=5)
    second = shop.review.approve(shop.propose(label="next", plan=first.plan, needs=first.id).id)
    (declined := shop.team.root / "home/declined").touch(), shop.approve_and_run(first), declined.unlink()
    assert after(2) == [f"This failed: Refund A1. It can be proposed again.\nhttps://hub/cards/{first.id}"]
    assert after(300)[0].startswith("This expired without running: Mark.")
    shop.approve_and_run(shop.review.refresh(first.id))
    assert after(2) == [f"What this needs is now done: Mark.\nhttps://hub/cards/{second.id}"]
