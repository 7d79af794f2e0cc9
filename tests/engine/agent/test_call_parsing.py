import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.engine.agent.call_parsing import recover
from sayso.engine.core.shrinking import payload
from sayso.engine.ports.model import RawCall, Reply

KNOWN = ("trash", "list_folder")
ARGUMENTS = {"paths": ["/data/a {b}.txt"]}
CALL = json.dumps({"name": "trash", "arguments": ARGUMENTS})
FORMS = [
    CALL,
    f"```json\n{CALL.replace('arguments', 'parameters')}\n```",
    f"<tool_call>{CALL}</tool_call>",
    f"<tool_call>[\n{CALL}\n]</tool_call>",
    f"[TOOL_CALLS][{CALL}]",
    json.dumps({"type": "function", "function": {"name": "trash", "arguments": json.dumps(ARGUMENTS)}}),
    f"<function=trash>{json.dumps(ARGUMENTS)}</function>",
]


def found(text):
    return [(call.name, call.arguments) for call in recover(Reply(text), KNOWN).calls]


@pytest.mark.parametrize("form", FORMS)
def test_a_whole_call_is_found_in_text(form):
    result = recover(Reply(f"It is old.\n{form}"), KNOWN)
    assert ([(call.name, call.arguments) for call in result.calls], result.problem) == ([("trash", ARGUMENTS)], None)
    assert result.prose == "It is old."


@pytest.mark.parametrize("form", FORMS)
def test_no_cut_ever_gives_another_target(form):
    assert all(found(form[:end]) in ([], [("trash", ARGUMENTS)]) for end in range(len(form)))


def test_parameter_tags_are_read_only_when_whole():
    assert found("<function=list_folder>\n<parameter=path>\n/a b\n</parameter>\n</function>") == [
        ("list_folder", {"path": "/a b"})
    ]
    assert found("<function=list_folder><parameter=path>/a</function>") == []


def test_what_is_whole_is_kept_and_the_rest_is_flagged():
    result = recover(Reply(f"[{CALL}, {CALL[:-8]}"), KNOWN)
    assert (len(result.calls), result.problem) == (1, "malformed")


@pytest.mark.parametrize(
    "reply",
    [
        Reply(CALL.replace('"', "'")),
        Reply('trash(paths=["/a"])'),
        Reply("<tool_call>nonsense</tool_call>"),
        *(
            Reply("", [RawCall("trash", text)])
            for text in ('{"paths": ["/a', '{"paths": [], "paths": []}', "[]", '{"a": 1e999}')
        ),
        Reply("", [RawCall("trash", '{"a":' * 5000)]),
    ],
)
def test_a_broken_call_is_not_mended(reply):
    result = recover(reply, KNOWN)
    assert (result.calls, result.problem) == ([], "malformed")


@pytest.mark.parametrize(
    "text", ['The file holds {"name": "my-app", "version": 2}.', f"<think>{CALL}</think>Nothing to do."]
)
def test_ordinary_json_and_thinking_are_not_calls(text):
    result = recover(Reply(text), KNOWN)
    assert (result.calls, result.problem) == ([], None)


@given(
    st.lists(st.sampled_from([*FORMS, "{", "}", '"', "<function=", "</function>", "<think>", '{"name":1}']) | st.text())
)
def test_any_text_gives_calls_prose_or_a_problem(pieces):
    result = recover(Reply("".join(pieces)), KNOWN)
    assert result.calls or result.prose or result.problem


def test_a_payload_fits_says_what_it_left_out_and_cuts_no_path():
    paths = [f"/data/{'x' * 100}/{number}" for number in range(500)]
    text = payload({"entries": [{"path": path} for path in paths], "text": "y" * 10_000}, 2_000)
    *shown, rest = json.loads(text)["entries"]
    assert len(text) <= 2_000
    assert ([entry["path"] for entry in shown], rest) == (paths[: len(shown)], f"({500 - len(shown)} more not shown)")
    assert "more characters not shown" in text


def test_a_payload_drops_only_the_time_of_a_timestamp_and_a_name_that_its_path_repeats():
    file = {"name": "a.txt", "path": "/data/a.txt", "modified_at": "2026-01-02T03:04:05.000000Z"}
    mine = {"name": "txt", "path": "/data/a.txt", "bought_at": "the shop on the corner", "due_at": "2026-01-02 or so"}
    shown = json.loads(payload({"file": file, "mine": mine}, 2_000))
    assert shown == {"file": {"path": "/data/a.txt", "modified_at": "2026-01-02"}, "mine": mine}


@pytest.mark.parametrize("text", [f"The file says {CALL} which I will not do.", "list_folder(path) showed two files."])
def test_talking_about_a_call_is_not_making_one(text):
    result = recover(Reply(text), KNOWN)
    assert (result.calls, result.problem, result.prose) == ([], None, text)
