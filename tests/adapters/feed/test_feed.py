import json
import signal

from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent

from support.cli import SAYSO


def test_the_feed_resumes_from_any_position(world, cli):
    world.do("tally")
    lines = cli("events").out.splitlines()
    assert [json.loads(line)["position"] for line in lines] == [1, 2, 3, 4, 5, 6]
    assert json.loads(lines[0]).keys() >= {"position", "type", "version", "time", "actor", "stream", "data", "hash"}
    for after in range(7):
        assert cli("events", "--after", after).out.splitlines() == lines[after:]


def test_the_feed_stops_at_a_broken_link(world, cli):
    world.do("tally")
    world.tamper("DELETE FROM events WHERE position = 4")
    assert "log_tampered" in cli("events", status=3).err


def test_cloudevents_satisfy_the_official_sdk(world, cli):
    card = world.do("tally")
    events = [JSONFormat().read(CloudEvent, line) for line in cli("events", "--format", "cloudevents").out.splitlines()]
    assert len({event.get_id() for event in events}) == 6
    last = events[-1]
    assert (last.get_type(), last.get_subject(), last.get_extension("position")) == ("sayso.card.finished", card.id, 6)
    assert last.get_data()["status"] == "done"


def test_following_sees_other_processes_and_records_an_expiry_by_itself(world, children, monkeypatch):
    follower = children.start([*SAYSO, "events", "--follow"])
    assert json.loads(follower.stdout.readline())["type"] == "folder.allowed"
    monkeypatch.setenv("SAYSO_TOKEN_TTL_SECONDS", "0.5")
    world.open()
    card = world.propose("tally")
    seen = [json.loads(follower.stdout.readline()) for _ in range(2)]
    assert [(event["type"], event["stream"]) for event in seen] == [
        ("card.proposed", card.id),
        ("card.expired", card.id),
    ]
    follower.send_signal(signal.SIGINT)
    assert follower.wait() == 130
