"""The pure rules, each by itself: elsewhere a second guard would often hide the loss of the first."""

import pytest

from sayso.engine.core import decisions, events
from sayso.engine.core.card import Approval, Card, evolve
from sayso.engine.core.card_contents import Author, Origin, Passage, Preview, Requirement, Runner
from sayso.engine.core.comparison import differences
from sayso.engine.core.host_policy import HostPolicy
from sayso.engine.core.record import Record
from sayso.engine.core.token import SECOND, Moment, Token
from sayso.engine.core.transitions import status_after
from support.world import refused

NOW, HERE, RUNNER = Moment(10**15, "boot", 0), Origin(host="here", store="s"), Runner(pid=1, started="")
LATE, ME = NOW._replace(wall=NOW.wall + 300 * SECOND), Approval("user:me", None)


def card(*history, key=None, **fields):
    preview = Preview(title="", target="", impact="", undoable=True, undo="")
    fixed = {"plan": "p", "plan_title": "", "order": 1, "action": "a", "args": {}, "work": {}, "proposed_by": "user:me"}
    proposal = events.CardProposed(
        card="c", preview=preview, token=Token.issue(NOW, 300), origin=HERE, **fixed | fields
    )
    found = Card(proposal, 1, 0, "digest", key)
    for position, event in enumerate(history, start=2):
        found = evolve(found, event, Record(position, "", 1, 0, "user:me", "c", position, "", ""), key)
    return found


def approve(found, who=ME, here=HERE, confirm=None):
    return decisions.approve(found, NOW, here, HostPolicy(), who, "", confirm)


APPROVED, CLAIMED = events.CardApproved(card="c", digest="digest"), events.CardClaimed(card="c", runner=RUNNER)
RUN, EDIT = events.RunRequested(card="c"), events.ChangeRequested(card="c", kind="edit", changes={})


def test_only_a_live_card_expires():
    assert [card(*past).at(LATE).status for past in ([], [APPROVED], [APPROVED, CLAIMED])] == [
        "expired",
        "expired",
        "running",
    ]


def test_a_running_card_is_not_claimed_rejected_or_superseded():
    running = card(APPROVED, CLAIMED)
    for decide in (lambda: decisions.reject(running, ""), lambda: decisions.supersede(running, "d", "edited")):
        with refused("token_used"):
            decide()
    for status, event in (("running", CLAIMED), ("approved", events.CardRevalidated(card="c", before={}))):
        with refused("log_tampered"):
            status_after(status, event)


def test_a_card_is_bound_to_its_host_and_store():
    for elsewhere in (Origin(host="there", store="s"), Origin(host="here", store="other")):
        with refused("foreign_card"):
            approve(card(), here=elsewhere)
        with refused("foreign_card"):
            decisions.claim(card(APPROVED), NOW, elsewhere, HostPolicy(), RUNNER)


def test_who_may_approve():
    two, other = {"requires": Requirement(reviewers=2)}, Approval("user:other", None)
    assert (approve(card(), confirm="unasked").type, approve(card(**two)).type) == ("card.approved", "card.endorsed")
    endorsed = events.CardEndorsed(card="c")
    with refused("already_approved"):
        approve(card(endorsed, **two))
    assert approve(card(endorsed, **two), other).type == approve(card(endorsed)).type == "card.approved"
    own = card(requires=Requirement(not_own=True), authors=[Author(actor="user:me")])
    with refused("own_proposal"):
        approve(own)
    assert approve(own, other).type == "card.approved"


def test_a_claim_needs_the_hosts_own_card_and_enough_approvals_of_its_digest():
    def claim(found):
        return decisions.claim(found, NOW, HERE, HostPolicy("own", trusted={"friend": "a friend"}), RUNNER)

    assert claim(card(APPROVED, key="own")) == CLAIMED
    of_another = APPROVED.model_copy(update={"digest": "another"})
    two = Requirement(reviewers=2)
    for found in (card(APPROVED, key="friend"), card(of_another, key="own"), card(APPROVED, key="own", requires=two)):
        with refused("untrusted"):
            claim(found)


def test_a_request_stands_until_it_is_answered_or_overtaken():
    def answer(position):
        return events.RequestAnswered(card="c", request=position)

    noise, expired = events.RunRefused(card="c", code="", message=""), events.CardExpired(card="c")
    standing = [[RUN, noise], [RUN, answer(9)], [EDIT, expired]]
    ended = [[RUN, answer(3)], [RUN, CLAIMED], [RUN, expired], [EDIT, answer(3)]]
    assert [card(APPROVED, *past).request is not None for past in standing + ended] == [True] * 3 + [False] * 4
    waiting = card(APPROVED, RUN)
    assert [each.request.kind for each in (waiting, card(APPROVED, EDIT))] == ["run", "edit"]


