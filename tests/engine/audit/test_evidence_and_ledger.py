import csv
import io
import json

from sayso.engine.core.arguments import Request
from support.world import SECRET


def test_a_cards_reads_are_shown_and_kept_for_as_long_as_it_is(world, cli, monkeypatch):
    monkeypatch.setattr("sayso.engine.audit.old_reads.READS_KEPT_WHOLE", 10)
    ticket = world.file("ticket", f"Please remove it. {SECRET}\n" + "Thanks.\n" * 300)
    agent, other = world.operator.session("agent:a"), world.file("other", "Not this.\n" * 300)
    agent.read("read_file", {"path": str(ticket)})
    [card] = agent.propose([Request("trash", {"paths": [str(ticket)]})])
    for _ in range(110):
        agent.read("read_file", {"path": str(other)})
    assert "attachments.erased" in world.types()
    card = world.review.refresh(card.id)
    world.operator.erase()
    [read] = cli.card("show", card.id)["evidence"]
    assert ("Please remove it." in json.dumps(read["result"]), SECRET in json.dumps(read)) == (True, False)
    assert "Please remove it." in cli("show", card.id).out
    world.review.reject(card.id), world.operator.erase()
    assert (cli.card("show", card.id)["evidence"][0]["result"], world.audit()) == (None, [])


def test_the_ledger_has_the_rule_each_approver_the_result_and_every_name(team, cli):
    one, ann, bob = team.with_a_shop().replica("one"), team.host("ann"), team.host("bob")
    one.trust(ann, bob), one.operator.allow(str(folder := team.root / "home/work"))
    card = one.propose("refund", order="=A1", cents=5)
    one.operator.add_rule("refund", None, False, 2, False)
    ann.review.approve(card.id), bob.review.approve(card.id), one.run(card.id)
    one.operator.drop_rule("refund", None, False), (folder / "to").mkdir()
    for number in range(600):
        (folder / f"f{number}").touch()
    one.propose("move", paths=[f"{folder}/f{number}" for number in range(600)], to=f"{folder}/to")
    refund, move = csv.DictReader(io.StringIO(cli("audit", "export", "--format", "ledger").out))
    assert (refund["rule"], refund["status"], refund["title"]) == ("2 reviewers", "done", "Refund =A1")
    assert ("(ann)" in refund["approved_by"], "(bob)" in refund["approved_by"]) == (True, True)
    assert ("re_=A1" in refund["result"], "hunter2" in refund["result"]) == (True, False)
    assert {f"f{n} → to/f{n}" for n in range(600)} == {*move["changes"].split("; ")}
    [finished] = [each for each in one.operator.events(0, 1_000) if each.type == "card.finished"]
    assert finished.fields()["action"] == "refund"
