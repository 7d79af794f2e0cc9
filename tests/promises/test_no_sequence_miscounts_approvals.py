"""Random sequences of approvals, refreshes and changes of rule, checked against a plain model of who has agreed."""

import os
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from sayso.adapters.app.access_tokens import Credentials, for_reviewer, signer_for
from sayso.engine.core.errors import Refusal
from support import witness
from support.world import World, isolate

PEOPLE = st.sampled_from(["ann", "bob", "cy"])
AMOUNTS = st.sampled_from(["5", "500", "5000", "plenty"])
DAY = 86_400


@dataclass
class Expected:
    """The newest card of one request."""

    id: str
    amount: str
    born: int
    at_first: tuple[int, bool]  # The rules asked for this when the card was prepared.
    own: dict[str, int] = field(default_factory=dict)  # This has the time of each approval.
    earlier: dict[str, int] = field(default_factory=dict)  # These approvals were given for its expired forerunners.
    carries: bool = False
    is_approved: bool = False


class Approvals(RuleBasedStateMachine):
    def __init__(self, cluster, seen):
        super().__init__()
        self.stack, self.seen = ExitStack(), seen
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        isolate(root, patch := self.stack.enter_context(pytest.MonkeyPatch.context()))
        if cluster:
            patch.setenv("SAYSO_DATABASE_URL", cluster.new_database())
        self.world = self.stack.enter_context(World(root).lending_its_clock(patch))
        self.world.clock.stop()
        self.credentials, self.people = Credentials(self.world.settings.home, self.world.operator), {}
        self.now, self.ran, self.needs_ann = 0, [], False
        for name in ("ann", "bob", "cy"):
            self.hire(name)
        self.world.operator.add_rule("tally", None, False, 2, False, when="line > 100")

    def teardown(self):
        self.stack.close()

    def hire(self, name):
        token = self.credentials.create(name, "reviewer")
        self.world.operator.trust(name, signer_for(token).key)
        self.people[name] = for_reviewer(self.world.operator, self.credentials.by_token(token), token)

    def asked_of(self, amount):
        """How many must approve, and whether Ann must. An amount that is no number meets every condition."""
        return 1 + (amount != "5"), self.needs_ann and amount in ("5000", "plenty")

    def has_enough(self):
        card = self.card
        recent = {name for name, time in card.earlier.items() if self.now - time < 7 * DAY}
        people = card.own and {*card.own, *(recent if card.carries else ())}
        count, needs_ann = map(max, card.at_first, self.asked_of(card.amount))
        return len(people) >= count and ("ann" in people or not needs_ann)

    def is_live(self):
        return self.now - self.card.born < 300

    def start(self, card, earlier=()):
        amount = card.args["line"]
        self.card = Expected(card.id, amount, self.now, self.asked_of(amount), earlier=dict(earlier))

    def refreshed(self, card):
        old = self.card
        self.start(card, () if old.own and self.is_live() else old.earlier | old.own)

    @initialize(amount=AMOUNTS)
    def propose(self, amount):
        self.start(self.world.propose("tally", line=amount))

    @rule(name=PEOPLE, seconds=st.sampled_from([0, 100, 600, 4 * DAY]), is_late=st.booleans())
    def approve(self, name, seconds, is_late):
        self.world.clock.wait(seconds)
        self.now += seconds
        with suppress(Refusal):
            if is_late or not self.is_live():
                attempted = self.people[name].approve_refreshed(self.card.id)
                if (card := attempted.cards[0]).id != self.card.id:
                    self.refreshed(card)
                if attempted.error:
                    return
                self.card.carries = True
            else:
                card = self.people[name].approve(self.card.id)
            self.card.own[name], self.card.is_approved = self.now, card.status == "approved"
            assert self.card.is_approved == self.has_enough()
            self.seen.update(["carried"] if len(card.approved_by) > len(self.card.own) else [])

    @rule()
    def refresh(self):
        self.refreshed(self.world.review.refresh(self.card.id))

    @rule(amount=AMOUNTS)
    def edit(self, amount):
        self.start(self.world.review.edit(self.card.id, {"line": amount}))

    @rule(name=PEOPLE)
    def replace_a_token(self, name):
        self.credentials.revoke(name), self.hire(name)
        self.card.own.pop(name, None), self.card.earlier.pop(name, None)
        self.card.is_approved &= self.world.operator.card(self.card.id).status == "approved"

    @rule()
    def change_the_rule(self):
        if self.needs_ann:
            self.world.operator.drop_rule("tally", None, False, "line > 1000")
        else:
            self.world.operator.add_rule("tally", None, False, 1, False, when="line > 1000", named=["ann"])
        self.needs_ann = not self.needs_ann

    @rule(amount=AMOUNTS)
    def run(self, amount):
        may = self.card.is_approved and self.is_live() and self.has_enough()
        assert (self.world.run(self.card.id).error is None) == may
        if may:
            self.ran.append(self.card.amount), self.seen.add("ran"), self.propose(amount)

    @invariant()
    def only_what_was_agreed_has_run(self):
        assert witness.lines() == self.ran


def test_no_sequence_miscounts_approvals(database, request):
    cluster, seen = request.getfixturevalue("cluster") if database == "postgres" else None, set()
    chosen = settings(max_examples=int(os.environ.get("SEEDS", 8)), stateful_step_count=80, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Approvals(cluster, seen), settings=chosen)
    assert seen == {"carried", "ran"}
