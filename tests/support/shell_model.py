"""A stand-in model that has any agent run some shell commands, in any of the four formats."""

import json
import shutil
from contextlib import contextmanager
from pathlib import Path

from support.workspaces import ORDINARY_SAYSO, web_server

FORMATS = ("anthropic", "responses", "chat", "gemini")
KEY = "key-" + "that-stays-outside"
END = object()  # The model answers in words here, and the commands after this are for the next prompt.
_SHELLS = ("shell", "Bash", "bash", "run_shell_command")
_PROFILE = """
[[models]]
address = "https://example.org"
address_variable = "MODEL"
keys = { MODEL_KEY = "x-key" }
variables = { MODEL = "$address" }
"""


def _pieces(text):
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def anthropic(number, words, tool, arguments, tokens=1_000):
    message = {"id": f"m{number}", "type": "message", "role": "assistant", "content": [], "model": "claude-sonnet-4-5"}
    yield {"type": "message_start", "message": message | {"usage": {"input_tokens": tokens, "output_tokens": 1}}}
    blocks = [({"type": "text", "text": ""}, "text_delta", "text", words)]
    if tool:
        call = {"type": "tool_use", "id": f"call{number}", "name": tool, "input": {}}
        blocks.append((call, "input_json_delta", "partial_json", json.dumps(arguments)))
    for index, (block, kind, name, text) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from (
            {"type": "content_block_delta", "index": index, "delta": {"type": kind, name: each}}
            for each in _pieces(text)
        )
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": "tool_use" if tool else "end_turn"},
        "usage": {"output_tokens": 100},
    }
    yield {"type": "message_stop"}


def responses(number, words, tool, arguments, tokens=1_000):
    usage = {"input_tokens": tokens, "output_tokens": 100, "total_tokens": tokens + 100}
    response = {"id": f"r{number}", "model": "gpt-5"}
    yield {"type": "response.created", "response": response}
    items = [
        {
            "type": "message",
            "role": "assistant",
            "id": f"m{number}",
            "content": [{"type": "output_text", "text": words}],
        }
    ]
    yield {"type": "response.output_item.done", "output_index": 0, "item": items[0]}
    if tool:
        kind, name, stream = "function_call", "arguments", "function_call_arguments"
        text = json.dumps(arguments)
        if tool == "exec":
            kind, name, stream = "custom_tool_call", "input", "custom_tool_call_input"
            text = f"text(await tools.exec_command({json.dumps({'cmd': arguments['command']})}))"
        call = {"type": kind, "id": f"i{number}", "call_id": f"call{number}", "name": tool, name: ""}
        yield {"type": "response.output_item.added", "output_index": 1, "item": call}
        yield from ({"type": f"response.{stream}.delta", "output_index": 1, "delta": each} for each in _pieces(text))
        items.append(call | {name: text})
        yield {"type": "response.output_item.done", "output_index": 1, "item": items[1]}
    yield {"type": "response.completed", "response": response | {"output": items, "usage": usage}}


def chat(number, words, tool, arguments, tokens=1_000):
    deltas = [{"role": "assistant", "content": words}]
    if tool:
        deltas.append(
            {"tool_calls": [{"index": 0, "id": f"call{number}", "function": {"name": tool, "arguments": ""}}]}
        )
        deltas += (
            {"tool_calls": [{"index": 0, "function": {"arguments": each}}]} for each in _pieces(json.dumps(arguments))
        )
    yield from ({"model": "gpt-5", "choices": [{"index": 0, "delta": each}]} for each in deltas)
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool else "stop"}]}
    yield {"choices": [], "usage": {"prompt_tokens": tokens, "completion_tokens": 100}}


def gemini(number, words, tool, arguments, tokens=1_000):
    parts = [{"text": words}, *([{"functionCall": {"name": tool, "args": arguments}}] if tool else [])]
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 100}
    for part in parts:
        ending = {"finishReason": "STOP"} if part is parts[-1] else {}
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}, **ending}], "usageMetadata": usage}


def as_stream(events):
    named = ((f"event: {each['type']}\n" if "type" in each else "", json.dumps(each)) for each in events)
    return "".join(f"{name}data: {data}\n\n" for name, data in named).encode()


@contextmanager
def shell_model(commands, tokens=1_000):
    """In place of a command there can be a tool's name and arguments, a status, the bytes of a whole reply, or a
    function of the request's text that gives one of those.
    """
    pending, bodies = [*commands], []

    def respond(request):
        text, path = request.body.decode(), request.path.partition("?")[0]
        wires = {"/messages": anthropic, "/responses": responses, "/completions": chat, "GenerateContent": gemini}
        if not (wire := next((each for end, each in wires.items() if path.endswith(end)), None)):
            account = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "a"}
            return request.answer(
                json.dumps(account).encode(), 200 if "loadCodeAssist" in path else 404, Content_Type="application/json"
            )
        bodies.append(text)
        body = (outer := json.loads(text)).get("request", outer)
        offered = json.dumps([body.get("tools"), body.get("input", [])[:3]])
        tool = next((each for each in (*_SHELLS, "exec") if f'"name": "{each}"' in offered), None)
        command = pending.pop(0) if tool and pending and "json_schema" not in str(body.get("text")) else END
        command = command(text) if callable(command) else command
        arguments = {"command": command, **({"description": "A step"} if tool == "bash" else {})}
        if isinstance(command, int):
            return request.answer(b"{}", command)
        if not isinstance(command, bytes):
            call = command if isinstance(command, tuple) else (tool, arguments)
            events = wire(len(bodies), *(("All done.", None, None) if command is END else ("Next.", *call)), tokens)
            command = as_stream(events if body is outer else ({"response": each} for each in events))
        return request.answer(command, Content_Type="text/event-stream")

    with web_server(respond, "127.0.0.1") as server:
        server.bodies, url = bodies, f"http://{server.host}"
        addresses = {
            "MODEL": url,
            "ANTHROPIC_BASE_URL": url,
            "OPENAI_BASE_URL": f"{url}/v1",
            "GOOGLE_GEMINI_BASE_URL": url,
            "CODE_ASSIST_ENDPOINT": url,
        }
        server.variables = addresses | dict.fromkeys(
            ("MODEL_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY
        )
        yield server


def install_small_agent(world):
    """Return the command that wraps it, up to the options of `wrap`, and then what follows those."""
    (profiles := Path(world.settings.home, "agents")).mkdir(parents=True, exist_ok=True)
    (profiles / "python3.toml").write_text(_PROFILE)
    script = shutil.copy(Path(__file__).with_name("small_agent.py"), world.home / "small_agent.py")
    return [*ORDINARY_SAYSO, "wrap", "--json", "--read", str(script)], ["--", "/usr/bin/python3", str(script)]
