"""Signing in through a real OpenID provider, and the queue of a busy team."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

import support
from sayso.engine.core.arguments import Request
from support.browser import browsing, press, serious_faults
from support.processes import until
from support.sandbox import needs
from support.web import Server, ok

pytestmark = [needs("chromium"), needs("npm")]
LIBRARY = Path(sys.prefix, "axe/node_modules/oidc-provider/lib/index.js")


@pytest.fixture
def issuer(monkeypatch):
    if not LIBRARY.exists() and not os.environ.get("CI"):
        pytest.skip("needs oidc-provider, which ops/test installs")
    command = ["node", Path(support.__file__).with_name("provider.cjs"), LIBRARY]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as provider:
        try:
            url = next(line.split()[1] for line in provider.stdout if line.startswith("ISSUER"))
            given = {"ISSUER": url, "CLIENT_ID": "sayso", "CLIENT_SECRET": "shared"}
            for name, value in (given | {"REVIEWERS": "finance, ops", "AUDITORS": "audit"}).items():
                monkeypatch.setenv(f"SAYSO_OIDC_{name}", value)
            yield url
        finally:
            provider.kill()


def sign_in(page, address, login):
    page.context.clear_cookies(), page.goto(address), press(page, "Sign in with your company")
    page.locator("[name=login]").fill(login), page.locator("[name=password]").fill("any")
    press(page, "Sign-in"), press(page, "Continue")


def test_people_sign_in_at_their_provider_and_a_service_counts_each_by_name(team, world, issuer):
    shop = team.with_a_shop().replica("one")
    shop.operator.trust("hub", world.journal.reviewer_key, for_people=True)
    shop.operator.add_rule("refund", None, False, 2, False, named=["ann@example.com"])
    card = shop.propose("refund", order="A1", cents=5)
    with Server(world) as server, browsing(server, link=False, elsewhere=issuer) as page:
        address = f"{server.url}/cards/{card.id}"
        for login, refusal in (("eve+finance", "is verified"), ("di+sales", "is in no group")):
            sign_in(page, address, login), expect(page.get_by_role("alert")).to_contain_text(refusal)
        page.reload(), expect(page.get_by_role("alert")).to_contain_text("not begun in this tab")
        sign_in(page, address, "cy+audit"), expect(page.locator(".who")).to_have_text("person:cy@example.com")
        assert page.get_by_role("button", name="Approve").count() == 0
        for count, login in enumerate(("bob+ops", "Ann+finance"), start=1):
            press(page, "Sign out"), page.wait_for_url("**/sign-in"), sign_in(page, address, login)
            press(page, f"Approve card {card.id}"), expect(page.locator(".card")).to_contain_text(f"{count} of 2")
    [done] = shop.run(card.id).cards
    assert (done.status, done.approved_by) == ("done", ("person:bob@example.com (hub)", "person:ann@example.com (hub)"))


def test_a_key_that_was_not_pinned_for_people_is_one_reviewer(team):
    shop, hub = team.replica("one"), team.host("hub")
    shop.trust(hub), shop.operator.add_rule("mark", None, False, 2, False)
    card = hub.operator.acting_as("person:ann").approve(shop.propose(label="a").id)
    assert hub.operator.acting_as("person:bob").approve_refreshed(card.id).error.code == "already_approved"


def test_a_live_card_comes_before_expired_ones_with_its_evidence_and_the_queue_is_filtered_and_paged(world, server):
    world.clock.wait(-600)
    for number in range(35):
        world.propose("tally", line=f"old {number}")
    world.clock.wait(600), until(lambda: world.types().count("card.expired") == 35)
    agent, ticket = world.operator.session("agent:support"), str(world.file("ticket", "Remove <b>this</b>."))
    agent.read("read_file", {"path": ticket})
    [hotfix] = agent.propose([Request("trash", {"paths": [ticket]})])
    assert (world.operator.queue()[0].id, len(ok(server.client("auditor").get("/cards?action=trash"))["cards"])) == (
        hotfix.id,
        1,
    )
    with browsing(server) as page:
        expect(page.locator(".card").first).to_have_id(hotfix.id)
        page.get_by_text("What the agent had read").click()
        expect(page.locator(".card figure")).to_contain_text("Remove <b>this</b>.")
        page.get_by_role("link", name="Later in the queue").click(), expect(page.locator(".card")).to_have_count(6)
        page.locator("summary", has_text="Filter").click(), page.get_by_label("Proposed by").fill("support ")
        press(page, "Filter"), expect(page.locator(".card")).to_have_count(1)
        assert serious_faults(page) == []
