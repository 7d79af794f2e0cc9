"""Cards that need other cards."""

from dataclasses import replace

import pytest

from sayso.adapters.app.wiring import build_operator
from sayso.engine.core.arguments import Request
from sayso.engine.core.card_contents import Outcome
from support import witness
from support.sandbox import confines
from support.workspaces import wrap
from support.world import refused


def step(key, *needs):
    return Request("tally", {"line": key}, key, needs)


def steps(world, *requests):
    return world.operator.propose(requests or [step("migrate"), step("deploy", "migrate")])


def approve(world, *cards):
    for card in cards:
        world.review.approve(card.id)


def assert_held_back(world, card, state):
    error = world.run(card).error
    assert (error.code, world.card(card).status, "deploy" in witness.lines()) == ("base_not_run", "approved", False)
    assert f"which is {state}" in error.message
    assert world.audit() == []


def test_a_card_runs_only_once_its_need_is_done(both):
    migrate, deploy = steps(both)
    approve(both, deploy)
    assert_held_back(both, deploy, "pending")
    approve(both, migrate)
    assert (both.run(deploy.plan).error, witness.lines()) == (None, ["migrate", "deploy"])
    assert ("needs" in migrate.as_json(), deploy.as_json()["needs"]) == (False, (migrate.id,))


def test_nothing_runs_after_a_need_that_failed(both):
    both.open(effects={"tally": lambda work, context: ("failed", Outcome(code="failed", message="No."))})
    migrate, deploy = steps(both)
    approve(both, migrate, deploy)
    assert both.run(deploy.plan).ran == [migrate.id]
    assert_held_back(both, deploy, "failed")


def test_nothing_runs_after_a_need_that_was_rejected(both):
    migrate, deploy = steps(both)
    approve(both, deploy), both.review.reject(migrate.id)
    assert_held_back(both, deploy, "rejected")


def test_nothing_runs_after_a_need_that_was_undone(both):
    trashed = both.do("trash", paths=[both.file()])
    deploy = both.approved("tally", line="deploy", needs=trashed.id)
    first, second = (both.review.approve(both.review.undo(trashed.id).id) for _ in range(2))
    assert [both.run(each).cards[0].status for each in (first, second)] == ["done", "refused"]
    assert_held_back(both, deploy, "undone")


def test_an_unknown_need_holds_a_card_back_until_it_is_resolved_as_done(both):
    migrate, deploy = steps(both)
    both.crashed(migrate), approve(both, deploy)
    assert_held_back(both, deploy, "unknown")
    both.operator.resolve(migrate.id, "done", "I looked.")
    assert (both.run(deploy).error, witness.lines()) == (None, ["deploy"])


def test_a_card_follows_its_needs_refreshes_and_keeps_its_needs_when_it_is_replaced(both):
    migrate, deploy = steps(both)
    approve(both, deploy := both.review.edit(both.review.refresh(deploy.id).id, {"reason": "why"}))
    newest = both.review.refresh(both.review.refresh(migrate.id).id)
    assert both.card(deploy).needs == (newest.id,)
    assert_held_back(both, deploy, "pending")
    both.apply(newest)
    assert both.run(deploy).error is None


@pytest.mark.parametrize("change", [{"line": "drop"}, {"reason": "other words"}])
def test_editing_a_need_makes_a_card_in_any_plan_undecided_again(both, change):
    migrate = both.propose("tally", line="migrate")
    deploy = both.approved("tally", line="deploy", needs=[migrate.id[:5]])
    both.apply(both.review.edit(migrate.id, change))
    assert (both.run(deploy).error.code, both.card(deploy).approve_again) == ("undecided", (both.operator.actor,))
    assert (both.apply(deploy).status, both.audit()) == ("done", [])


def test_editing_what_a_need_builds_on_makes_a_card_undecided_again(world):
    base = world.propose("write_file", path="a", content="1 x")
    need = world.propose("edit_file", plan=base.plan, path="a", old="1", new="2")
    deploy = world.approved("tally", needs=need.id)
    world.review.edit(base.id, {"content": "1 y"})
    assert world.card(deploy).status == "pending"


