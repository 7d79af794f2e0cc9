import signal
import socket
import time
from itertools import islice
from urllib.parse import urlsplit

import psutil

from sayso.adapters.web.api.feed import MOST_SKIPPED_SILENTLY
from sayso.engine.core import events
from support.processes import until
from support.web import error, ok


def positions(page):
    return [each["position"] for each in page["events"]]


def fill(world, count, size=1):
    with world.journal.write() as log:
        for _ in range(count):
            log.append(events.DIRECT_STREAM, events.ProposalRefused(action="a", code="denied", message=". " * size))


def test_pages_and_streams_are_filtered(world, server):
    card, _ = world.do("tally"), world.do("tally", line="other")
    client, wanted = server.client("auditor"), {"type": ["*.proposed", "*.finished"], "actor": "user"}
    first = ok(client.get("/events", params=wanted | {"limit": 3}))
    rest = ok(client.get("/events", params=wanted | {"after": first["next_after"]}))
    assert (positions(first), first["more"], "warnings" in first) == ([2, 6, 7], True, False)
    assert (positions(rest), rest["more"], rest["next_after"]) == ([11], False, 12)
    for narrower, expected in (({"after": 12}, [13, 14]), ({"plan": card.plan}, [2, 6, 14, 16])):
        with client.stream("GET", "/events/stream", params=wanted | narrower) as stream:
            (
                world.propose("tally", line=f"elsewhere {expected}"),
                world.propose("tally", line=f"{expected}", plan=card.plan),
            )
            ids = (int(line[4:]) for line in stream.iter_lines() if line.startswith("id: "))
            assert list(islice(ids, len(expected))) == expected


def test_a_stream_with_no_match_says_how_far_it_has_got(world, server):
    client = server.client("auditor")
    fill(world, MOST_SKIPPED_SILENTLY)
    with client.stream("GET", "/events/stream?type=card.expired") as stream:
        assert list(islice(stream.iter_lines(), 2, 4)) == [f"id: {MOST_SKIPPED_SILENTLY + 2}", ""]


def test_a_cursor_moves_only_when_it_is_acknowledged_and_only_for_its_owner(world, server):
    mine, other, reviewer = server.client("auditor"), server.client("auditor"), server.client("reviewer")

    def page():
        return ok(mine.get("/events?cursor=siem&limit=2"))

    def acknowledge(page, client=mine):
        return client.post("/cursors/siem/ack", json={"position": page["next_after"], "hash": page["next_hash"]})

    first = page()
    assert positions(first) == positions(page()) == [1, 2]
    ok(acknowledge(first))
    second = page()
    assert positions(second) == [3, 4]
    assert error(acknowledge(second | {"next_hash": first["next_hash"]})) == (400, "unknown_position")
    assert error(acknowledge(second, other)) == error(other.post("/cursors/siem/remove")) == (403, "forbidden")
    assert [ok(acknowledge(each))["cursors"][0]["position"] for each in (second, first)] == [4, 4]
    ok(reviewer.post("/cursors/siem/move", json={"after": 1}))
    with mine.stream("GET", "/events/stream?cursor=siem") as stream:
        assert next(line for line in stream.iter_lines() if line.startswith("id: ")) == "id: 2"
    assert ok(mine.post("/cursors/siem/remove")) == {"removed": "siem"}


def test_a_query_that_would_be_partly_ignored_is_refused_on_any_route(world, server):
    client = server.client("reviewer")
    assert client.get("/audit/export?pln=P").json()["error"]["hint"] == "Did you mean plan?"
    paths = ("/events?typ=card.*", "/events/stream?type=card", "/metrics?x", "/activity?actor=a&actor=b")
    assert {error(client.get(path)) for path in paths} == {(400, "bad_argument")}
    card = world.propose("tally")
    assert error(client.post(f"/cards/{card.id}/approve?note=x")) == (400, "bad_argument")
    assert len(ok(client.get("/events?type=card.proposed&type=folder.*"))["events"]) == 2


def test_a_stalled_stream_does_not_keep_the_server_from_stopping_and_a_slow_request_still_ends(world, server):
    token, address = server.client("auditor").token, urlsplit(server.url)
    fill(world, 400, size=15_000)
    head = f"HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {token}\r\n"
    with socket.socket() as stalled, socket.create_connection((address.hostname, address.port)) as slow:
        slow.sendall(
            f"GET /api/v1/cursors {head}Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{{".encode()
        )
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        stalled.connect((address.hostname, address.port))
        stalled.sendall(f"GET /api/v1/events/stream {head}\r\n".encode())
        next(line for line in stalled.makefile("rb") if line.startswith(b"data: "))
        server.process.terminate()
        until(lambda: len(psutil.Process(server.process.pid).net_connections()) == 1)
        # A second request to stop must not cut off the wait.
        server.process.send_signal(signal.SIGINT)
        time.sleep(0.5)
        slow.sendall(b"}")
        assert slow.recv(12) == b"HTTP/1.1 200"
        assert server.process.wait(10) == 0


def test_a_request_that_never_arrives_whole_does_not_keep_the_server_from_stopping(server):
    client, address = server.client("reviewer"), urlsplit(server.url)
    head = f"Host: {address.netloc}\r\nAuthorization: Bearer {client.token}\r\nContent-Type: application/json"
    with socket.create_connection((address.hostname, address.port)) as silent:
        silent.sendall(
            f"POST /api/v1/plans HTTP/1.1\r\n{head}\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n".encode()
        )
        assert silent.recv(12) == b"HTTP/1.1 100"
        server.process.terminate()
        assert server.process.wait(30) == 0
