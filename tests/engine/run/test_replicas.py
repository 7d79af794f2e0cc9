"""Replicas that share a key, each with a state folder and a host's name of its own."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import pytest

from sayso.adapters.app.access_tokens import write_new_key
from sayso.adapters.app.wiring import build_operator, open_runtime
from sayso.adapters.app.worker import keep_working
from sayso.engine.core.arguments import Request
from support.processes import until
from support.world import Clock, refused


@pytest.fixture
def shop(team):
    return team.with_a_shop()


@contextmanager
def working(*hosts, **options):
    stop = threading.Event()
    with ThreadPoolExecutor(len(hosts)) as pool:
        workers = [pool.submit(keep_working, host.operator, stop.is_set, at_once=4, **options) for host in hosts]
        try:
            yield
        finally:
            stop.set()
            (hosts[0].team.root / "home/release").touch()
    assert [each.result() for each in workers] == [None] * len(hosts)


def status(host, card):
    return host.card(card.id).status


def elsewhere(name):
    """The clock of another machine, which was booted at another time."""
    clock = Clock()
    clock.boot, clock.uptime = name, 10**12
    return clock


def test_replicas_share_keys_cards_rules_and_reviewers(shop, monkeypatch):
    one, ann, bob = shop.replica("one"), shop.host("ann"), shop.host("bob")
    one.trust(ann, bob), one.operator.add_rule("refund", None, False, 2, False)
    card = one.propose("refund", key="A1", order="A1", cents=5)
    monkeypatch.setattr("sayso.adapters.app.journal.user_name", lambda: "another")
    two = shop.replica("two", elsewhere("two"))
    assert two.propose("refund", key="A1", order="A1", cents=5).id == card.id
    ann.review.approve(card.id)
    assert two.run(card.id).error.code == "undecided"
    bob.review.approve(card.id)
    assert (two.run(card.id).error, one.run(card.id).error.code, len(shop.marks())) == (None, "token_used", 1)


def test_a_shared_key_is_one_reviewer_and_its_file_is_denied(shop):
    one, two = shop.replica("one"), shop.replica("two")
    one.operator.add_rule("mark", None, False, 2, False), one.operator.allow(str(shop.root / "home"))
    one.review.approve((card := one.propose(label="a")).id)
    with refused("already_approved"):
        two.review.approve(card.id)
    shutil.copy(shop.root / "shop.key", plain := shop.root / "home/work/notes.txt")
    with refused("denied"):
        shop.replica("three", key_file=plain).operator.read("read_file", {"path": str(plain)})


def test_a_card_of_a_built_in_action_stays_with_its_machine(shop):
    one, two = shop.replica("one"), shop.replica("two")
    one.operator.allow(str(shop.root / "home/work"))
    card = one.propose("write_file", path=str(shop.root / "home/work/a"), content="a")
    assert two.approve_and_run(card).requested == {card.id: "the worker on one"}
    assert ([*two.operator.answer_requests()], len([*one.operator.answer_requests()])) == ([], 1)


@pytest.mark.parametrize("names", [{"service": "shop"}, {"host_name": "first"}])
def test_a_name_is_refused_to_another_key_until_it_is_taken_over(shop, cli, monkeypatch, names):
    shop.host("first", **names).operator.add_rule("mark", None, False, 2, False)
    with refused("wrong_key"):
        shop.host("replacement", **names)
    with monkeypatch.context() as patch:
        for name, value in {"home": shop.root / "replacement", "host_name": "replacement", **names}.items():
            patch.setenv(f"SAYSO_{name.upper()}", str(value))
        assert "Set its rules" in cli("key", "--take-over").err
    shop.host("replacement", **names)
    with refused("wrong_key"):
        shop.host("first", **names)


def test_a_service_that_starts_to_share_its_key_keeps_its_cards_and_their_keys(shop):
    alone = shop.host("alone", service="shop")
    card = alone.propose(key="k", label="a")
    replica = shop.replica("two", key_file=shutil.copy(shop.root / "alone/signing-key", shop.root / "copied"))
    assert replica.propose(key="k", label="a").id == card.id
    assert replica.approve_and_run(card).cards[0].status == "done"


@pytest.mark.parametrize("saved", [lambda pem: pem.replace("\n", "\r\n"), lambda pem: f"\ufeff\n{pem}\n\n"])
def test_a_key_file_is_new_private_and_read_as_editors_save_it(cli, scratch, monkeypatch, saved):
    public = cli.json("key", "--new", path := scratch / "key")["key"]
    assert (path.stat().st_mode & 0o777, cli.error("key", "--new", path, status=2)["code"]) == (0o600, "bad_argument")
    path.write_text(saved(path.read_text())), monkeypatch.setenv("SAYSO_KEY_FILE", str(path))
    assert cli.json("key")["key"] == public
    path.write_text(public)
    assert cli.error("key", status=2)["code"] == "bad_setting"


def test_a_rule_on_the_hub_binds_a_service_and_is_refused_for_another_hosts_action(shop):
    (nothing := shop.root / "nothing.py").write_text("from sayso import read\n@read\ndef nothing(): pass")
    replica, host, hub = shop.replica("one"), shop.host("host"), shop.host("hub", modules=nothing)
    card = replica.propose("refund", order="A1", cents=5)
    host.propose(label="a")
    with refused("unknown_action"):
        hub.operator.add_rule("mark", None, False, 2, False)
    hub.operator.add_rule("refund", None, False, 2, False)
    assert (replica.review.approve(card.id).status, replica.operator.policy().rules[0].set_on) == ("pending", "hub")
    assert host.propose("refund", order="A1", cents=5).requires.reviewers == 1
    replica.operator.add_rule("refund", None, False, 1, True), replica.operator.drop_rule("refund", None, False)
    assert replica.propose("refund", order="A3", cents=5).requires.reviewers == 2
    replica.operator.drop_rule("refund", None, False)
    assert replica.propose("refund", order="A2", cents=5).requires.reviewers == 1


def test_cards_run_side_by_side_in_each_plans_order_and_once(shop):
    one, two = shop.replica("one"), shop.replica("two")
    slow = one.propose(label="slow", hold=True)
    cards = slow, one.propose(label="next", plan=slow.plan), one.propose(label="needing", needs=slow.id)
    quick = one.propose(label="quick")
    with working(one, two, runs_on_approval=True):
        for card in (*reversed(cards), quick):
            one.review.approve(card.id)
        until(lambda: (status(one, slow), status(one, quick)) == ("running", "done"))
        assert [status(one, card) for card in cards[1:]] == ["approved", "approved"]
        (shop.root / "home/release").touch()
        until(lambda: {status(one, card) for card in cards} == {"done"})
    assert sorted(label for label, _ in shop.marks()) == ["needing", "next", "quick", "slow"]
    assert "run.refused" not in {record.type for record in one.operator.events(0, 1_000)}


def test_two_replicas_never_both_pass_the_check_of_one_target(shop):
    one, two = shop.replica("one"), shop.replica("two")
    first, second = (one.propose("refund", order="A1", cents=cents, hold=True) for cents in (1, 2))
    one.review.approve(second.id)
    waits = threading.Event()
    two.progress.append(lambda message: waits.set())
    with ThreadPoolExecutor(2) as pool:
        pool.submit(one.approve_and_run, first), until(shop.marks)
        later = pool.submit(two.run, second.id)
        has_waited = waits.wait(5)
        (shop.root / "home/release").touch()
    assert (has_waited, later.result().error.code, len(shop.marks())) == (True, "target_changed", 1)


@pytest.mark.parametrize("is_resolved_first", [False, True])
def test_a_silent_replica_leaves_an_unknown_card_and_may_still_come_back(shop, monkeypatch, is_resolved_first):
    clock = Clock()
    monkeypatch.setattr("sayso.adapters.store.postgres.PostgresReader.time", lambda reader: clock().wall)
    monkeypatch.setattr("sayso.engine.run.heartbeats.HEARTBEAT_SECONDS", 3_600)
    one, two, hub = shop.replica("one"), shop.replica("two"), shop.host("hub")
    one.trust(hub)
    card = one.propose(label="a", hold=True)
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(one.approve_and_run, card), until(shop.marks)
            clock.wait(15), two.operator.catch_up(), hub.operator.catch_up()
            assert status(hub, card) == "running"
            clock.wait(10), hub.operator.catch_up()
            assert status(two, card) == "unknown"
            with refused("token_used"):
                two.review.refresh(card.id)
            if is_resolved_first:
                hub.operator.resolve(card.id, "failed", "I saw nothing.")
        finally:
            (shop.root / "home/release").touch()
    last = hub.operator.events(0, 1_000)[-1]
    assert (status(hub, card), last.type) == (
        ("failed", "card.reported") if is_resolved_first else ("done", "card.finished")
    )
    assert hub.operator.replay().differences == []
    with refused("token_used"):
        two.review.refresh(card.id)


def test_a_long_action_is_not_taken_for_dead(shop, monkeypatch):
    clock = Clock()
    monkeypatch.setattr("sayso.adapters.store.postgres.PostgresReader.time", lambda reader: clock().wall)
    monkeypatch.setattr("sayso.engine.run.heartbeats.HEARTBEAT_SECONDS", 0.05)
    one, hub = shop.replica("one"), shop.host("hub")
    card = one.propose(label="a", hold=True)

    def is_heard():
        with hub.journal.read() as log:
            return not log.is_silent(f"card {card.id}")

    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(one.approve_and_run, card), until(shop.marks)
            clock.wait(330), until(is_heard), hub.operator.catch_up()
            assert (status(hub, card), hub.operator.hosts()) == ("running", [])
        finally:
            (shop.root / "home/release").touch()


def test_a_failed_step_is_proposed_again_with_the_same_idempotency_key_and_its_dependant_follows(shop):
    one, hub = shop.replica("one"), shop.host("hub")
    one.trust(hub), (declined := shop.root / "home/declined").touch()
    failing = one.propose("refund", order="A1", cents=5)
    after = hub.review.approve(one.propose(label="after", plan=failing.plan, needs=failing.id).id)
    one.approve_and_run(failing), declined.unlink()
    assert (hub.card(after.id).failed_need.id, one.run(after.id).error.next_step.operation) == (failing.id, "refresh")
    with refused("token_used"):
        hub.operator.approve_refreshed(failing.id)
    with working(one):
        again = hub.review.refresh(failing.id)
        assert (again.status, again.approved_by, hub.card(after.id).needs) == ("pending", (), (again.id,))
        with refused("superseded"):
            hub.review.refresh(failing.id)
        hub.review.approve(again.id), hub.run(failing.plan)
        until(lambda: status(hub, after) == "done")
    one.approve_and_run(one.propose("refund", order="A1", cents=5))
    first, second, _, other = (key for _, key in shop.marks())
    assert (status(hub, failing), first == second != other) == ("failed", True)


def test_a_card_that_can_never_run_cannot_be_approved(world):
    first = world.propose("tally", line="a")
    second = world.propose("tally", line="b", needs=first.id)
    world.review.reject(first.id)
    with refused("base_not_run"):
        world.review.approve(second.id)


def test_a_refusal_for_other_code_shows_what_changed(shop):
    old = shop.replica("old")
    first, second = (old.propose("refund", order=order, cents=5) for order in ("A1", "A2"))
    shop.module.write_text(shop.module.read_text().replace("gateway declined", "gateway said no"))
    new = shop.replica("new", modules=shutil.copy(shop.module, shop.root / "deployed.py"))
    lines = "- raise ValueError('the gateway declined') | + raise ValueError('the gateway said no')"
    assert lines in new.approve_and_run(first).error.message
    assert lines in new.operator.approve_refreshed(second.id).error.message


def test_an_agent_at_the_hub_reads_and_proposes_through_the_service(shop):
    (nothing := shop.root / "nothing.py").write_text("from sayso import read\n@read\ndef nothing(): pass")
    one, two, hub = shop.replica("one"), shop.replica("two"), shop.host("hub", modules=nothing)
    agent, refund = hub.operator.session("agent:support"), Request("refund", {"order": "A7", "cents": 5}, "k")
    with working(one, two):
        until(agent.offered_tools)
        with refused("untrusted"):
            agent.read("ticket", {"number": 7})
        one.trust(hub), agent.read("ticket", {"number": 6})
        with refused("ungrounded"):
            agent.propose([refund])
        assert "Ticket 7" in agent.read("ticket", {"number": 7}).result["text"]
        [card], [same] = agent.propose([refund]), agent.propose([refund])
        assert (card.id, card.proposed_by, agent.card(card.id).title) == (same.id, "agent:support@hub", "Refund A7")
        hub.approve_and_run(card), until(lambda: status(hub, card) == "done")
        with refused("unknown_action"):
            hub.operator.session("agent:limited", ["ticket"]).propose([refund])
    assert [read.args for read in hub.operator.card_with_evidence(card.id).evidence] == [{"number": 6}, {"number": 7}]


def test_only_a_replica_runs_a_card_that_was_prepared_before_another_boot(shop):
    host = shop.host("host", clock := Clock())
    card = host.review.approve(host.propose(label="a").id)
    clock.boot = "another"
    assert host.run(card.id).error.code == "expired"


def test_a_replica_whose_key_was_replaced_runs_nothing_more(shop):
    old = shop.replica("old")
    card = old.review.approve(old.propose(label="a").id)
    write_new_key(key := str(shop.root / "new.key"))
    with open_runtime(old.settings.model_copy(update={"key_file": key}), "user:admin", checks_names=False) as runtime:
        build_operator(old.settings, runtime).take_over_names()
    assert old.run(card.id).error.code == "wrong_key"


def test_a_request_that_crashes_is_answered_and_the_worker_goes_on(shop):
    (odd := shop.root / "odd.py").write_text("from sayso import action\n@action\ndef odd(size: float): pass")
    one, hub = shop.replica("one", modules=odd), shop.host("hub")
    one.trust(hub), (action := one.runtime.catalogue.actions["odd"])
    with working(one):
        until(hub.operator.offered_tools)
        with refused("bad_argument"):
            hub.propose("odd", size="nan")
        one.runtime.catalogue.add(replace(action, prepare=lambda *given: 1 / 0))
        with refused("internal_error"):
            hub.propose("odd", size=1)
        one.runtime.catalogue.add(action)
        assert hub.propose("odd", size=1).status == "pending"


def test_a_stricter_rule_takes_more_approvals_of_an_approved_card_and_binds_its_undo(shop):
    (paying := shop.root / "paying.py").write_text("from sayso import action\n@action(undo=lambda: 0)\ndef pay(): pass")
    one, ann = shop.replica("one", modules=paying), shop.host("ann")
    card = one.review.approve(one.propose("pay").id)
    one.trust(ann), one.operator.add_rule("pay", None, False, 2, False)
    assert (len(ann.review.approve(card.id).approved_by), one.run(card.id).error) == (2, None)
    assert one.review.undo(card.id).requires.reviewers == 2


def test_a_state_folder_keeps_its_hosts_name_when_its_container_is_replaced(shared, world, monkeypatch):
    card = world.propose("tally", key="k")
    monkeypatch.setattr("socket.gethostname", lambda: "replaced"), world.open()
    assert world.propose("tally", key="k").id == card.id
