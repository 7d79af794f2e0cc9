"""A command folds its card and the policy once, and still sees every later change to the log."""

from collections import Counter

import pytest

from sayso.engine.core import events
from sayso.engine.log.chain import VerifiedTail
from sayso.engine.log.unit_of_work import UnitOfWork
from support.patches import after_calls_of
from support.world import refused


def test_a_cycle_opens_seven_transactions(world, monkeypatch):
    opened = Counter()
    for kind in ("reading", "writing"):
        after_calls_of(monkeypatch, world.journal.store, kind, lambda kind=kind: opened.update([kind]))
    # A claim that is slow adds a second check, and so a transaction.
    world.clock.stop()
    world.do("tally")
    assert opened == {"reading": 3, "writing": 4}


def test_later_transactions_reuse_the_folds_and_apply_only_what_is_new(world):
    card, unit = world.propose("tally"), UnitOfWork(world.runtime)
    with unit.read() as log:
        folded, policy = log.card(card.id), log.policy()
    with unit.write() as log:
        assert (log.card(card.id) is folded, log.policy() is policy) == (True, True)
    world.review.approve(card.id), world.operator.disallow(str(world.folder))
    with unit.read() as log:
        assert (log.card(card.id).status, len(log.card(card.id).approvals), log.allowed_folders()) == (
            "approved",
            1,
            (),
        )


def test_a_write_that_was_rolled_back_is_forgotten(world):
    def change_then_fail():
        with unit.write() as log:
            log.record(events.CardRejected(card=card.id))
            log.append(events.POLICY_STREAM, events.FolderAllowed(path="/", host="here"))
            assert (log.card(card.id).status, "/" in log.allowed_folders()) == ("rejected", True)
            raise RuntimeError

    card, unit = world.propose("tally"), UnitOfWork(world.runtime)
    with pytest.raises(RuntimeError):
        change_then_fail()
    with unit.read() as log:
        assert (log.card(card.id).status, "/" in log.allowed_folders()) == ("pending", False)


def test_an_event_that_is_altered_after_it_was_folded_is_still_detected(world):
    card, unit = world.approved("tally"), UnitOfWork(world.runtime)
    with unit.read() as log:
        log.card(card.id)
    world.tamper("UPDATE events SET actor = 'user:other' WHERE type = 'card.approved'")
    with refused("log_tampered"), unit.read() as log:
        log.card(card.id)


def test_only_whole_ids_of_cards_and_plans_are_fetched_ahead(world, monkeypatch):
    given, reading = [], world.journal.store.reading
    monkeypatch.setattr(world.journal.store, "reading", lambda expected: given.append(expected) or reading(expected))
    unit = UnitOfWork(world.runtime)
    unit.expect("c2345678", "p2345678", "t2345678", "checkpoints", "direct", "c234567\0", None)
    with unit.read():
        assert given[0].ids == ["c2345678", "p2345678"]


def test_a_new_plan_whose_first_id_is_taken_gets_another(world, monkeypatch):
    first = world.propose("tally", line="first")
    monkeypatch.setattr("sayso.engine.propose.proposals.random_id", lambda letter: first.plan)
    assert world.propose("tally", line="second").plan != first.plan


def test_an_earlier_stretch_of_the_log_is_verified_although_a_later_one_has_been(world):
    for line in "abc":
        world.propose("tally", line=line)
    world.tamper("UPDATE events SET actor = 'user:other' WHERE position = 2")
    verified = VerifiedTail()
    with world.journal.read() as log:
        verified.verify_after(log.reader, 3)
        with refused("log_tampered"):
            verified.verify_after(log.reader, 1)