@pytest.mark.parametrize(("is_shared", "seconds"), [(False, 0), (True, 300)])
def test_a_token_from_another_boot_lives_only_by_a_shared_clock(is_shared, seconds):
    now = NOW._replace(boot="another", is_shared=is_shared)
    assert card().proposal.token.seconds_left(now) == seconds


def test_a_pruned_card_cannot_be_undone():
    assert not card(events.SnapshotPruned(card="c")).is_undoable


@pytest.mark.parametrize("part", [{"stacks": True}, {"passages": (Passage(kind="arguments", text="hush"),)}])
def test_bodies_stay_out_of_the_event_of_a_change_set_and_of_a_card_with_passages(part):
    plain = card(args={"content": "hush"}, work={"content": "hush"}, withheld=["content"]).proposal
    bulky = plain.model_copy(update={"preview": plain.preview.model_copy(update=part)})
    assert (plain.abridge(plain.data()), "hush" in str(bulky.abridge(bulky.data()))) == (plain.data(), False)


def test_only_a_card_that_has_acted_can_be_undone():
    with refused("nothing_to_undo"):
        decisions.require_undoable(card(APPROVED))


def test_a_dropped_rule_binds_no_new_card():
    policy, rule = HostPolicy(), {"host": "here", "subject": "all"}
    policy.apply(added := events.RuleAdded(**rule, requires=Requirement(reviewers=2)), added, 1)
    assert policy.requirement("a", [], {}, "").reviewers == 2
    policy.apply(dropped := events.RuleDropped(**rule), dropped, 2)
    assert policy.requirement("a", [], {}, "").reviewers == 1


@pytest.mark.parametrize(("lost", "left"), [(events.FolderRemoved, []), (events.FolderAllowed, ["/a"])])
def test_a_folder_event_whose_original_is_lost_never_widens_the_policy(lost, left):
    (policy := HostPolicy(folders={"/a": None})).apply(None, lost(path="/[redacted]", host="here"), 1)
    assert [*policy.folders] == left


def test_an_event_leaves_out_the_rare_fields_that_it_does_not_use():
    plain, undo = card().proposal.data(), card(undoes="d").proposal.data()
    assert ("undoes" in plain, "warnings" in plain["preview"], undo["undoes"]) == (False, False, "d")


def test_a_rule_added_after_the_proposal_binds_the_card():
    policy = HostPolicy(rules={"all": events.RuleAdded(host="here", subject="all", requires=Requirement(reviewers=2))})
    with refused("untrusted"):
        decisions.claim(card(APPROVED), NOW, HERE, policy, RUNNER)


def test_a_card_that_is_not_whole_is_not_undone():
    with refused("erased"):
        decisions.require_undoable(card().but(status="done", redacted=True))


def test_a_superseded_card_names_its_successor_or_why_it_has_none():
    replaced, dropped = (card().but(status="superseded", **each) for each in ({"successor": "d"}, {"dropped": "Moot."}))
    assert decisions.why_not(replaced).message == "Card c was replaced by d."
    assert decisions.why_not(dropped).message == "Card c was dropped. Moot."


def test_a_card_and_its_events_cannot_be_altered_in_the_cache_that_shares_them():
    found = card(APPROVED)
    for value, name in ((found, "status"), (found.approvals[0], "by"), (found.proposal, "action")):
        with pytest.raises((AttributeError, ValueError), match=r"frozen|cannot assign"):
            setattr(value, name, "other")


def test_an_ordinary_card_carries_no_warning_flag_and_a_set_flag_is_stored():
    plain = card(APPROVED)
    assert (plain.preview.stacks, plain.preview.unforeseen) == (False, False)
    flagged = plain.preview.model_copy(update={"stacks": True, "unforeseen": True})
    stored = plain.proposal.model_copy(update={"preview": flagged}).data()["preview"]
    assert (stored["stacks"], stored["unforeseen"]) == (True, True)


def test_only_a_refresh_reports_changed_figures_as_news():
    old, new = (card().preview.model_copy(update={"figures": {"files": count}}) for count in (1, 2))
    assert [len([*differences(old, new, same_request=each)]) for each in (True, False)] == [1, 0]
