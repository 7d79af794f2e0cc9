"""What a receiver or a person can do to a webhook's deliveries."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler

import pytest

from sayso.adapters.feed.retrying import wait_asked_for
from sayso.adapters.feed.webhooks import Webhooks
from sayso.engine.core.token import SECOND
from sayso.engine.core.wording import to_microseconds
from support.web import receiver


@pytest.fixture
def hooks(world):
    world.do("tally")
    return Webhooks(world.settings, world.operator)


def delivered(hooks, received):
    """Deliver once to the only webhook, and give every position that has been sent so far."""
    hooks.deliver(*hooks.names(), threading.Event())
    return [json.loads(body)["position"] for _, body in received]


@contextmanager
def asking_to_wait(retry_after):
    """A receiver that answers its first request with 429."""
    send_response = BaseHTTPRequestHandler.send_response

    def with_header(handler, status):
        send_response(handler, status), handler.send_header("Retry-After", retry_after)

    with pytest.MonkeyPatch.context() as patch, receiver(lambda received: 200 if received[1:] else 429) as made:
        patch.setattr(BaseHTTPRequestHandler, "send_response", with_header)
        yield made


def test_a_filtered_webhook_gets_only_its_events_and_does_not_fall_behind(world, hooks, cli, monkeypatch):
    monkeypatch.setattr("sayso.engine.api.feed.MOST_SCANNED", 2)
    card = world.propose("tally", line="watched")
    with receiver() as (url, received):
        options = ["--type", "*.proposed", "--plan", card.plan, "--actor", "user"]
        cli("webhook", "add", url, "--after", 0, *options)
        world.propose("tally", line="later", plan=card.plan), world.propose("tally", line="elsewhere")
        assert delivered(hooks, received) == [7, 8]
    [state] = cli.json("webhook", "list")["webhooks"]
    assert (state["behind"], state["filter"]["plan"]) == (0, card.plan)


def test_410_stops_a_webhook_until_it_is_resumed(world, hooks, cli, caplog):
    with receiver(lambda received: 410 if len(received) == 2 else 200) as (url, received):
        name, _ = hooks.add(url, 3, allow_http=False)
        assert delivered(hooks, received) == [4, 5]
        world.clock.wait(86_400)
        assert (delivered(hooks, received), hooks.states()[0]["state"]) == ([4, 5], "gone")
        assert all(f"sayso webhook resume {name}" in text for text in (cli("webhook", "list").out, caplog.text))
        assert cli.json("webhook", "resume", name)["webhooks"][0]["state"] == "ok"
        assert delivered(hooks, received) == [4, 5, 5, 6]


def test_retry_after_is_waited_for(world, hooks):
    with asking_to_wait("900") as (url, received):
        hooks.add(url, 5, allow_http=False)
        for seconds, sent in ((0, [6]), (2, [6]), (880, [6]), (20, [6, 6])):
            world.clock.wait(seconds)
            assert delivered(hooks, received) == sent


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("9" * 30, 3_600),
        ("Sun, 06 Nov 1994 08:49:37 GMT", 37),
        ("Sunday, 06-Nov-94 08:49:37 GMT", 37),
        ("Sun Nov  6 08:49:37 1994", 37),
        ("Fri, 31 Dec 9999 23:59:59 GMT", 3_600),
        *((useless, 0) for useless in ("", "-5", "1.5", "soon", "Sat, 05 Nov 1994 08:49:37 GMT")),
    ],
)
def test_retry_after_is_seconds_or_a_date_and_at_most_an_hour(header, seconds):
    assert wait_asked_for(header, to_microseconds(datetime(1994, 11, 6, 8, 49, tzinfo=UTC))) == seconds * SECOND


def test_a_pause_during_a_delivery_holds_from_the_next_event(hooks, cli):
    def pause_at_the_second(received):
        if len(received) == 2:
            hooks.pause(name)
        return 200

    with receiver(pause_at_the_second) as (url, received):
        name, _ = hooks.add(url, 0, allow_http=False)
        assert delivered(hooks, received) == delivered(hooks, received) == [1, 2]
        assert "is paused" in cli("webhook", "resend", name, "--after", 4).out
        assert delivered(hooks, received) == [1, 2]
        cli("webhook", "resume", name)
        assert delivered(hooks, received) == [1, 2, 5, 6]
    assert cli.json("webhook", "pause", name)["webhooks"][0]["state"] == "paused"
    assert cli.error("webhook", "pause", "nothing", status=2)["code"] == "unknown_id"


def test_a_resend_during_a_delivery_is_not_overwritten_even_if_it_is_from_where_that_began(hooks):
    def resend_at_the_second(received):
        if len(received) == 2:
            hooks.resend(name, 3)
        return 200

    with receiver(resend_at_the_second) as (url, received):
        name, _ = hooks.add(url, 3, allow_http=False)
        assert delivered(hooks, received) == [4, 5, 4, 5, 6]


def test_a_file_from_an_earlier_release_is_delivered_from(world, hooks):
    with receiver() as (url, received):
        stored = {"url": url, "secret": "whsec_c2VjcmV0", "failures": 3, "error": "it answered 500", "retry_at": 1}
        (world.root / "state/webhooks.json").write_text(json.dumps({"w1": stored | vars(world.operator.head(4))}))
        assert delivered(hooks, received) == [5, 6]
