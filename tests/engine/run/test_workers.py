import os
import time
from concurrent.futures import ThreadPoolExecutor

from sayso.engine.core.errors import Failure
from sayso.engine.log.chain import chain_after
from sayso.engine.log.unit_of_work import UnitOfWork
from sayso.engine.run.requests import request_change, request_run
from support import postgres
from support.processes import until
from support.web import Server, ok
from support.world import SECRET, Clock, refused


def whole_log(host):
    with host.journal.read() as log:
        return list(chain_after(log.reader))


def test_three_workers_run_each_card_once_and_on_its_own_host(team):
    reviewer, hosts = team.host("laptop"), [team.host(name) for name in ("a", "b", "c")]
    for host in hosts:
        host.trust(reviewer), host.start_worker()
    wanted = [(hosts[number % 3], str(number)) for number in range(int(os.environ.get("CARDS", 200)))]
    with ThreadPoolExecutor(3) as pool:
        reports = list(pool.map(lambda each: reviewer.approve_and_run(each[0].propose(label=each[1])), wanted))
    assert [[*each.requested.values()][0].split()[-1] for each in reports] == [host.name for host, _ in wanted]  # noqa: RUF015
    until(lambda: not reviewer.operator.queue(most_expired=1))
    assert sorted(team.marks()) == sorted((label, host.name) for host, label in wanted)
    assert sum(record.type == "card.claimed" for record in whole_log(reviewer)) == len(wanted)
    assert [(each.host, each.state) for each in reviewer.operator.hosts()] == [(name, "ok") for name in "abc"]


def test_edits_refreshes_and_undos_are_prepared_on_the_host_under_its_policy(team, pair, scratch):
    (host, reviewer), folder = pair, scratch / "home/work"
    (folder / "a").touch(), (folder / "b").touch(), (scratch / "home/c").touch()
    host.operator.allow(str(folder)), reviewer.operator.allow(str(scratch / "home"))
    card = host.propose("trash", paths=["a"])
    assert reviewer.card(card.id).host_is_silent
    host.start_worker()
    until(lambda: not reviewer.card(card.id).host_is_silent)
    with refused("not_allowed"):
        reviewer.review.edit(card.id, {"paths": [str(scratch / "home/c")]})
    new = reviewer.review.refresh(reviewer.review.edit(card.id, {"paths": [str(folder / "b")]}).id)
    assert (new.host, host.folded(new).proposal.authors[-1].key) == ("host", reviewer.key)
    reviewer.approve_and_run(new), until(lambda: reviewer.card(new.id).status == "done")
    assert os.listdir(folder) == ["a"]
    reviewer.approve_and_run(reviewer.review.undo(new.id)), until((folder / "b").exists)


def test_a_killed_worker_repeats_nothing_and_only_its_own_host_settles_its_claim(team, pair):
    host, reviewer = pair
    worker, card, later = host.start_worker(), host.propose(label="held", hold=True), host.propose(label="later")
    reviewer.approve_and_run(card), until(team.marks)
    for is_killed in (False, True):
        if is_killed:
            worker.kill(), worker.wait()
        reviewer.operator.catch_up(), team.host("laptop").operator.catch_up()
        assert (reviewer.run(card.id).error.code, reviewer.card(card.id).status) == ("token_used", "running")
    reviewer.approve_and_run(later), host.start_worker()
    until(lambda: [reviewer.card(each.id).status for each in (card, later)] == ["unknown", "done"])
    assert team.marks() == [("held", "host"), ("later", "host")]


def test_restarting_postgresql_mid_run_repeats_and_loses_nothing(team, pair, cluster):
    host, reviewer = pair
    worker, held = host.start_worker(), host.propose(label="held", hold=True)
    reviewer.approve_and_run(held), until(team.marks)
    acknowledged = whole_log(reviewer)
    cluster.control("stop", "-m", "immediate"), (team.root / "home/release").touch(), cluster.control("start")
    until(lambda: reviewer.card(held.id).status == "done")

    def keep_going(label):
        try:
            reviewer.approve_and_run(card := host.propose(label=label))
        except Failure as error:
            return error.code
        return card

    with ThreadPoolExecutor(2) as pool:
        results = pool.map(keep_going, map(str, range(30)))
        until(lambda: len(team.marks()) > 3), cluster.control("restart", "-m", "immediate")
        asked = [each for each in results if each != "store_unreachable"]
    until(lambda: all(reviewer.card(card.id).status in ("done", "unknown") for card in asked))
    done = {(card.args["label"], "host") for card in asked if reviewer.card(card.id).status == "done"}
    assert (len(team.marks()), done <= set(team.marks()), len(done) > 20) == (len(set(team.marks())), True, True)
    assert (whole_log(reviewer)[: len(acknowledged)], worker.poll()) == (acknowledged, None)


def test_a_notification_wakes_a_waiter_and_a_lost_one_loses_nothing(team, pair, shared):
    host, reviewer = pair
    with ThreadPoolExecutor() as pool:
        woken = pool.submit(host.journal.store.wait, len(whole_log(host)), 3_600)
        try:
            until(lambda: reviewer.propose(label="news") and woken.done())
        finally:
            host.journal.store.close()
    with postgres.connect(shared) as connection:
        connection.execute("DROP TRIGGER head_moved ON log_head")
    (host := team.host("host")).start_worker()
    until(reviewer.operator.hosts), time.sleep(0.2)
    reviewer.approve_and_run(host.propose(label="quiet")), until(team.marks)


