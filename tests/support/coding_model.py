"""A stand-in for the models of real coding agents.

With `start`, it has each one edit a file, and then run a command that commits. With `start_scripted`, it makes the
calls that it is given.
"""

import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.stub import Says, calls
from support.stub_formats import as_anthropic, as_gemini

KEY = "key-" + "that-stays-outside"
COMMAND = "env > /tmp/env && grep -c stays-outside /tmp/env > keys-seen; git add -A && git commit -qm 'Greet the world'"
_PATCH = "*** Begin Patch\n*** Update File: greeting.txt\n@@\n-hello\n+hello world\n*** End Patch"


def _steps(tools, file):
    old, new = "hello", "hello world"
    if "Edit" in tools:
        edit = calls("Edit", file_path=file, old_string=old, new_string=new)
        return [calls("Read", file_path=file), edit, calls("Bash", command=COMMAND)]
    if "edit" in tools:
        edit = calls("edit", filePath=file, oldString=old, newString=new)
        return [calls("read", filePath=file), edit, calls("bash", command=COMMAND, description="Commit")]
    if "replace" in tools:
        edit = calls("replace", file_path=file, instruction="Greet the world.", old_string=old, new_string=new)
        return [edit, calls("run_shell_command", command=COMMAND)]
    return []


def _anthropic(body, file):
    return _next_message(body, _steps([tool["name"] for tool in body.get("tools", ())], file))


def _next_message(body, steps):
    parts = [part for each in body["messages"] if isinstance(each["content"], list) for part in each["content"]]
    done = sum(part["type"] == "tool_result" for part in parts)
    events = [each for group in as_anthropic([*steps[done:], Says("Done.")][0]) for each in group]
    return json.loads(json.dumps(events).replace('"use0"', f'"use{done}"').replace('"id": "1"', f'"id": "m{done}"'))


def _gemini(body, file):
    done = sum("functionResponse" in part for each in body["contents"] for part in each["parts"])
    tools = [each["name"] for group in body.get("tools", ()) for each in group.get("functionDeclarations", ())]
    return [each for group in as_gemini([*_steps(tools, file)[done:], Says("Done.")][0]) for each in group]


def _responses(body, file):
    """Codex has one tool, which runs JavaScript that calls the others."""
    scripts = [f"apply_patch({json.dumps(_PATCH)})", f"exec_command({json.dumps({'cmd': COMMAND})})"]
    return _next_response(body, [f"text(await tools.{script})" for script in scripts])


def _next_response(body, scripts):
    done = sum(each.get("type") == "custom_tool_call_output" for each in body["input"])
    item = {"type": "message", "role": "assistant", "id": "m", "content": [{"type": "output_text", "text": "Done."}]}
    if done < len(scripts):
        item = {"type": "custom_tool_call", "call_id": f"call{done}", "name": "exec", "input": scripts[done]}
    response = {"id": f"r{done}", "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


_ROUTES = {"/v1/messages": _anthropic, "/v1/responses": _responses, ":streamGenerateContent": _gemini}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        route = next((each for end, each in self.server.routes.items() if path.endswith(end)), None)
        self.server.seen.append((self.headers, body))
        self.send_response(401 if KEY not in str(self.headers) else 200 if route else 404)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in route(body) if route else ():
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def start(file, seen=None):
    """`seen` gets the headers and the body of each request."""
    return _serve({end: partial(route, file=str(file)) for end, route in _ROUTES.items()}, seen)


def start_scripted(steps, requests):
    """A step is a tool's name and arguments for Claude Code, and JavaScript for Codex. `requests` gets each request."""

    def messages(body):
        requests.append(body)
        return _next_message(body, [Says(calls=[step]) for step in steps])

    def responses(body):
        requests.append(body)
        return _next_response(body, steps)

    return _serve({"/v1/messages": messages, "/v1/responses": responses})


def _serve(routes, seen=None):
    """Serve for as long as this process lasts, and return the variables that lead each agent here."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    server.routes, url = routes, f"http://127.0.0.1:{server.server_port}"
    server.seen = [] if seen is None else seen
    threading.Thread(target=server.serve_forever, daemon=True).start()
    addresses = {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": f"{url}/v1", "GOOGLE_GEMINI_BASE_URL": url}
    return addresses | dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY)


_MCP_CALL = {"Edit": "mcp__notes__recall", "edit": "notes_recall", "replace": "mcp_notes_recall"}


def start_recalling(seen):
    """Have each agent call the tool `recall` of its MCP server `notes`."""

    def steps(tools):
        return [calls(name) for sign, name in _MCP_CALL.items() if sign in tools]

    def gemini(body):
        done = sum("functionResponse" in part for each in body["contents"] for part in each["parts"])
        tools = [each["name"] for group in body.get("tools", ()) for each in group.get("functionDeclarations", ())]
        return [each for group in as_gemini([*steps(tools)[done:], Says("Done.")][0]) for each in group]

    routes = {
        "/v1/messages": lambda body: _next_message(body, steps([tool["name"] for tool in body.get("tools", ())])),
        "/responses": lambda body: _next_response(body, ["text(await tools.mcp__notes__recall({}))"]),
        ":streamGenerateContent": gemini,
    }
    return _serve(routes, seen)
