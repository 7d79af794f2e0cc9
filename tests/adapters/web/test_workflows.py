"""Services, needs, late approvers, resolutions, schedules, metrics and verifying over HTTP."""

from sayso.adapters.app.access_tokens import signer_for
from support.processes import until
from support.web import Server, error, ok, plan_of


def test_a_service_proposes_without_reading_and_runs_what_was_approved(both):
    paths = [str(both.file(name)) for name in "ab"]
    first, second = ({"action": "trash", "args": {"paths": [path]}, "key": path} for path in paths)
    with Server(both) as server:
        service, reviewer = server.client("service"), server.client("reviewer")
        if both.settings.is_shared:
            both.operator.trust("reviewer", signer_for(reviewer.token).key)
        made = ok(service.post("/plans", json={"cards": [first, second | {"needs": [paths[0]]}]}))
        one, two = (card["id"] for card in made["cards"])
        ok(reviewer.post(f"/cards/{two}/approve"))
        assert error(service.post(f"/cards/{two}/run")) == (409, "base_not_run")
        [again] = ok(service.post(f"/cards/{one}/refresh"))["cards"]
        ok(reviewer.post(f"/cards/{again['id']}/approve", json={"refresh": True}))
        assert [card["status"] for card in ok(service.post(f"/plans/{made['plan']}/run"))["cards"]][-2:] == ["done"] * 2
        assert error(service.post(f"/cards/{both.approved('tally').id}/run")) == (404, "unknown_id")


def test_an_idempotency_key_with_another_body_is_refused(world, server):
    client, headers = server.client("service"), {"Idempotency-Key": "k"}
    bodies = [plan_of("trash", paths=[world.file(name)]) for name in "aab"]
    first, again, other = (client.post("/plans", json=body, headers=headers) for body in bodies)
    assert (ok(first), error(other)) == (ok(again), (409, "key_reused"))


def test_an_unknown_card_needs_attention_until_it_is_resolved(world, server):
    reviewer, card = server.client("reviewer"), world.crashed(world.propose("tally"))
    queue = ok(reviewer.get("/cards?status=open"))
    assert (queue["cards"], [each["id"] for each in queue["attention"]]) == ([], [card.id])
    assert ok(server.client("agent").get("/cards?status=open"))["attention"] == []
    assert "Resolve as done" in reviewer.get(f"{server.url}/").text
    [resolved] = ok(reviewer.post(f"/cards/{card.id}/resolve", json={"as": "done", "note": "I looked."}))["cards"]
    assert (resolved["status"], resolved["resolution"]["by"]) == ("done", f"reviewer:{reviewer.name}")


def test_schedules_and_metrics(world, server):
    reviewer, body = server.client("reviewer"), {"name": "tidy", "cron": "@daily"}
    assert error(reviewer.post("/schedules", json=body)) == (400, "bad_usage")
    ok(reviewer.post("/schedules", json=body | {"plan": plan_of("trash", paths=[world.file()])}))
    plan = ok(reviewer.post("/schedules/tidy/run"))["plan"]
    assert ok(reviewer.get("/schedules"))["schedules"][0]["last"]["plan"] == plan
    ok(reviewer.post("/schedules/tidy/remove"))
    assert 'sayso_cards{state="pending"} 1.0' in server.client("auditor").get(f"{server.url}/metrics").text


def test_the_activity_page_says_that_the_lists_agree_only_once_they_were_replayed(server):
    auditor, page = server.client("auditor"), f"{server.url}/activity"
    until(lambda: "The whole chain held" in auditor.get(page).text)
    assert "the lists agree with it" not in auditor.get(page).text
    ok(auditor.post("/audit/verify"))
    assert "the lists agree with it" in auditor.get(page).text
