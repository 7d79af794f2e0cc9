"""For tests of wrapped programs."""

import json
import os
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sayso.adapters.workspaces import wrapped_run
from sayso.adapters.workspaces.environment.arrangement import Wanted
from support.cli import SAYSO
from support.processes import AS_A_USER, until
from support.repositories import AT_ONE_TIME

ORDINARY_SAYSO = [*(AS_A_USER if os.geteuid() == 0 else []), *SAYSO]


@dataclass
class Ran:
    workspace: str
    exit_code: int
    output: str
    card: object
    error: object


def wrap(world, script, meanwhile=lambda: None, program="bash", **options):
    """Run a script in a workspace. `meanwhile` is called once the copy has been made."""
    wanted = Wanted([program, "-c", f"exec 2>&1; {AT_ONE_TIME}{script}"], **options)
    with tempfile.TemporaryFile() as output:
        ending = wrapped_run.wrap(world.operator, world.settings, wanted, output.fileno(), lambda briefing: meanwhile())
        output.seek(0)
        wrapped, text = ending.wrapped, output.read().decode(errors="replace")
    return Ran(wrapped.workspace, wrapped.exit_code, text, next(iter(wrapped.cards), None), ending.error)


def card_of(world, script, meanwhile=lambda: None, **options):
    ran = wrap(world, f"set -e; {script}", meanwhile, **options)
    assert (ran.exit_code, ran.error) == (0, None), ran
    assert ran.card, ran
    return ran.card


class Wrapper(subprocess.Popen):
    """`sayso wrap` in a process of its own, as an ordinary user."""

    def __init__(self, script, *options, program="bash"):
        command = [*ORDINARY_SAYSO, "wrap", "--json", *map(str, options), "--", program, "-c", script]
        super().__init__(command, text=True, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE))

    def wait_for(self, line):
        assert f"{line}\n" in iter(self.stderr.readline, "")

    def finish(self, typed=""):
        """The JSON, with all that the program printed since the last line that was waited for as `output`."""
        answer, printed = self.communicate(typed, timeout=120)
        assert "Traceback" not in printed or "sayso/" not in printed, printed
        return json.loads(answer) | {"output": printed}

    def __exit__(self, *error):
        self.kill()
        super().__exit__(*error)


def wrapped(script, *options, program="bash"):
    with Wrapper(script, *options, program=program) as wrapper:
        return wrapper.finish()


def host_card(world):
    """Wait for the one card that asks for a host."""
    until(lambda: any(card.status == "pending" for card in world.operator.queue()))
    [card] = [card for card in world.operator.queue() if card.status == "pending"]
    assert card.action == "allow_host"
    return card


@contextmanager
def web_server(respond=lambda request: request.answer(b"hello"), address="127.0.0.2"):
    """Yield a server with its `host`, and the `requests` that it has had.

    Programs in a workspace send 127.0.0.2 through the proxy, and take 127.0.0.1 for the workspace itself.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append(self)
            respond(self)

        do_POST = do_HEAD = do_GET

        def answer(self, body, status=200, **headers):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer((address, 0), Handler) as server:
        server.requests, server.host = [], f"{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