def test_an_edit_cancels_the_first_of_two_approvals_too(world):
    world.operator.add_rule(None, None, True, 2, False)
    migrate, deploy = steps(world)
    approve(world, deploy), world.review.edit(migrate.id, {"line": "drop"})
    assert world.operator.acting_as("reviewer:second").approve(deploy.id).status == "pending"


def test_an_approval_from_before_an_edit_never_counts_even_if_the_card_was_not_found_then(both):
    migrate, deploy = steps(both)
    approve(both, deploy)
    both.tamper("UPDATE cards SET status = 'rejected' WHERE id = ?", deploy.id)
    both.apply(both.review.edit(migrate.id, {"line": "drop"}))
    both.tamper("UPDATE cards SET status = 'approved' WHERE id = ?", deploy.id)
    assert (both.run(deploy).error.code, witness.lines()) == ("base_not_run", ["drop"])


def test_a_plan_is_put_in_an_order_that_its_needs_allow(both):
    cards = steps(both, step("c", "b"), step("free"), step("b", "a"), step("a"))
    assert [card.target for card in cards] == ["c", "free", "b", "a"]
    approve(both, *cards), both.run(cards[0].plan)
    assert witness.lines() == ["free", "a", "b", "c"]


@pytest.mark.parametrize(
    ("requests", "code"),
    [
        ([step("a", "a")], "bad_argument"),
        ([step("a", "b"), step("b", "c"), step("c", "a")], "bad_argument"),
        ([step("a"), step("b", "c")], "unknown_id"),
        ([step("a", "nothing")], "unknown_id"),
        ([Request("tally", {}, needs=[7])], "bad_argument"),
        ([step("a", *map(str, range(101)))], "too_large"),
    ],
)
def test_a_cycle_or_an_unknown_name_makes_no_card(world, requests, code):
    earlier = world.propose("tally")
    with refused(code):
        steps(world, *requests)
    assert world.operator.queue() == [earlier]


@confines
def test_a_command_that_made_no_card_cannot_be_needed(world):
    with refused("base_not_run"):
        steps(world, Request("command", {"command": "exit 1"}, "migrate"), step("deploy", "migrate"))


def test_a_program_can_need_only_its_own_cards(world):
    other, service = world.propose("tally"), world.operator.service("service:shop")
    with refused("unknown_id"):
        service.propose([step("deploy", other.id)])
    [own] = service.propose([step("migrate")])
    assert [card.needs for card in service.propose([step("a", own.id), step("b", "migrate")])] == [(own.id,)] * 2


def test_an_agents_proposal_is_not_matched_with_a_card_that_has_other_needs(world):
    world.propose("tally", needs=world.propose("tally", line="first").id)
    (agent := world.operator.session("agent:a")).read("list_folder", {"path": "."})
    assert agent.propose([Request("tally", {})])[0].needs == ()


def test_a_combined_card_takes_its_steps_needs_and_reopens_what_needs_a_step(world):
    first = world.propose("write_file", path="a", content="a")
    gate = world.propose("tally", plan=first.plan)
    second = world.propose("write_file", plan=first.plan, path="b", content="b", needs=[gate.id, first.id])
    after = world.approved("tally", line="after", plan=first.plan, needs=second.id)
    [combined] = world.operator.combine(first.plan)
    assert (combined.needs, world.card(after).needs, world.card(after).status) == (
        (gate.id,),
        (combined.id,),
        "pending",
    )
    approve(world, gate, combined, after)
    assert world.run(first.plan).ran == [gate.id, combined.id, after.id]


def test_steps_with_a_needed_card_between_them_cannot_be_combined(world):
    first = world.propose("write_file", path="a", content="a")
    between = world.propose("tally", needs=first.id)
    world.propose("write_file", plan=first.plan, path="b", content="b", needs=between.id)
    with refused("nothing_to_combine"):
        world.operator.combine(first.plan)


@confines
def test_leaving_a_path_out_of_a_workspaces_card_reopens_what_needs_it(world):
    ran = wrap(world, "touch a b")
    deploy = world.approved("tally", needs=ran.card.id)
    world.operator.workspaces.propose(ran.workspace, ["b"])
    assert world.card(deploy).status == "pending"
    world.review.approve(deploy.id), wrap(world, "touch c", workspace=ran.workspace)
    world.review.approve(deploy.id), wrap(world, "touch d", workspace=ran.workspace)
    assert world.card(deploy).status == "pending"


