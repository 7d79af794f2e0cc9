"""An agent with one tool, a shell, that speaks any of the four formats.

It runs inside a workspace, so it imports nothing of the tests.
Its arguments are a format and then prompts. A prompt of `-` is read from standard input.
With `--chat`, it takes the whole terminal, switches the keyboard's protocol, and reads prompts until `quit`.
"""

import json
import os
import subprocess
import sys
import urllib.error
import urllib.request


def events_from(path, body):
    request = urllib.request.Request(os.environ["MODEL"] + path, json.dumps(body).encode(), {"x-key": "dummy"})
    try:
        with urllib.request.urlopen(request) as reply:
            yield from (json.loads(line[5:]) for line in reply if line.startswith(b"data: {"))
    except urllib.error.HTTPError as error:
        sys.exit(f"{error.code} {error.read().decode()}")


def run(arguments):
    command = (json.loads(arguments) if isinstance(arguments, str) else arguments)["command"]
    return subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout


def anthropic(history):
    """Like Claude Code, it starts a tool before the reply has ended."""
    call, pieces, result = None, "", None
    body = {"model": "claude-sonnet-4-5", "tools": [{"name": "shell"}], "messages": history}
    for event in events_from("/v1/messages", body):
        if event.get("content_block", {}).get("type") == "tool_use":
            call = event["content_block"]
        pieces += event.get("delta", {}).get("partial_json", "")
        if event["type"] == "content_block_stop" and call:
            result = {"type": "tool_result", "tool_use_id": call["id"], "content": run(pieces)}
    if not result:
        return [{"role": "assistant", "content": "Done."}]
    return [
        {"role": "assistant", "content": [call | {"input": json.loads(pieces)}]},
        {"role": "user", "content": [result]},
    ]


def responses(history):
    events = [*events_from("/v1/responses", {"model": "gpt-5", "tools": [{"name": "shell"}], "input": history})]
    item = [each["item"] for each in events if each["type"] == "response.output_item.done"][-1]
    if item["type"] == "message":
        return [item]
    return [item, {"type": "function_call_output", "call_id": item["call_id"], "output": run(item["arguments"])}]


def chat(history):
    events = events_from("/v1/chat/completions", {"model": "gpt-5", "tools": [{"name": "shell"}], "messages": history})
    calls = [call for each in events for choice in each["choices"] for call in choice["delta"].get("tool_calls", ())]
    if not calls:
        return [{"role": "assistant", "content": "Done."}]
    call = calls[0] | {
        "function": {"name": "shell", "arguments": "".join(each["function"]["arguments"] for each in calls)}
    }
    result = {"role": "tool", "tool_call_id": call["id"], "content": run(call["function"]["arguments"])}
    return [{"role": "assistant", "tool_calls": [call]}, result]


def gemini(history):
    body = {"tools": [{"functionDeclarations": [{"name": "shell"}]}], "contents": history}
    events = events_from("/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse", body)
    parts = [part for each in events for part in each["candidates"][0]["content"]["parts"]]
    results = [
        {"functionResponse": {"name": "shell", "response": {"output": run(part["functionCall"]["args"])}}}
        for part in parts
        if "functionCall" in part
    ]
    return [{"role": "model", "parts": parts}, *([{"role": "user", "parts": results}] if results else [])]


def typed_prompts():
    print("\x1b[?1049h\x1b[?2004h\x1b[>1u\x1b[>4;2m\x1b[H\x1b[32mThe small agent\x1b[0m")
    while True:
        print("ready> ", end="", flush=True)
        text = sys.stdin.readline()
        while "\x1b[200~" in text and "\x1b[201~" not in text:
            text += sys.stdin.readline()
        if text.strip() == "quit":
            return
        yield text.replace("\x1b[200~", "").replace("\x1b[201~", "").strip()


def main(wire, *prompts):
    history, prompts = [], typed_prompts() if prompts == ("--chat",) else prompts
    for prompt in prompts:
        if prompt == "-":
            print("waiting", file=sys.stderr, flush=True)
            prompt = input()
        history.append({"role": "user", **({"parts": [{"text": prompt}]} if wire == "gemini" else {"content": prompt})})
        while len(more := globals()[wire](history)) > 1:
            history += more
        history += more


if __name__ == "__main__":
    main(*sys.argv[1:])
