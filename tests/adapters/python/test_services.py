"""What a backend uses: named services, tokens, async forms, tracebacks, keys and logs."""

import asyncio
import errno
import importlib.util
import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import sayso as package
from sayso import OutcomeUnknown, Sayso
from sayso.adapters.store.sqlite import SqliteStore
from support.patches import raising
from support.world import SECRET, refused

CODE = """
from sayso import action

def fee(cents): return cents // 10

@action(undo=lambda cents: None)
def refund(cents: int): return cents - fee(cents)
"""


@pytest.fixture
def sayso(scratch_sayso):
    @scratch_sayso.action
    def say(words: str = "hello"):
        return words

    return scratch_sayso


def deployed(scratch, monkeypatch, place, code=CODE, **options):
    (path := scratch / f"{place}.py").write_text(code)
    module = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location(place, path))
    monkeypatch.setitem(sys.modules, place, module), spec.loader.exec_module(module)
    (opened := Sayso.open(**{"service": "refunds"} | options)).load(module)
    return opened


def test_a_named_services_card_survives_a_new_path_and_new_comments(scratch, monkeypatch):
    with deployed(scratch, monkeypatch, "one") as old:
        card = old.approve(old.propose("refund", cents=100).id)
    with deployed(scratch, monkeypatch, "other", service="payroll") as other:
        assert other.run(card.id)[0].status == "approved"
    with deployed(scratch, monkeypatch, "two", f"# Release two.{CODE}") as new:
        assert new.run(card.id)[0].outcome.result == 90


@pytest.mark.parametrize("release", [{"code": CODE.replace("// 10", "// 2")}, {"version": "2"}])
def test_changed_code_refuses_a_card_until_it_is_refreshed_and_approved_again(scratch, monkeypatch, release):
    with deployed(scratch, monkeypatch, "one") as old:
        done, card = (old.approve(old.propose("refund", cents=100).id) for _ in range(2))
        old.run(done.id)
    with deployed(scratch, monkeypatch, "two", **release) as new:
        with refused("tool_changed"):
            new.run(card.id)
        with refused("changed") as caught:
            new.approve(card.id, refresh=True)
        assert "Its code" in caught.value.message
        for each in (new.card(card.id).superseded_by, new.undo(done.id).id):
            assert new.run(new.approve(each).id)[0].status == "done"


def test_the_code_that_counts_is_the_code_that_was_imported(scratch, monkeypatch):
    with deployed(scratch, monkeypatch, "one", later := CODE.replace("// 10", "// 2")) as new:
        card = new.approve(new.propose("refund", cents=100).id)
    deployed(scratch, monkeypatch, "two").close(), (scratch / "two.py").write_text(later)
    with Sayso.open(service="refunds") as old:
        old.load(sys.modules["two"])
        with refused("tool_changed"):
            old.run(card.id)


def test_a_schedule_is_fired_only_by_the_service_that_added_it(scratch, monkeypatch):
    (plan := scratch / "plan.yaml").write_text("cards: [{action: refund, args: {cents: 1}}]")
    with deployed(scratch, monkeypatch, "one") as own, deployed(scratch, monkeypatch, "two", service="b") as other:
        own.add_schedule("daily", "@daily", file=plan)
        with refused("unknown_action"):
            other.run_schedule("daily")
        assert [card.args for card in own.run_schedule("daily")] == [{"cents": 1}]


def test_a_service_is_shown_no_traceback_and_cannot_cancel_an_approval(sayso):
    @sayso.action
    def charge():
        raise ValueError

    service = sayso.as_service(sayso.create_token("shop", "service"))
    card = sayso.approve(service.propose("charge").id)
    with refused("forbidden"):
        service.refresh(card.id)
    with refused("failed"):
        service.run(card.id)
    assert (service.card(card.id).outcome.traceback, bool(sayso.card(card.id).outcome.traceback)) == (None, True)


def test_an_unnamed_programs_card_is_bound_to_its_code_too(scratch, monkeypatch):
    with deployed(scratch, monkeypatch, "one", service=None) as old:
        card = old.approve(old.propose("refund", cents=100).id)
    with deployed(scratch, monkeypatch, "one", f"{CODE}LATER = 1", service=None) as new, refused("tool_changed"):
        new.run(card.id)