@pytest.mark.parametrize("needs", ["b", "ab", ""])
def test_a_key_that_is_used_with_other_needs_is_refused(world, needs):
    *_, card = steps(world, step("a"), step("b"), step("c", "a"))
    assert steps(world, step("c", "a"))[0].id == card.id
    with refused("key_reused"):
        steps(world, step("c", *needs))


def test_needs_in_a_plan_file_and_on_the_command_line(world, cli):
    plan = "cards:\n- {action: trash, args: {paths: a}, key: a}\n- {action: trash, args: {paths: b}, needs: a}"
    world.file("a"), world.file("b"), world.file("c")
    first, second = cli.json("plan", "--file", world.file("plan.yaml", plan))["cards"]
    third = cli.card("plan", "trash", "c", "--needs", "a", "--needs", second["id"])
    assert (second["needs"], third["needs"]) == ([first["id"]], [first["id"], second["id"]])
    assert f"Needs card {first['id']} · pending" in cli("show", third["id"]).out


def test_a_need_is_undone_again_by_the_undo_of_an_undo_of_its_undo(world):
    last = world.do("trash", paths=[world.file()])
    after, states = world.approved("tally", needs=last.id), []
    for _ in range(3):
        last = world.apply(world.review.undo(last.id))
        states.append(world.card(after).needed[0].state)
    assert (states, world.run(after).error.code) == (["undone", "done", "undone"], "base_not_run")


@pytest.mark.parametrize(("ending", "code", "effects"), [("failed", None, ["deploy"]), ("done", "base_not_run", [])])
def test_an_unknown_undo_of_a_need_holds_a_card_back_until_it_is_resolved(world, ending, code, effects):
    first = world.do("trash", paths=[world.file()])
    after = world.approved("tally", line="deploy", needs=first.id)
    undo = world.crashed(world.review.undo(first.id))
    assert_held_back(world, after, "undoing")
    assert (world.card(after).lost_need, undo.id in str(world.run(after).error.hint)) == (None, True)
    world.operator.resolve(undo.id, ending, "I looked in the Trash.")
    assert bool(world.card(after).lost_need) == (ending == "done")
    error = world.run(after).error
    assert (error and error.code, witness.lines()) == (code, effects)


def test_a_need_is_undoing_while_its_undo_runs_and_undone_if_that_fails(world):
    first = world.do("trash", paths=[world.file()])
    after, undo, seen = world.approved("tally", line="deploy", needs=first.id), world.review.undo(first.id), []

    def fail_partway(work, context):
        seen.append(world.card(after).needed[0].state)
        return "failed", Outcome(code="failed", message="It stopped partway.")

    runtime = replace(world.runtime, catalogue=witness.catalogue({undo.action: fail_partway}))
    build_operator(world.settings, runtime).run(world.review.approve(undo.id).id)
    assert (seen, world.card(undo).status) == (["undoing"], "failed")
    assert_held_back(world, after, "undone")


def test_a_plan_runs_by_its_needs_after_combining_has_changed_its_order(world):
    plan = (first := world.propose("write_file", path="a", content="1")).plan
    between = world.propose("tally", line="between", plan=plan, needs=first.id)
    need = world.propose("tally", line="need", plan=plan)
    world.propose("write_file", path="b", content="1", plan=plan, needs=need.id)
    for card in (world.operator.combine(plan)[0], between, need):
        world.review.approve(card.id)
    assert (world.run(plan).error, witness.lines()) == (None, ["need", "between"])


def test_a_service_cannot_refresh_away_an_approval_or_a_persons_card(world):
    service, path = world.operator.service("service:a"), str(world.folder / "a")
    edits = [
        Request("write_file", {"path": path, "content": "1"}),
        Request("write_file", {"path": path, "content": "2"}),
    ]
    first, second = service.propose(edits)
    world.review.approve(second.id)
    for card in (first, world.propose("tally", plan=first.plan)):
        with refused("forbidden"):
            service.refresh(card.id)
