"""Approvals that add up across refreshes."""

import pytest

from sayso.adapters.app.access_tokens import Credentials, for_reviewer, signer_for
from sayso.engine.core.events import CardApproved
from support import witness
from support.world import refused

DAY = 86_400


class Panel:
    """Reviewers with tokens, and a rule that asks for two of them."""

    def __init__(self, world):
        self.world, self.credentials, self.keys = world, Credentials(world.settings.home, world.operator), {}
        self.ann, self.bob, self.cy = self.add("ann", seconds=3 * DAY), self.add("bob"), self.add("cy")
        world.operator.add_rule(None, None, True, 2, False)

    def add(self, name, **options):
        token = self.credentials.create(name, "reviewer", **options)
        self.keys[name] = signer_for(token).key
        self.world.operator.trust(name, self.keys[name])
        return for_reviewer(self.world.operator, self.credentials.by_token(token), token)

    def late(self, reviewer, card, seconds=600):
        self.world.clock.wait(seconds)
        return reviewer.approve_refreshed(card.id).cards[0]


@pytest.fixture
def panel(both):
    return Panel(both)


def names(card):
    return [each.split(":")[1].split()[0] for each in card.approved_by]


def test_three_distant_approvers_agree_and_the_receipt_names_them_all(panel, cli, scratch):
    world = panel.world
    world.operator.add_rule(None, None, True, 3, False)
    first = panel.ann.approve(world.propose("tally", line="a").id)
    second = panel.late(panel.bob, first, DAY)
    assert (second.status, names(second), second.approve_again) == ("pending", ["ann", "bob"], ())
    with refused("already_approved"):
        panel.ann.approve(second.id)
    third = panel.late(panel.cy, first, DAY)
    assert (world.run(third).error, witness.lines()) == (None, ["a"])
    world.clock.wait(30 * DAY)
    assert (names(world.card(third)), world.audit()) == (["ann", "bob", "cy"], [])
    cli("audit", "receipt", third.id, "--output", scratch / "receipt.json")
    assert cli("audit", "verify", scratch / "receipt.json").out.count("Approved by") == 3


def test_one_person_counts_once_and_a_plain_refresh_carries_nothing(panel):
    first = panel.ann.approve(panel.world.propose("tally", line="a").id)
    second = panel.late(panel.ann, first)
    panel.world.clock.wait(600)
    third = panel.bob.approve(panel.world.review.refresh(second.id).id)
    assert [(each.status, names(each)) for each in (second, third)] == [("pending", ["ann"]), ("pending", ["bob"])]


def unpin_and_pin(panel, card):
    panel.world.operator.distrust("cy"), panel.world.operator.trust("cy", panel.keys["cy"])


def change_and_refresh(panel, card):
    panel.world.file("a", "changed"), panel.world.review.refresh(card.id)


ENDS = {
    "a week": lambda panel, card: panel.world.clock.wait(7 * DAY),
    "a revoked token": lambda panel, card: panel.credentials.revoke("cy"),
    "an unpinned key": unpin_and_pin,
    "an edit": lambda panel, card: panel.world.review.edit(card.id, {"reason": "Another."}),
    "a changed target": change_and_refresh,
}


@pytest.mark.parametrize("end", ENDS)
def test_an_approval_does_not_carry_past(panel, end):
    if end == "an unpinned key" and not panel.world.operator.is_shared:
        pytest.skip("only a shared store goes by keys")
    card = panel.cy.approve(panel.world.propose("trash", paths=[panel.world.file("a")]).id)
    panel.world.clock.wait(600), ENDS[end](panel, card)
    last = panel.late(panel.bob, panel.world.operator.queue()[0])
    assert (last.status, names(last)) == ("pending", ["bob"])


def test_it_does_not_carry_past_its_tokens_expiry_a_live_refresh_or_a_claim(panel):
    world = panel.world
    assert panel.late(panel.bob, panel.ann.approve(world.propose("tally", line="a").id), 4 * DAY).status == "pending"
    live = panel.cy.approve(world.propose("tally", line="b").id)
    assert panel.late(panel.bob, world.review.refresh(live.id)).status == "pending"
    claimed = panel.cy.approve(panel.bob.approve(world.propose("trash", paths=[world.file("a")]).id).id)
    mode = (world.folder / "a").stat().st_mode
    world.operator.disallow(str(world.folder)), world.run(claimed), world.operator.allow(str(world.folder))
    assert (world.card(claimed).status, (world.folder / "a").stat().st_mode) == ("refused", mode)
    assert panel.late(panel.bob, claimed).status == "pending"


def test_revoking_a_token_takes_a_carried_approval_back(panel):
    card = panel.late(panel.bob, panel.cy.approve(panel.world.propose("tally", line="a").id))
    assert card.status == "approved"
    panel.credentials.revoke("cy")
    assert (panel.world.card(card).status, panel.world.run(card).error.code) == ("pending", "undecided")


def test_the_runner_does_not_take_an_approvers_word_that_the_cards_are_equal(panel):
    world = panel.world
    old = panel.cy.approve(world.propose("trash", paths=[world.file("a")]).id)
    world.clock.wait(600), world.file("a", "changed")
    new = world.folded(world.review.refresh(old.id))
    with world.journal.write() as log:
        log.record(CardApproved(card=new.id, digest=new.digest if new.host_key else "", carries_from=(old.id,)))
    assert (world.run(new).error.code, (world.folder / "a").exists()) == ("untrusted", True)
