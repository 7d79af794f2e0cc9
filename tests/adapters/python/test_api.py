import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from datetime import date
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr

from sayso import Sayso
from sayso.adapters.system.host import LocalHost
from sayso.engine.api.agent import Session
from sayso.engine.run import requests as requesting
from support.world import SECRET, refused


@pytest.fixture
def sayso(world):
    with Sayso.open() as opened:
        yield opened


@pytest.fixture
def paid(sayso):
    paid = {"A1": 1_000, "B2": 1_000}

    @sayso.read(targets=lambda orders: {"order": ["A1"]})
    async def orders():
        return {"note": SECRET}

    def back(order, result):
        paid[order] += result["cents"]

    hooks = {"preview": lambda order: {"paid": paid[order]}, "fingerprint": lambda order: paid[order], "undo": back}

    @sayso.action(title="Refund {order}", targets=["order"], **hooks)
    def refund(order: str, cents: int):
        paid[order] -= cents
        return {"cents": cents, "api_key": "hush"}

    return paid


def do(sayso, card):
    return sayso.run(sayso.approve(card.id).id)[0]


def test_an_action_is_previewed_checked_again_run_once_and_undone_once(world, sayso, paid, cli):
    card, stale = (sayso.propose("refund", order="A1", cents=cents) for cents in ("300", 5))
    assert (card.title, card.target, card.risks) == ("Refund A1", 'refund(order="A1", cents=300)', ("unconfined",))
    with refused("undecided"):
        sayso.run(card.plan)
    outcome = do(sayso, card).outcome
    assert (outcome.before, outcome.after, outcome.result["cents"]) == ({"paid": 1_000}, {"paid": 700}, 300)
    with refused("token_used"):
        sayso.run(card.plan)
    with refused("target_changed"):
        do(sayso, stale)
    first, second = sayso.undo(card.id), sayso.undo(card.id)
    do(sayso, first)
    assert sayso.card(card.id).as_json()["undone_by"] == first.id
    with refused("nothing_to_undo"):
        do(sayso, second)
    assert (paid["A1"], "hush" in cli("events").out, world.audit()) == (1_000, False, [])
    assert [event.hash for event in sayso.events(2)] == [record.hash for record in world.records()[2:]]


def test_an_agents_handle_is_grounded_redacted_and_cannot_decide(sayso, paid):
    agent = sayso.agent("bot")
    assert {name for name in dir(agent) if name[0] != "_"}.isdisjoint({"approve", "run", "edit", "allow", "work"})
    assert agent.look("orders") == {"note": "[redacted]"}
    with refused("ungrounded"):
        agent.propose("refund", order="B2", cents=1)
    card = do(sayso, agent.propose("refund", order="A1", cents=1))
    assert agent.wait(card.id, until="finished").outcome.result["api_key"] == "[redacted]"
    agent.end_turn()
    with refused("ungrounded"):
        agent.propose("refund", order="A1", cents=2)


def test_elsewhere_a_run_is_only_requested_and_the_plan_keeps_its_order(world, sayso, paid, cli):
    card = sayso.propose("refund", order="A1", cents=1)
    later = sayso.propose("trash", plan=card.plan, paths=[world.file()])
    cli("approve", card.id), cli("approve", later.id)
    assert f"{Path(__file__).resolve()} must pick it up" in cli("run", card.plan).out
    assert (list(world.operator.answer_requests()), paid["A1"], "card.claimed" in world.types()) == ([], 1_000, False)
    assert sayso.wait(card.id).status == "approved"
    assert (sayso.wait(later.id, until="finished").status, paid["A1"]) == ("done", 999)
    assert [each.stream for each in world.records() if each.type == "card.claimed"] == [card.id, later.id]
    assert world.audit() == []


def test_edits_and_undos_from_elsewhere_are_prepared_by_the_program(world, sayso, paid, cli, monkeypatch):
    card, stop = sayso.propose("refund", order="A1", cents=1), threading.Event()
    with ThreadPoolExecutor() as pool:
        working, waiting = pool.submit(sayso.work, stop), pool.submit(sayso.wait, card.id, 60, until="finished")
        try:
            assert "valid integer" in cli.error("edit", card.id, "--set", "cents=many", status=3)["message"]
            new = cli.card("edit", card.id, "--set", "cents=7")
            cli("approve", new["id"]), cli("run", new["id"])
            assert (waiting.result().id, paid["A1"]) == (new["id"], 993)
            undo = cli.card("undo", new["id"])
        finally:
            stop.set()
        working.result()
    monkeypatch.setattr(requesting, "PATIENCE_SECONDS", 0)
    assert cli.error("refresh", undo["id"], status=3)["code"] == "not_picked_up"
    assert world.audit() == []


def test_another_programs_action_of_the_same_name_is_not_run(world, sayso, paid):
    card, theirs = sayso.approve(sayso.propose("refund", order="A1", cents=1).id), {"__name__": "other"}
    exec("def refund(order: str, cents: int): raise AssertionError", theirs)
    with Sayso.open() as other:
        other.action(theirs["refund"])
        assert other.run(card.id)[0].status == "approved"
        # A card that is approved only after the run has first seen it gets as far as the claim, which refuses too.
        late = sayso.propose("refund", order="A1", cents=3)
        with pytest.MonkeyPatch.context() as patch, refused("unknown_action"):
            patch.setattr(
                LocalHost,
                "lock",
                lambda _, name, progress: nullcontext(name.startswith("plan") and not sayso.approve(late.id)),
            )
            other.run(late.id)
        with refused("undecided"):
            other.run(sayso.propose("refund", order="A1", cents=2).id)