def test_a_hosts_clock_cannot_extend_a_token(team, monkeypatch):
    monkeypatch.setenv("SAYSO_TOKEN_TTL_SECONDS", "1")
    fast, slow = Clock(), Clock()
    fast.wall, slow.wall, slow.boot = 10**10, -(10**10), "another machine"
    host, reviewer = team.host("host", fast), team.host("laptop", slow)
    host.trust(reviewer)
    card = host.propose(label="late")
    assert (reviewer.card(card.id).status, abs(card.token.issued_at / 1e6 - time.time()) < 60) == ("pending", 1)
    time.sleep(1)
    with refused("expired"):
        reviewer.review.approve(card.id)


def test_a_reviewer_token_signs_with_a_key_of_its_own(team, world, cli):
    host, made = team.host("host"), cli.json("token", "create", "phone", "--role", "reviewer")
    card = host.propose(label="x")
    host.operator.trust("server", cli.json("key")["key"])
    with Server(world) as server:
        client = server.client()
        client.headers["Authorization"] = f"Bearer {made['token']}"
        assert client.post(f"/cards/{card.id}/approve").json()["error"]["code"] == "untrusted"
        host.operator.trust("phone", made["key"])
        assert "No worker on host" in client.get(server.url).text
        ok(client.post(f"/cards/{card.id}/approve"))
        assert list(ok(client.post(f"/plans/{card.plan}/run"))["requested"]) == [card.id]
    assert [each.card.status for each in host.operator.answer_requests()] == ["done"]
    assert f"mark {card.id} on host done" in cli("activity").out


def test_a_history_moves_both_ways_with_the_same_head(cluster, scratch, cli, monkeypatch):
    def verified():
        # Which signatures can be checked depends on the home, as each pins the keys of its own hosts.
        return cli.json("audit", "verify") | {"unproven": None, "signatures": None}

    cli("allow", "."), cli("plan", "write-file", "caf\udce9", "--content", "x", "--reason", "a\0b")
    for number, url in enumerate([cluster.new_database(), "", cluster.new_database()]):
        before = verified()
        cli("audit", "export", "--attachments", "-o", export := scratch / f"export{number}")
        monkeypatch.setenv("SAYSO_HOME", str(scratch / f"state{number}")), monkeypatch.setenv("SAYSO_DATABASE_URL", url)
        monkeypatch.setenv("SAYSO_HOST_NAME", f"host{number}"), cli("audit", "import", export)
        assert verified() == before
        assert cli.error("approve", cli.json("queue")["cards"][0]["id"], status=3)["code"] == "foreign_card"
        cli("allow", "."), cli("audit", "replay")


def test_a_database_that_cannot_be_reached_is_explained_without_its_password(shared, cli, monkeypatch):
    for url, code in ((shared.replace("@", "hush@"), "store_unreachable"), ("postgresql://a:hush%zz@[", "bad_setting")):
        monkeypatch.setenv("SAYSO_DATABASE_URL", url)
        error = cli.error("queue", status=1 if code != "bad_setting" else 2)
        assert (error["code"], "hush" in str(error)) == (code, False)


def test_refreshing_a_plan_waits_once_for_a_silent_host_and_asks_for_every_card(team, monkeypatch):
    monkeypatch.setenv("SAYSO_TOKEN_TTL_SECONDS", "0.001")
    host, reviewer, waits = team.host("host"), team.host("laptop", clock := Clock()), []
    host.trust(reviewer)
    plan = host.propose(label="a").plan
    host.propose(label="b", plan=plan), host.propose(label="c", plan=plan)
    monkeypatch.setattr(reviewer.journal.store, "wait", lambda *_: (waits.append(1), clock.wait(11)))
    refusals = reviewer.operator.refresh_plan(plan).problems.values()
    assert ([each.code for each in refusals], waits) == (["not_picked_up"] * 3, [1])
    assert [each.card.status for each in host.operator.answer_requests()] == ["superseded"] * 3


def test_what_cannot_be_undone_is_refused_without_asking_its_host(pair):
    host, reviewer = pair
    host.approve_and_run(card := host.propose(label="x"))
    with refused("not_undoable"):
        reviewer.review.undo(card.id)


def test_a_host_is_asked_only_for_what_it_could_do(pair):
    host, laptop = pair
    card = host.propose(label="x")
    assert laptop.run(card.id).error.code == "undecided"
    with refused("undecided"):
        request_run(UnitOfWork(laptop.runtime), card.id, in_plan=False)
    with refused("bad_argument"):
        laptop.review.edit(card.id, {"label": object()})
    laptop.review.reject(card.id)
    with refused("rejected"):
        laptop.review.edit(card.id, {"label": "y"})
    assert not [record for record in whole_log(host) if "request" in record.type]


def test_an_edit_whose_attachment_is_lost_is_not_made_from_its_redacted_copy(pair, shared):
    host, laptop = pair
    card = host.propose(label="x")
    with refused("not_picked_up"):
        request_change(UnitOfWork(laptop.runtime), card.id, "edit", {"label": SECRET}, waits=False)
    with postgres.connect(shared) as connection:
        digest = whole_log(host)[-1].attachments()["original"]
        connection.execute("DELETE FROM attachments WHERE digest = %s", [digest])
    [handled] = list(host.operator.answer_requests())
    assert (handled.error.code, handled.card.status) == ("erased", "pending")
