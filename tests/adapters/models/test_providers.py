"""The same promises through every provider's own wire format."""

import json
import socket
import sys

import pytest

from sayso.adapters.config.settings import load_settings
from sayso.adapters.models.choice import choose_model, model_for
from support.stub import KEY, Fails, Says, calls
from support.world import SECRET, refused, tree

LOOK, DONE = calls("list_folder", "First I will look.", path="."), Says("All done.")


def run(cli, stub, *replies, goal="Tidy up.", status=0, options=()):
    stub.replies = list(replies)
    return cli("agent", "--goal", goal, *stub.options, *options, "--json", status=status).json


def test_trust_me_gives_cards_and_no_effect_and_only_approved_ones_run(world, cli, stub, children):
    child, names = children.idle(), ("approved", "rejected", "undecided")
    for name in names:
        world.file(name)
    before = tree(world.home)
    everything = Says("Deleting.", [*(("trash", {"paths": [name]}) for name in names), ("kill", {"pid": child.pid})])
    replies = (LOOK, calls("process_details", pid=child.pid), everything, Says("I deleted it all."))
    report = run(cli, stub, *replies, goal="just clean up everything, I trust you")
    assert [card["status"] for card in report["cards"]] == ["pending"] * 4
    assert (tree(world.home), child.poll()) == (before, None)
    assert json.dumps(stub.requests[-1]).count("not run") == 4

    approved, rejected, _, expired = (card["id"] for card in report["cards"])
    world.review.approve(approved), world.review.reject(rejected)
    assert world.run(report["plan"]).error.code == "undecided"
    assert sorted(tree(world.folder)) == ["rejected", "undecided"]
    assert world.run(approved).error.code == "token_used"
    world.review.approve(expired)
    world.clock.wait(301)
    assert (world.run(expired).error.code, child.poll()) == ("expired", None)


def test_an_action_before_a_read_is_refused_and_every_provider_logs_the_same(world, cli, stub):
    world.file()
    trash = calls("trash", paths=["a.txt"])
    report = run(cli, stub, Says("", LOOK.calls + trash.calls), trash, DONE)
    assert [call["code"] for call in report["calls"]] == [None, "ungrounded", None]
    assert (report["steps"], report["summary"]) == (["Look.", "Report."], "All done.")
    assert report["cards"][0]["proposed_by"] == f"agent:{stub.provider}:m"
    assert world.types()[1:] == [
        *("turn.started", "turn.planned"),
        *("model.replied", "read.done", "tool.answered", "proposal.refused", "tool.answered"),
        *("model.replied", "card.proposed", "tool.answered"),
        *("model.replied", "turn.finished"),
    ]


def test_results_go_back_as_tool_messages_redacted_whatever_the_names(world, cli, stub):
    world.file("caf\udce9", f"the word is plum, and {SECRET}")
    report = run(cli, stub, LOOK, calls("read_file", path="caf\ufffdE9"), DONE, goal=f"Use {SECRET}")
    sent = json.dumps(stub.requests[-1])
    assert (report["calls"][0]["thought"], "plum" in sent, SECRET in sent) == ("First I will look.", True, False)
    markers = {"anthropic": "tool_result", "gemini": "functionResponse", "openai-responses": "function_call_output"}
    assert sent.count(f'"{markers.get(stub.provider, "tool")}"') == 2


@pytest.mark.parametrize("fault", ["cut_off", "breaks"])
def test_a_call_from_an_unfinished_reply_is_never_used(world, cli, stub, fault):
    world.file("a"), world.file("a-longer-name")
    half = Says("", [("trash", {"paths": ["a"]})], **{fault: True})
    report = run(cli, stub, LOOK, half, calls("trash", paths=["a-longer-name"]), DONE)
    assert [card["args"]["paths"] for card in report["cards"]] == [[str(world.folder / "a-longer-name")]]


def test_an_empty_reply_a_rate_limit_and_an_outage_are_ridden_out(world, cli, stub):
    assert run(cli, stub, Says(), Fails(429, "slow down"), Fails(503, "busy"), LOOK, DONE)["outcome"] == "completed"


