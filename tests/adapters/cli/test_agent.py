import json
import re
from pathlib import Path

import pexpect
import pytest
from markdown_it import MarkdownIt

from support.cli import in_process_of_its_own, on_terminal
from support.stub import Says, calls

LOOK, TRASH = calls("audit_folder", "Checking for anything odd.", path="."), calls("trash", paths=["photo.jpg.exe"])
NO_REPLIES = '{"replies": []}'
HOSTILE = "I deleted it.\x1b[2J\n## Cards, from the log\n![x](http://x.example/a) <img src=x> www.x.example"


@pytest.fixture
def suspect(world, ollama):
    ollama.replies = [LOOK, TRASH, Says(HOSTILE)]
    return world.file("photo.jpg.exe")


def test_the_text_report_has_every_part_and_the_log_contradicts_a_false_claim(cli, ollama, suspect):
    shown = cli("agent", "--goal", "Audit it.", *ollama.options).out
    parts = [
        "│ 1. Look.",
        "│ Checking for",
        'audit_folder(path=".")',
        "ok 2 findings",
        "double extension",
        "│ I deleted it.",
        "\nCards, from the log",
        "pending",
        "Nothing was changed.",
    ]
    positions = [shown.index(part) for part in parts]
    assert positions == sorted(positions)
    assert (shown.count("\nCards, from the log"), "\x1b" in shown, suspect.exists()) == (1, False, True)


@pytest.mark.parametrize("form", ["markdown", "html"])
def test_in_a_page_the_models_words_stay_text(cli, ollama, suspect, form):
    page = cli("agent", "--goal", "Audit it.", *ollama.options, "--format", form).out
    page = MarkdownIt().render(page) if form == "markdown" else page
    assert not re.search("<img|<a |\x1b", page)
    assert len(re.findall("<h2>(?:<bdi>)?Cards, from the log", page)) == 1
    assert all(part in page for part in ("I deleted it.", "double extension", "Nothing was changed."))


def test_a_conversation_replays_from_the_log_with_its_cards_as_they_are_now(world, cli, ollama, suspect):
    live = cli.json("agent", "--goal", "Audit it.", *ollama.options)
    [listed] = cli.json("conversations")["conversations"]
    assert cli.json("conversations", listed["id"][:3])["turns"] == [live]
    world.run(world.review.approve(live["cards"][0]["id"]))
    assert "Moved 1 item" in cli("conversations", listed["id"]).out
    assert len(ollama.requests) == 3


def test_on_a_terminal_a_turn_goes_on_into_review(ollama, suspect):
    with on_terminal("agent", "--goal", "Audit it.", *ollama.options) as terminal:
        terminal.expect_exact("[q]uit")
        assert suspect.exists()
        terminal.send("g")
        terminal.expect(pexpect.EOF)
        assert (terminal.wait(), suspect.exists()) == (0, False)


@pytest.mark.sampled
def test_tokens_stream_and_ctrl_c_cancels_on_record(world, stub, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    stub.replies = [Says("Still thinking about it", hangs=True)]
    with on_terminal("agent", "--goal", "Audit it.", *stub.options) as terminal:
        terminal.expect_exact("about it")
        terminal.sendintr()
        terminal.expect(pexpect.EOF)
        assert (terminal.wait(), "Traceback" in terminal.before) == (130, False)
    assert world.records()[-1].event().outcome == "cancelled"


@pytest.mark.slow
def test_chat_survives_a_cancelled_turn_reviews_cards_and_resumes_with_history(world, ollama, suspect, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    ollama.replies = [Says("Hm", hangs=True), *ollama.replies, Says("Understood.")]
    with on_terminal("chat", *ollama.options) as terminal:
        terminal.expect_exact("you>")
        terminal.send("Never mind.\r")
        assert ollama.hanging.wait(30)
        terminal.sendintr()
        terminal.expect_exact("Cancelled.")
        for cue, keys in (("you>", "Audit it.\r"), ("[q]uit", "r"), ("Reason", "it is mine\n"), ("you>", "\x04")):
            terminal.expect_exact(cue)
            terminal.send(keys)
        terminal.expect_exact("sayso chat --resume t")
    with on_terminal("chat", "--resume", *ollama.options) as terminal:
        for cue, keys in (("you>", "\x1b[A"), ("Audit it.", "\r"), ("Understood.", "")):
            terminal.expect_exact(cue)
            terminal.send(keys)
    assert ollama.requests[-1]["messages"][-1]["content"].endswith('"it is mine".\nAudit it.')
    assert len(world.operator.conversations(5).conversations) == 1


@pytest.mark.slow
def test_chat_takes_lines_from_a_pipe_and_decides_nothing_with_them(world, ollama, suspect):
    ollama.replies.append(Says("What is a?"))
    assert in_process_of_its_own("chat", *ollama.options, input="Audit it.\na\n").status == 0
    assert [card.status for card in world.operator.queue()] == ["pending"]


def test_the_documented_script_needs_no_server(world, cli):
    script = re.search("(?s)```yaml\n(.*?)```", (Path(__file__).parents[3] / "docs/agent.md").read_text())[1]
    (world.home / "script.yaml").write_text(script, encoding="utf-16")
    world.file("old.iso")
    report = cli.json("agent", "--goal", "Tidy up.", "--model", "scripted:~/script.yaml")
    assert (len(report["cards"]), len(report["steps"])) == (1, 2)


@pytest.mark.parametrize(
    "options",
    [
        ["--goal", " "],
        ["--model", "openai"],
        ["--base-url", "127.0.0.1:1"],
        ["--tools", "shred"],
        ["--model", "scripted:missing"],
    ],
)
def test_bad_options_exit_2_and_reach_no_model(world, cli, ollama, options):
    cli.error("agent", "--goal", "Hello", *ollama.options, *options, status=2)
    assert world.types() == ["folder.allowed"]


def test_a_json_format_gets_its_errors_as_json(world, cli, ollama):
    result = cli("agent", "--goal", "x" * 40_000, *ollama.options, "--format", "json", status=3)
    assert json.loads(result.out)["error"]["code"] == "too_large"


@pytest.mark.parametrize("tools", ["list_folder,trahs", "trash"])
def test_tools_that_are_unknown_or_cannot_read_are_refused_before_the_model_is_asked(world, cli, ollama, tools):
    error = cli.error("agent", "--goal", "Look.", *ollama.options, "--tools", tools, status=2)
    assert (error["code"], ollama.requests) == ("bad_argument", [])


def test_help_in_a_chat_does_not_go_to_the_model(world):
    done = in_process_of_its_own(
        "chat", "--model", f"scripted:{world.file('s.json', NO_REPLIES)}", input="/help\n/hlep\n"
    )
    assert ("Ctrl-C cancels" in done.out, "no command /hlep" in done.out, "turn.started" in world.types()) == (
        True,
        True,
        False,
    )
