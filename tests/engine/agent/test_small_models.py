"""What keeps a small model, with little context, on its way."""

from sayso.adapters.reports.outline import closing, turn_json
from sayso.engine.agent.loop import Agent, Bounds
from sayso.engine.ports.model import RawCall, Reply
from sayso.engine.ports.watcher import Watcher
from support.models import Listening, last_sent
from support.stub import Says, calls

LOOK, DONE = calls("list_folder", path="."), Says("Done.")


def offered(converse):
    return [[tool.name for tool in prompt.tools] for prompt in converse.prompts[1:]]


def test_a_guessed_folder_is_corrected_and_giving_up_is_questioned_and_reported(world, converse):
    turn = converse(calls("audit_folder", path="/nowhere/Downloads"), Says("I cannot."), Says("I really cannot."))
    assert f"Call the tool again, with a path in: {world.folder}" in last_sent(converse)
    assert ("sayso allow" in last_sent(converse), turn.steps[1].problem) == (False, "no_read")
    assert "Nothing was read" in [line.text for line in closing(turn)]
    assert "Nothing was read" not in [line.text for line in closing(converse(LOOK, DONE))]


def test_it_is_offered_the_tools_of_its_topic_and_any_that_it_names(converse):
    converse(LOOK, Says("I need port_owner."), DONE, request="Audit the folder /a/port/kill.", context=8_192)
    few = ["list_folder", "audit_folder"]
    assert offered(converse) == [["audit_folder"], few, ["port_owner", *few]]
    converse(LOOK, DONE, request="Audit it.", plan="1. Call list_folder", context=8_192)
    assert offered(converse)[0] == few
    for request, context in (("Räum auf.", 8_192), ("Audit the folder.", 32_000)):
        converse(LOOK, DONE, request=request, context=context)
        assert len(offered(converse)[0]) > 25


def test_a_call_that_is_only_named_gets_one_nudge(world, converse):
    named = Says("Next I will call trash(a.txt).")
    world.file()
    assert converse(LOOK, named, calls("trash", paths=["a.txt"]), DONE).card_ids
    assert [step.problem for step in converse(LOOK, named, named).steps] == [None, "named_call", None]
    assert len(converse(LOOK, Says("I used list_folder. You could move or trash it.")).steps) == 2


def test_the_next_turn_hears_of_figures_and_of_an_undo(world, converse):
    world.file()
    turn = converse(LOOK, calls("trash", paths=["a.txt"]), DONE)
    done = world.apply(*turn.cards)
    assert "After: {" in converse(DONE, after=turn).plan.news[0]
    undo = world.apply(world.review.undo(done.id))
    assert converse(DONE, after=turn).plan.news[0].endswith(f"has since been undone, by card {undo.id}.")


def test_a_turn_that_no_longer_fits_leaves_a_digest(world, converse):
    world.file("invoice.pdf.exe")
    for number in range(200):
        world.file(f"many/{'long name ' * 5}{number}")
    first = converse(calls("audit_folder", path="."), DONE, request="Audit it.", context=8_192)
    pages = [calls("list_folder", path="many", offset=number) for number in range(4)]
    for _ in range(2):
        converse(*pages, DONE, request="List the folder.", after=first, context=8_192)
    digest = converse.prompts[-1].messages[2].text
    assert (digest.startswith("(This turn, in short.)"), "invoice.pdf.exe" in digest) == (True, True)


def test_tokens_are_summed_and_reasoning_goes_back_with_its_calls(world):
    look = Reply("", [RawCall("list_folder", {"path": "."})], native="thought", input_tokens=100, output_tokens=10)
    model = Listening([look, Reply("Done.", input_tokens=200, output_tokens=5)], "")
    model.prompts = []
    turn = Agent(world.agent(), model, (), Bounds(), Watcher()).take_turn("Look.")
    assert turn_json(turn)["tokens"] == {"input": 300, "output": 15}
    assert [each.native for each in model.prompts[-1].messages if each.calls and each.role == "assistant"] == [
        "thought"
    ]


def test_two_empty_replies_after_a_read_lead_to_a_summary_without_tools(converse):
    turn = converse(LOOK, Says(""), Says(""), DONE)
    assert (turn.steps[-1].said.forced, converse.prompts[-1].tools) == (True, ())
