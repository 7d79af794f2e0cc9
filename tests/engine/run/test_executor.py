import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

from sayso.adapters.app.wiring import open_operator
from sayso.engine.api.operator import Operator
from sayso.engine.core import events
from sayso.engine.core.card_contents import Runner
from sayso.engine.core.errors import Failure, Refusal
from sayso.engine.core.ids import plan_lock
from support import witness
from support.patches import before_each_lock, raising
from support.world import SECRET, refused


def test_a_program_without_the_effect_spends_no_token(world):
    card = world.approved("tally")
    with open_operator(world.settings) as without_tally:
        assert without_tally.run(card.id).error.code == "unknown_action"
    assert world.run(card).ran == [card.id]


def test_an_effect_that_cannot_be_loaded_refuses_the_card_so_that_no_worker_meets_it_again(world):
    action = world.runtime.catalogue.action("tally")
    world.runtime.catalogue.add(replace(action, handler=replace(action.handler, load_effect=raising(ImportError()))))
    assert world.run(card := world.approved("tally")).error.code == "check_failed"
    assert world.card(card).status == "refused"


def test_ctrl_c_while_checking_leaves_the_card_approved(world, monkeypatch):
    card = world.approved("tally")
    monkeypatch.setattr(world.probe("tally"), "revalidate", raising(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        world.run(card)
    assert (world.card(card).status, witness.lines()) == ("approved", [])


@pytest.mark.parametrize("meanwhile", ["rejected", "expired", "not_allowed"])
def test_what_happens_while_the_target_is_checked_still_stops_the_card(world, monkeypatch, meanwhile):
    def slow(work, context):
        figures = revalidate(work, context)
        monkeypatch.setattr(probe, "revalidate", revalidate)
        {
            "rejected": lambda: world.operator.reject(card.id),
            "expired": lambda: world.clock.wait(301),
            "not_allowed": lambda: world.operator.disallow(str(world.folder)),
        }[meanwhile]()
        return figures

    card, probe = world.approved("trash", paths=[path := world.file()]), world.probe("trash")
    revalidate = probe.revalidate
    monkeypatch.setattr(probe, "revalidate", slow)
    # With the clock stopped, it cannot be the passing of time that causes a second check.
    world.clock.stop()
    assert (world.run(card).error.code, path.exists()) == (meanwhile, True)


def while_claiming(world, monkeypatch, happen):
    """As if the run had waited a second for the store."""

    def writing(expected):
        monkeypatch.setattr(store, "writing", original), happen(), world.clock.wait(1)
        return original(expected)

    original = (store := world.journal.store).writing
    monkeypatch.setattr(store, "writing", writing)


def test_a_target_that_changes_while_the_claim_waits_is_refused(world, monkeypatch):
    card = world.approved("trash", paths=[path := world.file()])
    while_claiming(world, monkeypatch, lambda: path.write_text("new work"))
    assert (world.run(card).error.code, path.read_text(), world.audit()) == ("file_changed", "new work", [])


def test_the_figures_before_are_those_of_the_last_check(world, monkeypatch):
    card = world.approved("tally")
    while_claiming(world, monkeypatch, lambda: witness.add_line("another's"))
    assert world.run(card).cards[0].outcome.before == {"lines": 1}


def test_a_card_that_expires_during_the_second_check_does_not_act(world, monkeypatch):
    def slow_down():
        monkeypatch.setattr(world.probe("tally"), "revalidate", lambda *given: world.clock.wait(300) or {})

    card = world.approved("tally")
    while_claiming(world, monkeypatch, slow_down)
    assert (world.run(card).error.code, witness.lines(), world.audit()) == ("expired", [], [])


def test_a_store_error_in_the_second_check_leaves_a_card_that_is_known_not_to_have_acted(world, monkeypatch):
    card = world.approved("tally")
    unreachable = raising(Failure("store_unreachable", "No.", "Wait."))
    while_claiming(world, monkeypatch, lambda: monkeypatch.setattr(world.journal.store, "reading", unreachable))
    assert (world.run(card).cards[0].status, witness.lines()) == ("refused", [])


def test_ctrl_c_in_the_second_check_leaves_a_card_that_is_known_not_to_have_acted(world, monkeypatch):
    card = world.approved("tally")
    while_claiming(
        world,
        monkeypatch,
        lambda: monkeypatch.setattr(world.probe("tally"), "revalidate", raising(KeyboardInterrupt())),
    )
    with pytest.raises(KeyboardInterrupt):
        world.run(card)
    assert (world.card(card).outcome.code, witness.lines()) == ("interrupted", [])


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (SystemExit("down"), "check_failed"),
        (KeyError(), "check_failed"),
        (Failure("its_own", "No.", "Wait."), "its_own"),
    ],
)
def test_a_check_that_raises_refuses_its_card_and_the_plan_can_go_on(world, monkeypatch, error, code):
    card = world.approved("tally")
    world.approved("trash", paths=[world.file()], plan=card.plan)
    monkeypatch.setattr(world.probe("tally"), "revalidate", raising(error))
    assert [(each.status, each.outcome.code) for each in world.operator.run(card.plan, keep_going=True).cards] == [
        ("refused", code),
        ("done", "done"),
    ]


def test_an_undecided_card_does_not_reach_its_probe(world, monkeypatch):
    monkeypatch.setattr(world.probe("tally"), "revalidate", lambda *given: probed.append(given))
    probed = []
    assert (world.run(world.propose("tally")).error.code, probed) == ("undecided", [])


