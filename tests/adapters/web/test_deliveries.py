import json
import threading
from itertools import islice

import pytest
from cloudevents.core.formats.json import JSONFormat
from standardwebhooks import Webhook

from sayso.adapters.feed.notifications import Notifier
from sayso.adapters.feed.webhooks import MOST_WEBHOOKS, Webhooks
from support.processes import until
from support.web import Server, ok, receiver
from support.world import SECRET, refused


def positions(received):
    return [json.loads(body)["position"] for _, body in received]


def test_a_stream_resumes_with_no_gap_or_repeat_and_has_other_processes_events(world, server):
    client, seen = server.client("auditor"), []
    writer = threading.Thread(target=lambda: [world.do("tally", line=SECRET) for _ in range(12)])
    writer.start()
    while len(seen) < 62:
        with client.stream("GET", "/events/stream", headers={"Last-Event-ID": str(len(seen))}) as stream:
            lines = (line for line in stream.iter_lines() if line.startswith("data: "))
            seen += [json.loads(line[6:]) for line in islice(lines, min(9, 62 - len(seen)))]
    writer.join()
    assert [each["hash"] for each in seen] == [record.hash for record in world.records()]
    assert SECRET not in json.dumps(seen)


def test_killing_the_server_mid_delivery_loses_nothing_and_a_dead_receiver_delays_no_one(world, cli):
    for _ in range(15):
        world.do("tally")
    killed, released = threading.Event(), threading.Event()

    def die_at_sixty(received):
        if len(received) != 60:
            return 200
        killed.set(), released.wait(60)
        return None

    with receiver(lambda _: released.wait(60) and 500) as (dead, _), receiver(die_at_sixty) as (url, received):
        cli("webhook", "add", dead, "--after", 0)
        secret = cli.json("webhook", "add", url, "--after", 0)["secret"]
        with Server(world) as server:
            assert killed.wait(30)
            server.process.kill(), server.process.wait(), released.set()
        with Server(world) as server:
            client = server.client("auditor")
            until(lambda: positions(received[-1:]) == [77])
            until(lambda: ok(client.get("/deliveries"))["webhooks"][0]["state"] == "failing")
            assert "it answered 500" in client.get(f"{server.url}/activity").text
    assert positions(received) == [*range(1, 61), *range(51, 78)]
    for (headers, body), position in zip(received, positions(received), strict=True):
        Webhook(secret).verify(body, headers)
        assert JSONFormat().read(None, body).get_id() == headers["webhook-id"] == world.records()[position - 1].hash


def test_a_failing_receiver_is_retried_ever_later_and_in_order(world, cli):
    hooks = Webhooks(world.settings, world.operator)
    with receiver(lambda received: 200 if len(received) not in (2, 3, 4) else 302) as (url, received):
        name, _ = hooks.add(url, None, allow_http=False)
        world.do("tally")
        tries = []
        for _ in range(8):
            hooks.deliver(name, threading.Event()), world.clock.wait(1)
            tries.append(len(received))
            assert cli.json("webhook", "list")["webhooks"][0]["state"] == ("ok" if tries[-1] == 8 else "failing")
    assert (tries, positions(received)) == ([2, 3, 3, 4, 4, 4, 4, 8], [2, 3, 3, 3, 3, 4, 5, 6])
    cli.error("webhook", "add", "http://example.com/hook", status=2)


def test_after_a_restore_the_positions_that_are_used_again_are_sent_again(world, cli):
    backup = world.backup()
    with receiver() as (url, received):
        name = cli.json("webhook", "add", url)["id"]
        world.propose("tally")
        Webhooks(world.settings, world.operator).deliver(name, threading.Event())
        world.restore(backup), cli("audit", "accept"), world.propose("tally")
        Webhooks(world.settings, world.operator).deliver(name, threading.Event())
    assert positions(received) == [2, 2, 3]


def test_one_notification_for_a_waiting_plan(world):
    with receiver() as (url, received):
        world.configure(f'notify = ["{url.replace("http", "json")}"]\npublic_url = "https://Sayso.example.com/"')
        card = world.propose("trash", paths=[world.file("@everyone")], reason="@everyone")
        world.propose("tally", plan=card.plan), world.approved("tally")
        with Server(world):
            until(lambda: received)
        world.propose("tally", line="more", plan=card.plan), world.clock.wait(2)
        Notifier(world.settings.notify[0], world.settings, world.operator).notify("")
    [message] = [json.loads(body)["message"] for _, body in received]
    assert message == f"2 cards to decide within 4 minutes: trash, tally.\nhttps://sayso.example.com/plans/{card.plan}"


@pytest.mark.parametrize("url", ["nothing://hush", "hush"])
def test_an_unusable_notification_url_is_refused_without_quoting_it(world, url):
    with refused("bad_setting") as caught:
        Notifier(url, world.settings, world.operator)
    assert "hush" not in str(caught.value)


def test_a_receiver_that_takes_too_long_has_failed(world, monkeypatch):
    monkeypatch.setattr("sayso.adapters.feed.webhooks.TIMEOUT_SECONDS", 0.1)
    hooks, released = Webhooks(world.settings, world.operator), threading.Event()
    with receiver(lambda _: released.wait(30) and None) as (url, _):
        hooks.deliver(hooks.add(url, 0, allow_http=False)[0], threading.Event()), released.set()
    assert hooks.states()[0]["last_error"] == "no answer within 0.1 seconds"


def test_the_number_of_webhooks_is_bounded(world):
    hooks = Webhooks(world.settings, world.operator)
    with receiver() as (url, _):
        for _ in range(MOST_WEBHOOKS):
            hooks.add(url, None, allow_http=False)
        with refused("too_large"):
            hooks.add(url, None, allow_http=False)
    assert len(hooks.names()) == MOST_WEBHOOKS
