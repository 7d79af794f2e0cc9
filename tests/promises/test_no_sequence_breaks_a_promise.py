"""Random sequences of everything that can happen, checked against a plain model of the promises."""

import os
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    Bundle,
    RuleBasedStateMachine,
    invariant,
    multiple,
    precondition,
    rule,
    run_state_machine_as_test,
)

from sayso.engine.core.errors import Refusal
from sayso.engine.core.token import SECOND, Moment
from support import witness
from support.world import SECRET, Clock, World, isolate, refused, tree

NAMES = st.sampled_from(["a", "b", SECRET])


class StillClock(Clock):
    def __call__(self):
        return Moment(1_900_000_000 * SECOND + self.wall, "boot", self.uptime)


class Crash(BaseException):
    pass


@dataclass
class Expected:
    card: object
    proposal: object
    born: Moment
    approved: bool = False
    dead: bool = False  # The card was rejected, superseded, run, or lost in a restore.
    may_be_dead: bool = False  # The clock was set back, so Sayso may count the card as expired.
    target_changed: bool = False
    need: "Expected | None" = None
    successor: "Expected | None" = None
    ending: str | None = None

    def needed(self):
        """The card that it needs, after any refreshes and edits."""
        return self.need and self.need.newest()

    def newest(self):
        return self.successor.newest() if self.successor else self

    def has_need_met(self):
        return self.need is None or self.needed().ending == "done"


