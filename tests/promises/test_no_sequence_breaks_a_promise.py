"""Random sequences of everything that can happen, checked against a plain model of the promises."""

import os
import tempfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import Bundle, RuleBasedStateMachine, invariant, multiple, precondition, rule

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


class Promises(RuleBasedStateMachine):
    cards = Bundle("cards")

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        root = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        isolate(root, self.stack.enter_context(pytest.MonkeyPatch.context()))
        self.world = World(root)
        self.world.clock = StillClock()
        self.stack.enter_context(self.world)
        self.model = {}
        self.contents = set()
        self.copy = None
        for name in ("a", "b", SECRET):
            self.write(name)

    def teardown(self):
        self.stack.close()

    def note(self, card):
        self.model[card.id] = Expected(card, self.world.folded(card).proposal, self.world.clock())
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
            assert not may or expected.may_be_dead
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
                expected.dead = True
                return self.note(new)
        return multiple()

    @rule(expected=cards, whole_plan=st.booleans())
    def run(self, expected, whole_plan):
        if not self.exists(expected):
            return
        asked = (
            [each for each in self.model.values() if each.card.plan == expected.card.plan] if whole_plan else [expected]
        )
        may = {each.card.id for each in asked if each.approved and self.is_alive(each)}
        must = {card for card in may if not self.model[card].may_be_dead}
        lines = witness.lines()
        report = self.world.run(expected.card.plan if whole_plan else expected.card.id)
        assert must <= set(report.ran) <= may
        ran = [card for card in report.cards if card.id in report.ran]
        assert witness.lines() == lines + [card.target for card in ran if card.action == "tally"]
        for card in ran:
            self.model[card.id].dead = True
            assert card.status in ("done", "refused")
            if self.model[card.id].target_changed and card.action != "undo":
                assert card.status == "refused"
        if any(card.status == "done" for card in ran):
            self.files = tree(self.world.home)

    @rule(expected=cards)
    def crash_after_the_claim(self, expected):
        def crash(work, context):
            raise Crash

        if self.exists(expected):
            self.world.open(effects=dict.fromkeys(self.world.runtime.catalogue.actions, crash))
            with suppress(Crash):
                self.world.run(expected.card)
            self.world.open()
            expected.dead |= self.world.folded(expected.card).runner is not None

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

    @invariant()
    def only_a_run_changes_files_and_none_is_ever_lost(self):
        assert tree(self.world.home) == self.files
        assert self.contents <= {content for content, _ in self.files.values()}

    @invariant()
    def no_card_changes(self):
        for expected in self.model.values():
            card = self.world.folded(expected.card)
            assert card.redacted or card.proposal == expected.proposal

    @invariant()
    def the_log_verifies_and_replay_equals_the_live_projections(self):
        assert self.world.audit() == []


TestPromises = Promises.TestCase
TestPromises.settings = settings(max_examples=int(os.environ.get("SEEDS", 15)), stateful_step_count=40)
