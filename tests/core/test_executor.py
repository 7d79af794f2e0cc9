import pytest

from sayso.engine.core.errors import Refusal
from sayso.engine.executor import Executor
from support import witness


def test_file_cards_hold_their_lock_while_they_act(world):
    def effect(work, context):
        with world.operator.bench.host.try_lock("files") as is_free:
            seen.append(is_free)
        return witness.tally({"line": ""}, context)

    seen = []
    world.open(effects={"trash": effect, "tally": effect})
    world.do("trash", paths=[world.file()]), world.do("tally")
    assert seen == [False, True]


def test_a_program_without_the_effect_spends_no_token(world):
    card = world.approved("tally")
    assert Executor(world.operator.bench, {}).run(card.id).error.code == "unknown_action"
    assert world.run(card).ran == [card.id]


def test_ctrl_c_while_checking_leaves_the_card_approved(world, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    card = world.approved("tally")
    monkeypatch.setattr(witness._Probe, "revalidate", interrupt)
    with pytest.raises(KeyboardInterrupt):
        world.run(card)
    assert (world.card(card).status, witness.lines()) == ("approved", [])


@pytest.mark.parametrize("meanwhile", ["rejected", "expired", "not_allowed"])
def test_what_happens_while_the_target_is_checked_still_stops_the_card(world, meanwhile):
    def slow(probe, work, context):
        figures = revalidate(probe, work, context)
        monkeypatch.undo()
        {
            "rejected": lambda: world.operator.review.reject(card.id),
            "expired": lambda: world.clock.wait(301),
            "not_allowed": lambda: world.operator.folders.remove(str(world.folder)),
        }[meanwhile]()
        return figures

    card, kind = (
        world.approved("trash", paths=[path := world.file()]),
        type(world.operator.bench.catalogue.action("trash").probe),
    )
    revalidate = kind.revalidate
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(kind, "revalidate", slow)
        assert (world.run(card).error.code, path.exists()) == (meanwhile, True)


def test_an_undecided_card_does_not_reach_its_probe(world, monkeypatch):
    monkeypatch.setattr(witness._Probe, "revalidate", None)
    assert world.run(world.propose("tally")).error.code == "undecided"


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
    world.operator.executor._claim(card.id)
    monkeypatch.setattr("sayso.engine.executor.caught_up", lambda bench: bench.journal.read())
    assert [each.status for each in world.run(card).cards] == ["unknown"]


def test_a_refusal_is_told_from_a_failure_and_an_unknown_action_is_refused(world, cli):
    card = world.approved("trash", paths=[path := world.file()])
    path.unlink()
    assert isinstance(world.run(card).error, Refusal)
    assert cli.error("run", world.approved("tally").id, status=3)["code"] == "unknown_action"
