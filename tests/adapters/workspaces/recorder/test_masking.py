"""Secrets are masked on the way to the model, and put back in its tool calls."""

import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from sayso.adapters.workspaces.recorder.masking import Masks
from sayso.adapters.workspaces.recorder.passing import Passing
from sayso.adapters.workspaces.recorder.wire.choice import format_of
from sayso.adapters.workspaces.recorder.wire.terms import MALFORMED
from sayso.adapters.workspaces.steps.placeholders import PLACEHOLDER
from support import shell_model
from support.fuzzing import damaged
from support.repositories import shell
from support.sandbox import confines
from support.shell_model import END, FORMATS, as_stream

TOKEN = "ghp_" + "Zq8vT3mKw9" * 3 + "abcdef"
PATHS = dict(zip(FORMATS, ("/messages", "/responses", "/chat/completions", "/m:streamGenerateContent"), strict=True))
PIECES = (
    *(TOKEN, 'password = "p4$s w\\"ord9Zq"', "postgres://me:Zq8vT3mKw9@db/x", "API_KEY='Zq8vT3mKw9é☃'"),
    "-----BEGIN "
    + "PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\nBKcwggSjAgEAAoIBAQC7\n-----END PRIVATE KEY-----",
    *(" ", "\n", "\r\n", '"', "\\", "\\n", "é", "😀", "\u2028", "\0", "plain words", "sayso-masked-", "$HOME"),
)


def passed_on(wire, chunks, masks, record=lambda reply, calls, **how: None):
    return b"".join(Passing(format_of(PATHS[wire]), record, masks.restore).through(iter(chunks), b""))


def cut(data, chance):
    places = sorted(chance.sample(range(len(data)), min(len(data), chance.choice([1, 5, 200]))))
    return [data[start:end] for start, end in zip([0, *places], [*places, len(data)], strict=True)]


@pytest.mark.parametrize("wire", FORMATS)
def test_masking_and_restoring_loses_no_byte_wherever_the_stream_is_split(wire):
    for seed in range(150):
        chance, masks, calls = random.Random(seed), Masks(b"key", {}), []
        text = "".join([*chance.choices(PIECES, k=chance.randrange(12)), f" {TOKEN} "])
        masked = masks.mask_text(text)
        assert TOKEN not in masked
        stream = as_stream(getattr(shell_model, wire)(1, "Next.", "shell", {"command": masked}))
        received = passed_on(wire, cut(stream, chance), masks)
        passed_on(wire, [received], Masks(b"", {}), lambda reply, new, calls=calls, **how: calls.extend(new))
        assert [each.arguments() for each in calls] == [{"command": text}], seed


@pytest.mark.parametrize("wire", FORMATS)
def test_words_go_on_at_once_and_a_call_only_once_it_is_on_record(wire):
    order = []
    passing = Passing(format_of(PATHS[wire]), lambda *_, **how: order.append("recorded"), lambda value: value)

    def chunks():
        for event in getattr(shell_model, wire)(1, "Next.", "shell", {"command": "ls"}):
            yield as_stream([event])
        order.append("ended")

    for chunk in passing.through(chunks(), b""):
        order += [word for word in ("Next.", "shell") if word.encode() in chunk]
    assert [*dict.fromkeys(order)] == ["Next.", "ended", "recorded", "shell"]


@pytest.mark.parametrize("wire", FORMATS)
def test_a_damaged_reply_is_passed_on_whole_and_never_with_a_call_before_a_checkpoint(wire):
    for stream in damaged(as_stream(getattr(shell_model, wire)(1, "Next.", "shell", {"command": "ls"}))):
        checkpoints, received = [], b""

        def record(reply, calls, *, is_unparsed, checkpoints=checkpoints, **how):
            checkpoints += [True] * bool(calls or is_unparsed)

        for chunk in Passing(format_of(PATHS[wire]), record, lambda value: value).through(iter([stream]), b""):
            received += chunk
            assert checkpoints or not any(map(asks_for_a_tool, received.split(b"\n"))), stream
        assert received == stream


def asks_for_a_tool(line):
    ways = (
        lambda event: event["content_block"]["type"] == "tool_use",
        lambda event: event["type"] == "response.output_item.done" and event["item"]["type"] == "function_call",
        lambda event: event["choices"][0]["delta"]["tool_calls"],
        lambda event: event["candidates"][0]["content"]["parts"][0]["functionCall"],
    )
    for way in ways:
        with suppress(*MALFORMED):
            if line.startswith(b"data: ") and way(json.loads(line[6:])):
                return True
    return False


def test_signed_blocks_stay_as_they_are_and_a_placeholder_is_the_workspaces_own():
    signed = {"type": "thinking", "thinking": TOKEN, "signature": "abc"}
    request = {"messages": [{"content": [signed, {"type": "text", "text": TOKEN}]}]}
    one, again, other = (Masks(key, {}).mask(request)["messages"][0]["content"] for key in (b"1", b"1", b"2"))
    assert (one[0], one == again, one[1] == other[1]) == (signed, True, False)
    assert Masks(b"2", {}).restore(one[1]["text"]) == one[1]["text"]


@pytest.mark.parametrize(
    ("text", "sent"),
    [
        ('password = "ab\\"cdZq8vT3"', 'password = "#\\"#"'),
        ("DB_PASSWORD='p9;Qz7w2Lx8'", "DB_PASSWORD='#;#'"),
        ("POSTGRES_PASSWORD: postgres\nimage: postgresql postgres", "POSTGRES_PASSWORD: #\nimage: postgresql postgres"),
    ],
)
def test_all_of_a_secret_is_masked_but_its_quoting_and_ordinary_words_are_not(text, sent):
    assert PLACEHOLDER.sub("#", Masks(b"key", {}).mask_text(text)) == sent


def test_a_models_key_is_never_put_back():
    masks = Masks(b"key", {}, ["the-key-of-the-model"])
    assert PLACEHOLDER.fullmatch(masks.restore(masks.mask_text("the-key-of-the-model")))


@confines
@pytest.mark.parametrize("wire", FORMATS)
@pytest.mark.sampled
def test_the_model_sees_no_secret_and_its_edits_work_even_after_a_resume(world, agent, cli, wire):
    shell(f"echo 'token = \"{TOKEN}\"' > settings.py; printf 'COLOUR=Verdigris77\\n' > .env", world.folder)
    cli("expose", ".env")
    workspace = agent("cat settings.py .env; touch c", END, wire=wire)["workspace"]
    sent = "".join(agent.model.bodies)
    assert (TOKEN in sent, "Verdigris77" in sent) == (False, False)
    token, colour = dict.fromkeys(PLACEHOLDER.findall(sent))
    [card] = agent(f"echo {token} {colour} > c", wire=wire, options=["--workspace", workspace])["cards"]
    assert TOKEN not in "".join(agent.model.bodies) + cli("workspace", "log", "--json").out
    world.apply(world.operator.card(card["id"]))
    assert Path("c").read_text() == f"{TOKEN} Verdigris77\n"


@confines
@pytest.mark.parametrize("then", ["", "; git add c; git commit -qm C; rm c; touch d"])
def test_a_placeholder_that_stands_for_nothing_reaches_no_file_and_no_commit(agent, then):
    answer = agent(f"echo sayso-masked-0123456789abcde > c{then}")
    assert (answer["cards"], answer["error"]["code"]) == ([], "conflict")
