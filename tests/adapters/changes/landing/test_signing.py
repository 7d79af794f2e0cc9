"""Signing with real keys."""

import json

import pytest

from support.remotes import signatures, signing_by_gpg, signing_by_ssh
from support.repositories import check_sound, propose_steps, shell, start_repository, state, subjects
from support.sandbox import needs, rehearses
from support.sources import every_source, said
from support.workspaces import card_of, wrap

pytestmark = [rehearses, needs("git"), needs("ssh-keygen"), needs("gpg")]
TWO_COMMITS = "echo 1 > b; git commit -qam One --author 'Zoë <z@example.org>'; echo 2 > b; git commit -qam Two"
ALL_BUT_IDS = "git log --format='%T %an %ae %ad %cn %ce %cd %B' --date=raw"
either_key = pytest.mark.parametrize("key", [signing_by_ssh, signing_by_gpg], indirect=True)


@pytest.fixture(autouse=True)
def key(world, monkeypatch, request):
    start_repository(world.folder)
    with getattr(request, "param", signing_by_ssh)(world, monkeypatch) as place:
        yield place


@either_key
def test_only_the_signatures_differ_and_the_outcome_the_receipt_the_workspace_and_the_undo_follow(world, cli, key):
    before = state(world.folder)
    ran = wrap(world, f"ls {key} >/dev/null 2>&1 && echo leaked; {TWO_COMMITS}; git tag v1; {ALL_BUT_IDS}")
    assert "your key signs 2 commits" in said(ran.card)
    world.apply(ran.card)
    assert (signatures(), shell(ALL_BUT_IDS), shell("git status --short")) == ("GGN", ran.output, "")
    tip = shell("git rev-parse HEAD").strip()
    assert shell("git rev-parse v1").strip() == tip
    assert tip in world.operator.card(ran.card.id).outcome.message
    assert tip in json.dumps(cli.json("audit", "receipt", ran.card.id))
    again = wrap(world, "git rev-parse HEAD")
    assert (again.output.strip(), again.card) == (tip, None)
    check_sound()
    world.apply(world.review.undo(ran.card.id))
    assert state(world.folder) == before


@every_source
def test_commits_that_were_there_before_are_not_signed(world, card_from):
    shell("git checkout -qb other; git commit -q --no-gpg-sign --allow-empty -m Theirs; git checkout -q main")
    world.apply(card_from(world, f"git merge -q other; {TWO_COMMITS}"))
    assert (signatures(), signatures("other")) == ("GGNN", "NN")


def test_cards_of_one_plan_that_run_one_by_one_build_on_the_signed_commits(world):
    for card in propose_steps(world, "echo 1 > b; git commit -qam One", "echo 2 > b; git commit -qam Two"):
        world.apply(card)
    assert (signatures("--all"), shell("git status --short")) == ("GGN", "")


def test_replayed_commits_and_a_new_branchs_last_are_signed_too(world):
    world.apply(card_of(world, TWO_COMMITS, lambda: shell("git commit -q --no-gpg-sign --allow-empty -m Mine")))
    assert (signatures(), subjects()) == ("GGNN", ["Two", "One", "Mine", "First"])
    card_of(world, "echo 3 > b")
    world.apply(world.operator.workspaces.propose(None, branch="work"))
    assert signatures("work") == "GGGNN"


@either_key
def test_if_signing_fails_nothing_is_applied(world, cli):
    card, before = card_of(world, f"{TWO_COMMITS}; echo loose > c"), state(world.folder)
    shell("git config --global user.signingKey /no/such/key")
    cli("approve", card.id)
    assert cli.error("run", card.id, status=3)["code"] == "signing_failed"
    assert state(world.folder) == before


def test_a_signing_program_that_the_agent_names_does_not_run(world):
    script = f"printf '#!/bin/sh\ntouch {world.home}/ran' > s; chmod +x s; git config gpg.ssh.program $PWD/s"
    world.apply(card_of(world, f"{script}; {TWO_COMMITS}"))
    assert (signatures(), (world.home / "ran").exists()) == ("GGN", False)


@every_source
def test_signing_that_only_the_repository_asks_for_does_not_stop_the_work_from_committing(world, card_from):
    shell("git config --global --unset commit.gpgSign; git config commit.gpgSign true; git config tag.gpgSign true")
    world.apply(card_from(world, f"{TWO_COMMITS}; git tag v1"))
    assert signatures("v1") == "GGN"
