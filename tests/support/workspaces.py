"""For tests of wrapped programs."""

import json
import os
import socket
import subprocess
import tempfile
import threading
from base64 import b64encode
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from sayso.adapters.workspaces import wrapped_run
from sayso.adapters.workspaces.environment.options import Wanted
from sayso.adapters.workspaces.proxy.authority import Authority
from sayso.adapters.workspaces.proxy.serving import tunnel
from sayso.engine.core.hosts import NetworkHost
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
    beside: list


def wrap(world, script, meanwhile=lambda: None, program="bash", **options):
    """Run a script in a workspace. `meanwhile` is called once the copy has been made."""
    wanted = Wanted([program, "-c", f"exec 2>&1; {AT_ONE_TIME}{script}"], **options)
    with tempfile.TemporaryFile() as output:
        ending = wrapped_run.wrap(world.operator, world.settings, wanted, output.fileno(), lambda briefing: meanwhile())
        output.seek(0)
        wrapped, text = ending.wrapped, output.read().decode(errors="replace")
    return Ran(
        wrapped.workspace,
        wrapped.exit_code,
        text,
        next(iter(wrapped.cards), None),
        ending.error,
        [*map(str, ending.beside)],
    )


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
def web_server(respond=lambda request: request.answer(b"hello"), address="127.0.0.2", context=None, port=0):
    """Yield a server with its `host`, and the `requests` that it has had.

    Programs in a workspace send 127.0.0.2 through the proxy, and take 127.0.0.1 for the workspace itself.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append(self)
            respond(self)

        do_POST = do_HEAD = do_PUT = do_DELETE = do_CONNECT = do_GET

        def answer(self, body, status=200, **headers):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer((address, port), Handler) as server:
        server.requests, server.host = [], f"{address}:{server.server_port}"
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
            server.handle_error = lambda request, address: None
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def at_home(world, files):
    """Write files in the person's home. One that starts with `#!` is executable, and `->` makes a link."""
    for name, text in files.items():
        (path := world.home / name).parent.mkdir(parents=True, exist_ok=True)
        if text.startswith("->"):
            path.symlink_to(text[2:].replace("~", str(world.home)))
        else:
            path.write_text(text), path.chmod(0o755 if text.startswith("#!") else 0o644)


def on_path(world, monkeypatch, *folders):
    monkeypatch.setenv("PATH", ":".join([*(str(world.home / each) for each in folders), "/usr/bin", "/bin"]))


def said_by(script, *options, program="bash", status=0):
    """All that `sayso wrap` and its program print."""
    with Wrapper(script, *options, program=program) as wrapper:
        answer = wrapper.finish()
    assert answer.get("exit_code") == status, answer
    return answer["output"]


@contextmanager
def secure_server(folder, respond=lambda request: request.answer(b"hello"), name="127.0.0.2", address="127.0.0.2"):
    """A server whose certificate is from a company's own authority, which is in its `authority` file."""
    authority = Authority("A company")
    with web_server(respond, address, context=authority.server_context(NetworkHost(name))) as server:
        server.authority = folder / f"authority-{server.server_port}.crt"
        server.authority.write_bytes(authority.certificate + b"\n")
        yield server


@contextmanager
def company_proxy(login=None):
    """A proxy that takes every name for 127.0.0.2."""

    def respond(request):
        if request.headers["Proxy-Authorization"] != (login and f"Basic {b64encode(login.encode()).decode()}"):
            return request.answer(b"", 407)
        is_tunnel = request.command == "CONNECT"
        url = urlsplit(f"//{request.path}" if is_tunnel else request.path)
        with socket.create_connection(("127.0.0.2", url.port)) as onward:
            if is_tunnel:
                request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                onward.sendall(f"GET {url.path} HTTP/1.0\r\n\r\n".encode())
            return tunnel(request.connection, onward, 30)

    with web_server(respond, "127.0.0.3") as proxy:
        yield proxy


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