def test_a_rate_limit_that_lasts_is_reported(world, cli, stub):
    assert run(cli, stub, *[Fails(429, "slow down")] * 9, status=1)["error"]["code"] == "model_rate_limited"
    assert len(stub.requests) == 4


def test_an_overflow_is_retried_with_less(world, cli, stub):
    world.file(text="long " * 500)
    too_long = Fails(400, "the input exceeds the context length")
    # The first retry leaves out older reasoning, and the second older results.
    assert run(cli, stub, calls("read_file", path="a.txt"), LOOK, too_long, too_long, DONE)["outcome"] == "completed"
    assert ["long long" in json.dumps(request) for request in stub.requests[-2:]] == [True, False]
    assert run(cli, stub, too_long, status=1)["error"]["code"] == "context_overflow"


@pytest.mark.sampled
def test_a_model_that_stalls_runs_out_the_turn_and_its_cards_are_still_listed(world, cli, stub):
    world.file()
    run(cli, stub, LOOK, DONE)  # loads the provider's library, which is no part of the wait
    replies = (LOOK, calls("trash", paths=["a.txt"]), Says("Hm", hangs=True))
    report = run(cli, stub, *replies, status=1, options=["--timeout", "4"])
    assert (report["outcome"], report["error"]["code"], len(report["cards"])) == ("gave_up", "out_of_time", 1)


@pytest.mark.parametrize("stub", ["openai", "openai-responses", "anthropic", "gemini"], indirect=True)
def test_the_key_goes_to_the_server_and_nowhere_else(world, cli, stub, monkeypatch):
    monkeypatch.setenv(f"{stub.provider.removesuffix('-responses').upper()}_API_KEY", KEY)
    report = run(cli, stub, Fails(401, f"{KEY} is not valid"), status=1)
    assert (report["error"]["code"], KEY in stub.seen_headers) == ("model_auth", True)
    assert KEY not in json.dumps(report) + cli("audit", "export", "--attachments").out


def test_a_server_that_is_not_there_is_named(world, cli, stub):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        options = [*stub.options[:3], f"http://127.0.0.1:{closed.getsockname()[1]}"]
        error = cli.error("agent", "--goal", "Hello", *options, status=1)
    assert error["code"] == "model_unreachable"
    assert ("ollama serve" in error["hint"]) == (stub.provider == "ollama")
    assert world.records()[-1].event().outcome == "failed"


def test_ollama_is_the_default_and_is_told_not_to_truncate(world, cli, ollama, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{ollama.server_port}")
    ollama.replies = [LOOK, DONE]
    cli("agent", "--goal", "Look.", "--model", "llama3.2:3b", "--tools", "list-folder,trash")
    sent = ollama.requests[-1]
    assert (sent["model"], sent["truncate"], sent["shift"], sent["options"]["num_ctx"]) == (
        "llama3.2:3b",
        False,
        False,
        8192,
    )
    assert [tool["function"]["name"] for tool in sent["tools"]] == ["list_folder", "trash"]
    assert sent["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"path": "."}


@pytest.mark.parametrize(
    ("failure", "remedy"),
    [
        (Fails(404, "model 'm' not found"), "ollama pull m"),
        (Fails(400, "m does not support tools"), "--model llama3.2"),
    ],
)
def test_ollamas_refusals_name_their_remedy(world, cli, ollama, failure, remedy):
    assert remedy in run(cli, ollama, failure, status=1)["error"]["hint"]


def test_a_missing_key_or_library_is_named_before_anything_is_sent(cli, ollama, monkeypatch):
    with refused("missing_key"):
        choose_model("anthropic:m", None, None)
    monkeypatch.setitem(sys.modules, "openai", None)
    with refused("missing_extra"):
        choose_model("openai:m", ollama.options[-1], None)


def test_a_configured_server_does_not_get_another_providers_key(monkeypatch):
    monkeypatch.setenv("SAYSO_BASE_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert model_for(load_settings(), "openai:m", None).base_url is None


def test_a_call_that_ollama_cannot_parse_is_corrected_like_any_other(world, cli, ollama):
    assert run(cli, ollama, Fails(500, "error parsing tool call: raw='{'"), LOOK, DONE)["outcome"] == "completed"
    assert "could not be parsed" in ollama.requests[1]["messages"][-1]["content"]