def test_a_named_service_with_no_source_needs_a_version():
    exec("def go(): pass", names := {"__name__": "nowhere"})
    with Sayso.open(service="a") as service, refused("bad_setting"):
        service.action(names["go"])


@pytest.mark.parametrize(("kind", "status"), [(ValueError, "failed"), (OutcomeUnknown, "unknown")])
def test_an_exception_is_the_cause_and_its_traceback_is_a_redacted_attachment(sayso, kind, status):
    @sayso.action
    def charge():
        raise kind(f"with {SECRET}")

    with refused(status) as caught:
        sayso.run((card := sayso.approve(sayso.propose("charge").id)).id)
    traceback, finished = sayso.card(card.id).outcome.traceback, [*sayso.events()][-1]
    assert (type(caught.value.__cause__), finished.data["status"]) == (kind, status)
    assert ("in charge" in traceback, SECRET in traceback, "in charge" in str(finished.data)) == (True, False, False)


def test_a_card_that_was_resolved_has_no_result_to_undo_with(sayso):
    @sayso.action(undo=lambda result: None)
    def charge():
        raise OutcomeUnknown

    with refused("unknown"):
        sayso.run((card := sayso.approve(sayso.propose("charge").id)).id)
    assert sayso.resolve(card.id, "done", note="I looked.").status == "done"
    with refused("not_undoable"):
        sayso.undo(card.id)


def test_a_waiter_can_wait_through_expiry(sayso, sayso_clock):
    card = sayso.propose("say")
    sayso_clock.advance(days=3)
    assert sayso.wait(card.id).status == "expired"
    with pytest.raises(TimeoutError):
        sayso.wait(card.id, 0.2, through_expiry=True)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(sayso.wait, card.id, 30, through_expiry=True)
        assert sayso.approve(card.id, refresh=True).id == waiting.result().id


def test_reviewers_act_in_their_own_names_for_as_long_as_their_tokens_last(both, cli):
    with Sayso.open() as sayso:
        sayso.add_rule(all_cards=True, reviewers=2)
        tokens = [cli.json("token", "create", name, "--role", "reviewer") for name in "ab"]
        for token in tokens if both.settings.is_shared else ():
            cli("policy", "trust", token["name"], token["key"])
        first, second = (sayso.as_reviewer(each["token"]) for each in tokens)
        card = sayso.propose("trash", paths=[both.file()])
        assert (first.approve(card.id).status, second.approve(card.id).status) == ("pending", "approved")
        assert [each.actor for each in sayso.events()][-2:] == ["reviewer:a", "reviewer:b"]
        assert second.run(card.id)[0].status == "done"
        cli("token", "revoke", "a")
        with refused("unauthorized"):
            first.undo(card.id)


def test_a_token_gives_only_the_handle_of_its_role(sayso):
    with refused("forbidden"):
        sayso.as_reviewer(sayso.create_token("shop", "service"))
    with refused("forbidden"):
        sayso.as_service(sayso.create_token("bot", "agent"))
    with refused("unauthorized"):
        sayso.as_reviewer("sayso_guess")


def test_a_service_proposes_and_runs_its_own_approved_cards_and_sees_no_secret(sayso):
    service, other = sayso.as_service(sayso.create_token("shop", "service")), sayso.approve(sayso.propose("say").id)
    card = service.refresh(service.propose("say", words=SECRET).id)
    with refused("undecided"):
        service.run(card.id)
    for wanted in (other.id, other.plan):
        with refused("unknown_id"):
            service.run(wanted)
    sayso.add_rule(all_cards=True, not_own=True), sayso.approve(card.id)
    assert SECRET not in str(service.run(service.wait(card.id).id)[0].as_json())
    assert (card.proposed_by, sayso.card(card.id).outcome.result) == ("service:shop", SECRET)


def test_a_key_that_is_used_with_other_arguments_is_refused(sayso):
    card = sayso.propose("say", key="k")
    assert sayso.propose("say", key="k", words="hello", reason="again").id == card.id
    with refused("key_reused"):
        sayso.propose("say", key="k", words="bye")