class Promises(RuleBasedStateMachine):
    cards = Bundle("cards")

    def __init__(self, cluster):
        super().__init__()
        self.stack = ExitStack()
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        isolate(root, patch := self.stack.enter_context(pytest.MonkeyPatch.context()))
        if cluster:
            patch.setenv("SAYSO_DATABASE_URL", cluster.new_database())
        self.world = World(root).lending_its_clock(patch)
        self.world.clock = StillClock()
        self.stack.enter_context(self.world)
        self.model = {}
        self.contents = set()
        self.copy = None
        for name in ("a", "b", SECRET):
            self.write(name)

    def teardown(self):
        self.stack.close()

    def note(self, card, need=None):
        self.model[card.id] = Expected(card, self.world.folded(card).proposal, self.world.clock(), need=need)
        return self.model[card.id]

    def is_alive(self, expected):
        return not expected.dead and self.world.clock().uptime - expected.born.uptime < 300 * SECOND

    def exists(self, expected):
        return expected.card.id in self.model

    @rule(name=NAMES)
    def write(self, name):
        path = self.world.folder / name
        if path.exists():
            self.contents.remove(path.read_bytes())
        # Longer each time, so the change shows however coarse the file system's clock is.
        self.written = getattr(self, "written", 0) + 1
        self.contents.add(self.world.file(name, "x" * self.written).read_bytes())
        for expected in self.model.values():
            expected.target_changed |= any(change.path == str(path) for change in expected.card.changes)
        self.files = tree(self.world.home)

    @rule(target=cards, action=st.sampled_from(["tally", "trash", "move"]), name=NAMES, to=NAMES, approve=st.booleans())
    def propose(self, action, name, to, approve):
        args = {"tally": {"line": name}, "trash": {"paths": [name]}, "move": {"paths": [name], "to": to}}[action]
        # Cards pair up in plans.
        plan = list(self.model.values())[-1].card.plan if len(self.model) % 2 else None
        with suppress(Refusal):
            expected = self.note(self.world.propose(action, plan=plan, **args))
            if approve:
                self.approve(expected)
            return expected
        return multiple()

    @rule(target=cards, need=cards, then=st.sampled_from(["wait", "approve", "approve, and edit the need"]))
    def propose_what_needs_another(self, need, then):
        if not self.exists(need):
            return multiple()
        need = need.newest()
        expected = self.note(self.world.propose("tally", line="next", plan=need.card.plan, needs=need.card.id), need)
        if then != "wait":
            self.approve(expected)
        if then.endswith("edit the need"):
            self.replace(need, edit=True)
        return expected

    @rule(target=cards, expected=cards)
    def undo(self, expected):
        with suppress(Refusal):
            if self.exists(expected):
                undo = self.note(self.world.propose("undo", card=expected.card.id))
                self.approve(undo)
                return undo
        return multiple()

    @rule(expected=cards)
    def approve(self, expected):
        if not self.exists(expected):
            return
        may = self.is_alive(expected) and not expected.approved
        try:
            self.world.review.approve(expected.card.id)
        except Refusal:
            assert not may or expected.may_be_dead or self.world.card(expected.card).lost_need
        else:
            assert may
            expected.approved = True

    @rule(expected=cards)
    def reject(self, expected):
        with suppress(Refusal):
            if self.exists(expected):
                self.world.review.reject(expected.card.id)
                expected.dead = True

    @rule(target=cards, expected=cards, edit=st.booleans())
    def replace(self, expected, edit):
        review, old = self.world.review, expected.card.id
        with suppress(Refusal):
            if self.exists(expected):
                new = review.edit(old, {"reason": "edited"}) if edit else review.refresh(old)
                assert new.status == "pending"
                assert all(other.card.supersedes != old for other in self.model.values())
                for other in self.model.values():
                    other.approved &= not (edit and other.needed() is expected)
                return self.succeed(expected, new)
        return multiple()

    def succeed(self, expected, new):
        expected.dead, expected.successor = True, self.note(new, expected.need)
        return expected.successor

    @rule(target=cards, name=NAMES, changes=st.booleans())
    def propose_and_approve_late(self, name, changes):
        self.write(name)
        expected = self.note(self.world.propose("trash", paths=[name]))
        self.wait(300)
        if changes:
            self.write(name)
        return self.approve_late(expected)

    @rule(target=cards, expected=cards)
    def approve_late(self, expected):
        with suppress(Refusal):
            if self.exists(expected):
                attempted = self.world.operator.approve_refreshed(expected.card.id)
                new = self.succeed(expected.newest(), attempted.cards[0])
                new.approved = attempted.error is None
                assert (new.card.id != expected.card.id, new.card.status == "approved") == (True, new.approved)
                assert not (new.approved and expected.target_changed and new.card.action == "trash")
                assert new.approved or new.card.action != "tally" or new.need
                return new
        return multiple()

    @rule(expected=cards, status=st.sampled_from(["done", "failed"]))
    def resolve(self, expected, status):
        if not self.exists(expected):
            return
        if expected.ending == "unknown":
            assert self.world.operator.resolve(expected.card.id, status, "I looked.").status == status
            expected.ending = status
        else:
            with refused("nothing_to_resolve"):
                self.world.operator.resolve(expected.card.id, status, "I looked.")

    def is_surely_done(self, need):
        return need.ending == "done" and all(each.proposal.undoes != need.card.id for each in self.model.values())

    @rule(expected=cards, whole_plan=st.booleans())
    def run(self, expected, whole_plan):
        if not self.exists(expected):
            return
        asked = (
            [each for each in self.model.values() if each.card.plan == expected.card.plan] if whole_plan else [expected]
        )
        may = {each.card.id for each in asked if each.approved and self.is_alive(each)}
        must = {card for card in may if not self.model[card].may_be_dead}
        must = {card for card in must if not (need := self.model[card].needed()) or self.is_surely_done(need)}
        lines = witness.lines()
        report = self.world.run(expected.card.plan if whole_plan else expected.card.id)
        assert must <= set(report.ran) <= may
        ran = [card for card in report.cards if card.id in report.ran]
        assert witness.lines() == lines + [card.target for card in ran if card.action == "tally"]
        for card in sorted(ran, key=lambda card: report.ran.index(card.id)):
            assert self.model[card.id].has_need_met()
            self.model[card.id].dead, self.model[card.id].ending = True, card.status
            assert card.status in ("done", "refused")
            if self.model[card.id].target_changed and card.action != "undo":
                assert card.status == "refused"
        if any(card.status == "done" for card in ran):
            self.files = tree(self.world.home)

    @rule(expected=cards, then_resolve=st.sampled_from([None, "done", "failed"]))
    def crash_after_the_claim(self, expected, then_resolve):
        def crash(work, context):
            raise Crash

        if self.exists(expected):
            self.approve(expected)
            self.world.open(effects=dict.fromkeys(self.world.runtime.catalogue.actions, crash))
            with suppress(Crash):
                self.world.run(expected.card)
            self.world.open()
            if not expected.ending and (card := self.world.folded(expected.card)).runner:
                assert card.status in ("unknown", "refused")
                assert expected.has_need_met()
                expected.dead, expected.ending = True, card.status
            if then_resolve:
                self.resolve(expected, then_resolve)

    @rule(seconds=st.sampled_from([1, 150, 299]))
    def wait(self, seconds):
        self.world.clock.wait(seconds)

    @rule(seconds=st.sampled_from([1, 200]))
    def set_the_clock_back(self, seconds):
        self.world.clock.set_back(seconds)
        for expected in self.model.values():
            expected.may_be_dead |= self.world.clock().wall < expected.born.wall

    @rule()
    def erase_attachments(self):
        self.world.operator.erase()

    @rule()
    def back_up(self):
        self.copy = (self.world.backup(), len(self.world.records()), set(self.model))

    @precondition(lambda self: self.copy and self.copy[1] < len(self.world.records()))
    @rule()
    def restore(self):
        (database, _, kept), self.copy = self.copy, None
        self.world.restore(database)
        self.model = {card: expected for card, expected in self.model.items() if card in kept}
        for expected in self.model.values():
            expected.dead = True
            with refused("log_tampered"):
                self.world.run(expected.card)
        self.world.operator.accept_restored_log()
        for expected in self.model.values():
            card = self.world.folded(expected.card)
            expected.successor, expected.ending = self.model.get(card.successor), card.runner and card.status

    @invariant()
    def only_a_run_changes_files_and_none_is_ever_lost(self):
        assert tree(self.world.home) == self.files
        assert self.contents <= {content for content, _ in self.files.values()}

    @invariant()
    def exactly_the_unresolved_cards_are_shown_as_unknown(self):
        shown = {card.id for card in self.world.operator.attention() if card.status == "unknown"}
        assert shown == {card for card, expected in self.model.items() if expected.ending == "unknown"}

    @invariant()
    def only_a_card_whose_approval_stands_is_shown_as_approved(self):
        assert all(self.model[card.id].approved for card in self.world.operator.queue() if card.status == "approved")

    @invariant()
    def no_card_changes(self):
        for expected in self.model.values():
            card = self.world.folded(expected.card)
            assert card.redacted or card.proposal == expected.proposal

    @invariant()
    def the_log_verifies_and_replay_equals_the_live_projections(self):
        assert self.world.audit() == []


def test_no_sequence_breaks_a_promise(database, request):
    cluster = request.getfixturevalue("cluster") if database == "postgres" else None
    seeds = int(os.environ.get("SEEDS", 6 if cluster else 20))
    # Shrinking a failure would take many minutes.
    chosen = settings(max_examples=seeds, stateful_step_count=40, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Promises(cluster), settings=chosen)
