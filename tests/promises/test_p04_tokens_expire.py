from dataclasses import replace
from datetime import timedelta

import pytest
from freezegun import freeze_time

from sayso.adapters.app.wiring import build_operator
from sayso.adapters.config.settings import load_settings
from sayso.engine.core import decisions
from sayso.engine.core.arguments import Request
from sayso.engine.core.card import Approval
from sayso.engine.core.host_policy import HostPolicy
from support import witness
from support.world import refused


@pytest.fixture
def time():
    with freeze_time("2030-01-01 12:00:00", ignore=["_pytest"]) as frozen:
        yield frozen


def test_a_token_lives_until_just_before_300_seconds(world, time):
    card = world.propose("tally")
    time.tick(timedelta(seconds=299, microseconds=999_999))
    assert world.run(world.review.approve(card.id)).error is None


def test_it_cannot_be_approved_at_300(world, time):
    card = world.propose("tally")
    time.tick(300)
    with refused("expired"):
        world.review.approve(card.id)


def test_approval_does_not_restart_the_clock(world, time):
    card = world.propose("tally")
    time.tick(290)
    world.review.approve(card.id)
    time.tick(10)
    assert world.run(card).error.code == "expired"
    assert witness.lines() == []


def test_the_deadline_is_checked_at_each_claim_with_no_sweep_between(world, time):
    def slow(work, context):
        time.tick(300)
        return witness.tally(work, context)

    world.open(effects={"tally": slow})
    first = world.approved("tally", line="first")
    world.approved("tally", line="second", plan=first.plan)
    assert world.run(first.plan).error.code == "expired"
    assert witness.lines() == ["first"]


def test_an_expired_card_shows_as_expired_before_anything_records_it(world, time):
    card = world.propose("tally")
    time.tick(300)
    [queued], [plan] = world.operator.queue(), world.operator.plans(5).plans
    assert (queued.status, plan.counts, plan.status) == ("expired", {"expired": 1}, "awaiting_review")
    assert world.types(card) == ["card.proposed"]
    world.read("list_folder", path=".")
    assert world.types(card) == ["card.proposed", "card.expired"]


def test_setting_the_clock_back_does_not_extend_it(world):
    card = world.approved("tally")
    world.clock.wait(301)
    world.clock.set_back(200)
    assert world.run(card).error.code == "expired"


@pytest.mark.parametrize("upset", [lambda clock: clock.set_back(60), lambda clock: setattr(clock, "boot", "another")])
def test_when_elapsed_time_is_unknown_the_token_is_dead(world, upset):
    card = world.approved("tally")
    upset(world.clock)
    assert world.run(card).error.code == "expired"


def test_a_spent_token_is_refused(world):
    card = world.do("tally")
    assert world.run(card).error.code == world.run(card.plan).error.code == "token_used"
    with refused("token_used"):
        world.review.approve(card.id)
    assert witness.lines() == ["ran"]


def test_settings_can_shorten_it(world, monkeypatch, time):
    monkeypatch.setenv("SAYSO_TOKEN_TTL_SECONDS", "10")
    world.open()
    card = world.approved("tally")
    time.tick(10)
    assert world.run(card).error.code == "expired"


@pytest.mark.parametrize("seconds", ["301", "inf", "nan", "0", "-1"])
def test_settings_cannot_lengthen_it(monkeypatch, seconds):
    monkeypatch.setenv("SAYSO_TOKEN_TTL_SECONDS", seconds)
    with refused("bad_setting"):
        load_settings()


def test_nor_can_code_that_skips_the_settings(world, time):
    [card] = build_operator(world.settings, replace(world.runtime, token_seconds=9_999)).propose([Request("tally", {})])
    assert card.token.expires_at - card.token.issued_at == 300_000_000


def test_approving_checks_the_deadline_itself(world):
    card = world.propose("tally")
    world.clock.wait(300)
    with refused("expired"):
        decisions.approve(
            world.folded(card),
            world.clock(),
            world.runtime.origin_for(""),
            HostPolicy(),
            Approval("user:you", None),
            "",
            None,
        )