@pytest.mark.parametrize(("number", "code"), [(errno.ENOSPC, "disk_full"), (errno.EIO, "system_error")])
def test_a_file_that_cannot_be_written_is_a_failure_with_a_code(sayso, number, code):
    async def awaited():
        return [each async for each in sayso.events_async(cursor="mine")]

    sayso.propose("say")
    calls = (lambda: sayso.move_cursor("mine", 0), lambda: [*sayso.events(cursor="mine")], sayso.checkpoint)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", raising(fault := OSError(number, os.strerror(number))))
        for call in (*calls, lambda: asyncio.run(awaited())):
            with refused(code) as caught:
                call()
            assert caught.value.__cause__ is fault


def test_no_handle_lets_an_os_error_out(sayso, world):
    card, agent = sayso.propose("say").id, sayso.agent("bot")
    service = sayso.as_service(sayso.create_token("shop", "service"))
    agent.look("check_command", command="ls")
    calls = [
        (sayso, "queue attention policy metrics schedules workspaces plans work", ()),
        (sayso, "card cards approve wait", (card,)),
        (sayso, "allow disallow", (world.folder,)),
        (sayso, "create_token", ("other", "agent")),
        (agent, "card wait", (card,)),
        (agent, "tools end_turn", ()),
        (service, "card cards refresh run wait", (card,)),
        *((handle, "propose", ("say",)) for handle in (sayso, agent, service)),
        *((handle, "look", ("system_overview",)) for handle in (sayso, agent, service)),
    ]
    with pytest.MonkeyPatch.context() as patch:
        for transaction in ("reading", "writing"):
            patch.setattr(SqliteStore, transaction, raising(OSError(errno.ENOSPC, "No space left on device")))
        for handle, names, arguments in calls:
            for name in names.split():
                with refused("disk_full"):
                    getattr(handle, name)(*arguments)


def test_arguments_can_have_names_that_sayso_or_pydantic_use(sayso, world, cli):
    @sayso.action(title="{schema}", fingerprint=lambda json: json)
    def migrate(schema: str, json: dict[str, int], copy: bool = True):
        return [schema, json, copy]

    card = sayso.edit(sayso.propose("migrate", schema="a", json={"b": 1}).id, copy=False)
    assert sayso.run(sayso.approve(card.id).id)[0].outcome.result == ["a", {"b": 1}, False]
    (module := world.root / "tools.py").write_text("import sayso\n@sayso.action\ndef go(schema: str, json: str): ...")
    world.configure(f'modules = "{module}"')
    given = cli.card("plan", "go", "a", "--json-value", "b")
    assert given["args"] == {"schema": "a", "json": "b"}


@pytest.mark.parametrize("name", ["Sayso", "Proposer", "Reviewer", "Service"])
def test_every_call_that_waits_for_the_store_has_an_async_form(name):
    names = {each for each in dir(getattr(package, name)) if not each.startswith("_") and not each.endswith("_async")}
    lacking = {each for each in names if not hasattr(getattr(package, name), f"{each}_async")}
    assert lacking <= {"action", "read", "load", "agent"}


def test_many_async_actions_run_at_once_on_the_callers_loop_and_can_call_sayso(migrated):
    async def main():
        async with await Sayso.open_async() as sayso:
            together, working = asyncio.Barrier(40), asyncio.create_task(sayso.work_async())

            @sayso.action
            async def meet():
                await together.wait()
                return [threading.current_thread().name, len(await sayso.attention_async())]

            async def one():
                card = await sayso.approve_async((await sayso.propose_async("meet")).id)
                return (await sayso.run_async(card.id))[0].outcome.result

            results = await asyncio.wait_for(asyncio.gather(*(one() for _ in range(40))), 60)
            working.cancel(), await asyncio.gather(working, return_exceptions=True)
            return results, [each.type async for each in sayso.events_async()].count("card.finished")

    assert asyncio.run(main()) == ([[threading.current_thread().name, 0]] * 40, 40)


def test_events_are_logged_with_ids_and_codes_and_no_arguments(sayso, caplog):
    with caplog.at_level(logging.INFO, "sayso"), refused("undecided"):
        sayso.run((card := sayso.propose("say", words="private")).id)
    found = [(each.levelname, each.sayso["type"], each.sayso["stream"]) for each in caplog.records]
    assert found[-2:] == [("INFO", "card.proposed", card.id), ("WARNING", "run.refused", card.id)]
    assert ("code=undecided" in caplog.text, "private" in caplog.text) == (True, False)