def test_threads_that_share_a_key_act_once(sayso, paid):
    def attempt(_):
        card = sayso.propose("refund", key="call-1", order="A1", cents=1)
        for step in (sayso.approve, sayso.run):
            try:
                step(card.id)
            except Exception as error:
                if error.code not in ("already_approved", "token_used"):
                    raise
        return card.id

    with ThreadPoolExecutor(8) as pool:
        assert (len(set(pool.map(attempt, range(16)))), paid["A1"]) == (1, 999)


def test_an_async_action_runs_on_the_callers_loop_with_typed_arguments(sayso):
    class Parcel(BaseModel):
        due: date

    seen = []

    @sayso.action(confirm="{parcel.due}")
    async def ship(parcel: Parcel):
        seen.append((asyncio.get_running_loop(), parcel))
        raise ValueError("no stamps")

    async def main():
        card = sayso.propose("ship", parcel='{"due": "2030-01-02"}')
        with pytest.raises(TimeoutError):
            await sayso.wait_async(card.id, 0)
        with refused("confirmation_needed"):
            sayso.approve(card.id)
        sayso.approve(card.id, confirm="2030-01-02")
        with refused("failed"):
            await sayso.run_async(card.id)
        assert seen == [(asyncio.get_running_loop(), Parcel(due=date(2030, 1, 2)))]
        assert "no stamps" in sayso.card(card.id).outcome.message

    asyncio.run(main())


def test_what_could_not_work_is_refused_early(sayso):
    def untyped(order): ...
    def reserved(reason: str): ...
    def trash(path: str): ...
    def fine(order: str): ...
    def generator(order: str):
        yield

    for function in (untyped, reserved, trash, generator):
        with pytest.raises(TypeError):
            sayso.action(function)
    for options in ({"title": "{typo}"}, {"targets": ["typo"]}, {"preview": lambda typo: ""}, {"name": "Bad Name"}):
        with pytest.raises(TypeError):
            sayso.action(**options)(fine)

    @sayso.action
    def sign_in(password: SecretStr): ...

    with refused("bad_argument"):
        sayso.propose("sign_in", password="would become asterisks")


def test_a_module_that_cannot_be_loaded_is_a_bad_setting(world, cli, monkeypatch):
    for text in ("raise ValueError", "x = 1", "import sayso\n@sayso.action\ndef move(): ..."):
        monkeypatch.setenv("SAYSO_MODULES", str(world.file(f"{len(text)}.py", text)))
        assert cli.error("plan", "anything", status=2)["code"] == "bad_setting"


def test_a_key_that_was_answered_with_an_identical_card_keeps_that_card(world, sayso, paid):
    agent = sayso.agent("bot")
    agent.look("orders")
    first, second = (agent.propose("refund", key=key, order="A1", cents=1) for key in ("k1", "k2"))
    do(sayso, first)
    assert (second.id, agent.propose("refund", key="k2", order="A1", cents=1).status) == (first.id, "done")
    assert world.audit() == []


def test_sets_are_stored_in_order_and_rules_match_a_risk_however_it_is_spelled(sayso, cli):
    @sayso.action(risks=["High-Value"])
    def tag(labels: set[str]): ...

    cli("policy", "require", "--risk", "high-value", "--reviewers", 2, "--elsewhere")
    card = sayso.approve(sayso.propose("tag", labels=set("zyxwvuts")).id)
    assert (card.args["labels"], card.status) == (sorted("zyxwvuts"), "pending")


@pytest.mark.parametrize("changes_during", [1, 2], ids=["the card's preview", "the run's preview"])
def test_a_target_that_changes_while_it_is_previewed_is_refused(sayso, changes_during):
    previews, acted = [], []

    @sayso.action(fingerprint=lambda: len(previews) >= changes_during, preview=lambda: previews.append(1))
    def act():
        acted.append(1)

    with refused("target_changed"):
        do(sayso, sayso.propose("act"))
    assert not acted


def test_an_agents_handle_keeps_its_store_open(world):
    agent = Sayso.open().agent("helper")
    gc.collect()
    assert agent.look("check_command", command="ls") == world.read("check_command", command="ls")


def test_a_store_that_is_never_closed_is_collected_quietly(world, monkeypatch, caplog):
    monkeypatch.setattr("sys.unraisablehook", (errors := []).append)
    forgotten = Sayso.open()
    forgotten.cycle = forgotten
    forgotten.propose("trash", paths=[str(world.file())])
    del forgotten
    gc.collect()
    assert (errors, caplog.messages) == ([], [])


@pytest.mark.parametrize("is_shared", [False, True])
def test_use_after_closing_says_so(request, is_shared):
    if is_shared:
        request.getfixturevalue("shared")
    (closed := Sayso.open()).close()
    with refused("store_closed"):
        closed.look("check_command", command="ls")


def test_a_wrong_argument_to_a_report_is_bad_input(sayso):
    calls = [("plans", "before", 2**70), ("activity", "since", 5), ("add_rule", "action", 5), ("replay", "to", "")]
    for method, name, value in (*calls, ("trash", "limit", "1"), ("verify", "export", "a\0")):
        with refused("bad_argument") as caught:
            getattr(sayso, method)(**{name: value})
        assert name in caught.value.message


def test_a_dropped_handle_has_its_turn_ended_and_is_not_kept(world, sayso):
    def sessions():
        return sum(type(each) is Session for each in gc.get_objects())

    before, held = sessions(), sayso.agent("held")
    held.look("list_folder", path=str(world.file().parent))
    for _ in range(5):
        sayso.agent("unused"), sayso.agent("brief").look("list_folder", path=".")
    assert (sessions() - before <= 2, world.types().count("turn.finished")) == (True, 4)
    assert held.propose("trash", paths=["a.txt"]).status == "pending"
    sayso.close()
    assert world.types().count("turn.finished") == 6
