import pytest

from sayso.adapters.app.access_tokens import Credentials
from sayso.engine.core.arguments import Request
from sayso.engine.views.policy import PinnedKey
from support import witness
from support.world import refused


def test_two_different_reviewers_on_sqlite(world, cli):
    cli("policy", "require", "--risk", "delete", "--reviewers", 2)
    path, other = world.file(), world.operator.acting_as("reviewer:other")
    card = world.approved("trash", paths=[path])
    assert (card.status, world.run(card).error.code, world.do("tally").status) == ("pending", "undecided", "done")
    assert cli.error("approve", card.id, status=3)["code"] == "already_approved"
    assert ("waits for someone else" in cli("queue").out, "more approvals" in world.run(card).error.message) == (1, 1)
    cli("policy", "drop", "--risk", "delete")
    assert "Needs 2 reviewers · 1 of 2 · approved by user:" in cli("show", card.id).out
    assert cli.error("approve", card.id, status=3)["code"] == "already_approved"
    other.approve(card.id)
    assert (world.run(card).error, path.exists(), world.audit()) == (None, False, [])


def test_a_rule_binds_cards_that_are_approved_already_and_cannot_be_loosened_by_another(world, cli):
    card = world.approved("tally")
    cli("policy", "require", "--all", "--reviewers", 2), cli("policy", "require", "--all", "--not-own")
    assert cli.json("policy")["rules"] == [{"subject": "all", "reviewers": 2, "not_own": True}]
    assert (world.run(card).error.code, witness.lines()) == ("untrusted", [])
    for arguments in (["--action", "move"], ["--not-own"], ["--all", "--reviewers", 0], ["--risk", "a,b", "--not-own"]):
        cli.error("policy", "require", *arguments, status=2)
    assert "not defined here" in cli("policy", "require", "--action", "refund", "--not-own", "--elsewhere").out


def test_ones_own_proposal_stays_ones_own_through_a_refresh_and_an_edit(world, cli):
    cli("policy", "require", "--action", "tally", "--not-own", "--elsewhere")
    other = world.operator.acting_as("reviewer:other")
    card = other.refresh(world.propose("tally").id)[0]
    with refused("own_proposal"):
        world.review.approve(card.id)
    card = other.edit(card.id, {"line": "theirs"})[0]
    for author in (other, world.operator):
        with refused("own_proposal"):
            author.approve(card.id)
    assert world.operator.acting_as("reviewer:third").approve(card.id).status == "approved"


def test_on_a_shared_store_people_are_told_apart_by_their_pinned_keys(team, pair):
    (host, laptop), phone, second = pair, team.host("phone"), team.host("second")
    host.operator.trust("laptop", phone.key), host.trust(second)
    host.operator.add_rule("mark", None, False, 2, True)
    card = host.propose(label="x")
    with refused("own_proposal"):
        host.operator.acting_as("user:another-name").approve(card.id)
    assert laptop.review.approve(card.id).status == "pending"
    with refused("already_approved"):
        phone.review.approve(card.id)
    assert second.review.approve(card.id).status == "approved"
    host.operator.distrust("second")
    assert host.run(card.id).error.code == "untrusted"
    host.trust(second)
    assert (host.run(card.id).error, len(team.marks())) == (None, 1)

    (session := host.operator.session("agent:model")).read("system_overview", {})
    assert host.review.approve(session.propose([Request("mark", {"label": "y"})])[0].id).approved_by


def test_hosts_share_no_card_by_key_or_by_likeness(team):
    cards = []
    for host in (team.host("a"), team.host("b")):
        (session := host.operator.session("agent:model")).read("system_overview", {})
        cards += session.propose([Request("mark", {"label": "same"}, "one key")])
    assert [card.host for card in cards] == ["a", "b"]


def test_a_change_of_policy_that_means_nothing_or_gives_a_key_two_names_is_refused(pair):
    host, laptop = pair
    for change in (
        lambda: host.operator.drop_rule(None, None, True),
        lambda: host.operator.add_rule(None, None, True, 1, False),
        lambda: host.operator.distrust("nobody"),
        lambda: host.operator.trust("another", laptop.key),
    ):
        with refused("bad_argument"):
            change()
    assert host.operator.policy().keys == [PinnedKey(name="laptop", key=laptop.key)]


@pytest.mark.parametrize(
    ("reviewers", "not_own", "approver", "waits"),
    [(2, False, "proposer", True), (1, True, None, True), (2, False, None, False), (2, False, "another", False)],
)
def test_a_card_waits_for_others_than_its_author_and_those_who_have_approved(
    world, reviewers, not_own, approver, waits
):
    world.operator.add_rule(None, None, True, reviewers, not_own)
    card, people = world.propose("tally"), {"proposer": world.operator, "another": world.operator.acting_as("user:b")}
    if approver:
        people[approver].approve(card.id)
    assert world.card(card).awaits_other_reviewers == waits
    assert not world.operator.acting_as("user:c").card(card.id).awaits_other_reviewers
    for name in ("user:c", "user:d")[: reviewers - bool(approver)]:
        world.operator.acting_as(name).approve(card.id)
    assert (world.card(card).status, world.card(card).awaits_other_reviewers) == ("approved", False)


def test_an_approval_stops_counting_once_its_token_is_revoked(world, cli):
    cli("policy", "require", "--all", "--reviewers", 2), cli("token", "create", "phone", "--role", "reviewer")
    phone, cards = world.operator.acting_as("reviewer:phone"), [world.propose("tally") for _ in range(2)]
    phone.approve(cards[0].id), phone.approve(cards[1].id), world.review.approve(cards[1].id)
    cli("token", "revoke", "phone"), world.review.approve(cards[0].id)
    found = [(world.run(card).error.code, world.card(card).approved_by) for card in cards]
    assert (found, world.audit()) == ([("undecided", (world.operator.actor,))] * 2, [])


def test_revoking_a_browser_that_signed_in_by_link_withdraws_its_approvals(world):
    credentials = Credentials(world.settings.home, world.operator)
    browser = credentials.by_token(credentials.redeem(credentials.new_link().partition("=")[2]))
    card = world.operator.acting_as(browser.actor).approve(world.propose("tally").id)
    credentials.revoke(browser.name)
    assert world.card(card).status == "pending"
