"""`push`, against remotes on loopback."""

import os

import pytest

from support.remotes import PASSWORD, over_http, over_ssh, signatures, signing_by_ssh
from support.repositories import shell, start_repository
from support.sandbox import confines, needs
from support.sources import said
from support.tmux import terminal_with
from support.workspaces import SAYSO, wrap
from support.world import refused

pytestmark = [needs("git")]
either_way = pytest.mark.parametrize("remote", [over_http, over_ssh], indirect=True)
SECRET = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
BY_A_COLLEAGUE = "git update-ref refs/heads/main $(git commit-tree -p main -m Theirs main^{tree})"


@pytest.fixture(autouse=True)
def remote(world, request):
    start_repository(world.folder)
    with getattr(request, "param", over_http)(world) as made:
        yield made


def commit(subject, script=""):
    return shell(f"{script}\ngit add -A; git commit -q --allow-empty -m '{subject}'; git rev-parse HEAD").strip()


def ending(world, card):
    world.operator.approve(card.id)
    world.run(card)
    return world.operator.card(card.id)


@either_way
def test_exactly_what_the_card_showed_is_pushed_and_the_reply_is_shown(world, cli, remote):
    remote.hook("post-receive", "echo Open a pull request at https://example.org/pull/new")
    commit("Already there"), shell("git push -q; git update-ref refs/remotes/origin/main HEAD~")
    shown = commit("Shown")
    shell("git tag -am v1 v1; git branch other; git config push.followTags true; git config remote.origin.mirror true")
    card = world.propose("push")
    assert (card.risks, card.undoable, card.figures) == (("network",), False, {"commits": 1, "dropped": 0})
    assert remote.address in said(card)
    commit("Later")
    cli("approve", card.id)
    assert "example.org/pull/new" in cli("run", card.id).out
    assert shell("git for-each-ref --format='%(refname) %(objectname)'", remote.folder) == f"refs/heads/main {shown}\n"
    assert PASSWORD not in str(world.records())
    with refused("not_undoable"):
        world.review.undo(card.id)


@either_way
def test_a_remote_that_has_moved_is_left_alone_and_forcing_needs_the_branch_typed(world, cli, remote):
    mine, card = commit("Mine"), world.propose("push")
    shell(BY_A_COLLEAGUE, remote.folder)
    theirs = remote.tip()
    assert (ending(world, card).outcome.code, remote.tip()) == ("changed", theirs)
    with refused("conflict"):
        world.propose("push")
    shell("git fetch -q")
    card = world.operator.card(cli.card("plan", "push", "--repository", ".", "--force")["id"])
    assert f"drops    {theirs[:7]} Theirs" in said(card)
    assert cli.error("approve", card.id, status=3)["code"] == "confirmation_needed"
    cli("approve", card.id, "--confirm", "main"), cli("run", card.id)
    assert remote.tip() == mine


@pytest.mark.parametrize("change", ["git config remote.origin.pushurl ../other", "echo true >> .git/hooks/pre-push"])
def test_the_hook_is_named_and_another_hook_or_address_is_refused(world, remote, change):
    shell("echo '#!/bin/sh' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push; git clone -q --bare . ../other")
    before, _, card = remote.tip(), commit("Mine"), world.propose("push")
    assert ".git/hooks/pre-push" in said(card)
    shell(change)
    assert ending(world, card).outcome.code == "changed"
    assert (remote.tip(), shell("git rev-parse main", "../other").strip()) == (before, before)


@pytest.mark.parametrize(
    ("subject", "script"),
    [("Text", f"echo {SECRET} > c"), (f"Use {SECRET}", ""), ("Binary", rf"printf '\0\n{SECRET}\n' > c")],
)
def test_a_secret_refuses_the_push_though_a_later_commit_removes_it_but_not_once_the_remote_has_it(
    world, subject, script
):
    commit(subject, script), commit("Clean", "rm -f c")
    with refused("holds_secret"):
        world.propose("push")
    shell("git push -q"), commit("Next")
    assert world.propose("push", to="new").figures["commits"] == 1


@pytest.mark.parametrize(("cut", "status"), [("before", "failed"), ("after", "done"), ("for good", "unknown")])
def test_a_lost_connection_is_checked_against_the_remote(world, cli, remote, cut, status):
    mine, card, remote.cut = commit("Mine"), world.propose("push"), cut
    assert (ending(world, card).status, remote.tip() == mine) == (status, cut != "before")


def test_a_remotes_refusal_is_shown(world, remote):
    remote.hook("pre-receive", "echo This branch is protected; exit 1")
    commit("Mine")
    card = ending(world, world.propose("push"))
    assert (card.status, "This branch is protected" in card.outcome.passages[0].text) == ("failed", True)


@pytest.mark.parametrize("args", [{"remote": "../other"}, {"remote": "--all"}, {"branch": "no"}, {"to": "a:b"}])
def test_only_a_branch_and_a_configured_remote_are_taken(world, args):
    commit("Mine")
    with refused("bad_argument"):
        world.propose("push", **args)


@confines
@either_way
def test_an_agents_push_sends_nothing_even_where_it_may_reach_the_host(world, remote):
    before, host = remote.tip(), remote.address.split("/")[2].rpartition("@")[2]
    ran = wrap(world, "git checkout -qb x; echo 1 > b; git commit -qam One; git push -u origin HEAD", hosts=[host])
    assert (ran.exit_code, "awaits review" in ran.output) == (1, True)
    assert "to push x to origin" in said(ran.card)
    assert (remote.tip(), remote.tip("x")) == (before, "")


@pytest.mark.slow
@confines
@needs("tmux")
def test_a_task_goes_from_wrap_to_a_signed_commit_on_the_remote_with_two_approvals(world, monkeypatch, remote):
    command = [
        *SAYSO,
        "wrap",
        "--",
        "bash",
        "-c",
        "git switch -qc fix; echo 1 > b; git commit -qam Fix; git push origin fix",
    ]
    with signing_by_ssh(world, monkeypatch), terminal_with(command, os.environ) as terminal:
        terminal.wait_for("your key signs 1 commit")
        terminal.choose("g")
        terminal.wait_for("Push fix to origin")
        assert remote.tip("fix") == ""
        terminal.choose("g")
        terminal.wait_for("ended with")
    assert (signatures("fix", remote.folder), remote.tip("fix")) == ("GN", shell("git rev-parse HEAD").strip())
