from dataclasses import replace

import pytest

from sayso.engine.core import events, lossless
from support.proofs import rechained, saved_feed
from support.world import refused


@pytest.fixture
def host(pair):
    host, reviewer = pair
    card = host.propose(label="a")
    reviewer.review.approve(card.id)
    return host


def append_unsigned(host, actor):
    with replace(host.journal, trust=None, actor=actor).write() as log:
        log.append(events.ACCESS_STREAM, events.TokenRevoked(name="x"))


def test_every_event_is_signed_by_this_host_or_a_key_that_it_pinned(host):
    result = host.operator.proofs.verify()
    assert (result.signatures.signed, len(result.unproven)) == (result.events, 1)
    assert [(each.events, each.unpinned) for each in result.signatures.keys] == [(3, 0), (1, 0)]


def test_a_key_counts_as_pinned_only_while_it_is(pair, team):
    (host, reviewer), stranger = pair, team.host("stranger")
    reviewer.operator.allow_host("example.org")
    host.operator.distrust(reviewer.key)
    reviewer.operator.allow_host("example.net")
    stranger.trust(stranger)
    result = host.operator.proofs.verify()
    assert {each.key: each.unpinned for each in result.signatures.keys} == {
        host.key: 0,
        reviewer.key: 1,
        stranger.key: 1,
    }
    assert stranger.key in result.unproven[0]


def test_an_export_is_checked_too_and_needs_a_key_to_say_whose_it_is(host, cli, scratch):
    *earlier, last = host.operator.events(0, 100)
    feed = saved_feed(scratch / "feed", [*earlier, last])
    assert "signers are unchecked" in cli("audit", "verify", feed).out
    assert "unchecked" not in cli("audit", "verify", feed, "--key", host.key).out
    stripped = lossless.dumps({name: value for name, value in last.fields().items() if name != "signed"})
    for forged, finding in (
        (last._replace(actor="user:b@c"), "its signature"),
        (last._replace(data=stripped), "not signed"),
    ):
        saved_feed(feed, rechained([*earlier, forged]))
        assert finding in cli.error("audit", "verify", feed, status=3)["message"]


def test_an_event_that_someone_wrote_to_the_database_is_reported(host):
    append_unsigned(host, "system")
    result = host.operator.proofs.verify()
    assert (result.signatures.unsigned_later, "No key signed 1 later event" in result.unproven[0]) == (1, True)
    append_unsigned(host, "user:ann@laptop")
    for operation in (host.operator.proofs.verify, host.operator.proofs.checkpoint):
        with refused("log_tampered"):
            operation()


def test_a_history_from_sqlite_is_an_unsigned_prefix(world, cli, request, monkeypatch):
    cli("audit", "export", "--output", export := world.root / "export")
    assert cli.json("audit", "verify")["signatures"] is None
    request.getfixturevalue("shared")
    monkeypatch.setenv("SAYSO_HOME", str(world.root / "other"))
    cli("audit", "import", export)
    assert "Nothing is signed before event 2" in cli("audit", "verify").out
    cli("allow", world.folder)
    assert cli.json("audit", "verify")["signatures"]["unsigned_prefix"] == 1


def test_a_receipt_tells_a_pinned_approver_from_a_stranger(host, team):
    [approved], forged = host.operator.queue(), host.propose(label="b")
    with team.host("stranger").journal.write() as log:
        log.record(events.CardApproved(card=forged.id, digest=host.folded(forged).digest))
    receipts = [host.operator.proofs.receipt(card.id) for card in (approved, forged)]
    assert ["had not pinned" in "".join(each.summary) for each in receipts] == [False, True]