def test_a_run_records_due_expiries_and_a_refusal_says_what_to_do_next(world):
    old, path = world.propose("tally"), world.file()
    world.clock.wait(301)
    card, other = world.approved("write_file", path=path, content="new"), world.approved("trash", paths=[path])
    path.unlink()
    hints = [world.run(each).error.hint for each in (card, other)]
    assert hints == [f"To see it as it is now: sayso refresh {card.id}", "Reject the card, or edit its paths."]
    world.propose("tally"), world.clock.wait(301), world.run(card)
    assert (world.types(old)[-1], world.types().count("card.expired")) == ("card.expired", 2)


def test_a_claim_that_died_while_this_run_waited_for_the_plan_is_settled(world, monkeypatch):
    card = world.approved("tally")

    def claim_and_die(lock):
        with world.journal.write() as log:
            log.record(events.CardClaimed(card=card.id, runner=Runner(pid=os.getpid(), started="an earlier process")))

    before_each_lock(monkeypatch, world.runtime.host, claim_and_die)
    assert [each.status for each in world.run(card).cards] == ["unknown"]


def test_a_refusal_is_told_from_a_failure_and_an_unknown_action_is_refused(world, cli):
    card = world.approved("trash", paths=[path := world.file()])
    path.unlink()
    assert isinstance(world.run(card).error, Refusal)
    assert cli.error("run", world.approved("tally").id, status=3)["code"] == "unknown_action"


def test_a_run_on_a_log_that_lost_its_end_says_so_before_it_looks_for_the_card(world):
    earlier = world.backup()
    card = world.approved("tally")
    world.restore(earlier)
    with refused("log_tampered"):
        world.run(card)


def test_a_failure_outranks_a_refusal(world):
    world.open(effects={"tally": raising(RuntimeError())})
    undecided = world.propose("tally")
    world.approved("tally", plan=undecided.plan)
    report = world.run(undecided.plan)
    assert ([*map(type, report.problems.values())], type(report.error)) == ([Refusal, Failure], Failure)


def test_a_run_of_one_card_holds_the_lock_of_its_plan_and_prunes_afterwards(world):
    def effect(work, context):
        with world.runtime.host.try_lock(plan_lock(card.plan)) as is_free:
            seen.append(is_free)
        return witness.tally(work, context)

    world.open(effects={"tally": effect})
    card, seen = world.approved("tally"), []
    snapshots = SimpleNamespace(begin_daily_prune=lambda now: seen.append("asked to prune"))
    assert Operator(replace(world.runtime, snapshots=snapshots), None, None, None, None).run(card.id).plan == card.plan
    assert seen == [False, "asked to prune"]


def test_a_second_run_of_a_plan_is_told_of_the_card_that_ran(world):
    card = world.do("tally")
    world.review.reject(world.propose("tally", plan=card.plan).id)
    assert world.run(card.plan).error.code == "token_used"


def test_a_rejection_cut_out_of_the_log_stops_the_claim(world):
    card = world.review.reject(world.approved("tally").id)
    world.propose("tally")
    world.tamper("DELETE FROM events WHERE type = 'card.rejected'")
    world.tamper("UPDATE cards SET status = 'approved' WHERE id = ?", card.id)
    assert (world.run(card).error.code, witness.lines()) == ("log_tampered", [])


def test_a_card_whose_check_failed_does_not_act_if_the_target_then_recovers(world, monkeypatch):
    card = world.approved("tally")
    monkeypatch.setattr(world.probe("tally"), "revalidate", raising(KeyError()))
    while_claiming(
        world, monkeypatch, lambda: monkeypatch.setattr(world.probe("tally"), "revalidate", lambda *given: {})
    )
    assert (world.run(card).error.code, witness.lines()) == ("check_failed", [])


@pytest.mark.parametrize(
    ("kept", "later"),
    [("whole", "done"), ("not at all", "unknown"), ("cut short", "unknown"), ("for another card", "unknown")],
)
def test_an_outcome_that_cannot_be_recorded_is_reported_and_the_card_never_runs_again(world, kept, later):
    def effect(work, context):
        full.setattr(world.journal.store, "writing", raising(Failure("disk_full", "No room.", "Free some.")))
        if kept == "not at all":
            full.setattr(type(world.runtime.host), "keep_outcome", raising(OSError("No room for the file either.")))
        return witness.tally(work, context)

    world.open(effects={"tally": effect})
    card = world.approved("tally")
    with pytest.MonkeyPatch.context() as full, refused("disk_full") as caught:
        world.run(card)
    assert "ended as done" in caught.value.message
    for file in world.root.glob("state/locks/outcome-*") if kept != "whole" else ():
        text = file.read_text()
        file.write_text(text[:100] if kept == "cut short" else text.replace(card.id, "czzzzzzz"))
    assert (world.run(card).cards[0].status, witness.lines()) == (later, ["ran"])
    assert not [*world.root.glob("state/locks/outcome-*")]


def test_a_folder_and_a_file_named_like_secrets_can_be_worked_on_and_undone(world):
    (folder := world.home / SECRET).mkdir()
    (path := folder / f"{SECRET}.txt").write_text("contents")
    world.operator.allow(str(folder))
    card = world.do("trash", paths=[path])
    world.do("undo", card=card.id)
    assert path.read_text() == "contents"


def test_an_action_with_no_lock_takes_only_its_plans_and_success_needs_no_hint(world, monkeypatch):
    card, taken = world.approved("tally"), []
    before_each_lock(monkeypatch, world.runtime.host, taken.append)
    assert (world.run(card).cards[0].outcome.hint, taken) == ("", [plan_lock(card.plan)])
