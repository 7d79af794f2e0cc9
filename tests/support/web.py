"""A real `sayso serve` on loopback, clients of it, and receivers for what it sends."""

import json
import os
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2

from sayso.adapters.app.access_tokens import Credentials
from support.cli import SAYSO


class Server(ExitStack):
    def __init__(self, world, *options):
        super().__init__()
        self.world = world
        self.credentials = Credentials(world.settings.home, world.operator)
        self._errors = world.root / "server-errors"
        with self._errors.open("w") as errors:
            command = [*SAYSO, "serve", "--port", "0", *map(str, options)]
            self.process = self.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True)
            )
        self.callback(self._stop)
        self.process.stdout.readline()
        self.link = self.process.stdout.readline().strip()
        assert self.link, self._errors.read_text()
        self.url = self.link.partition("/sign-in")[0]

    def _stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(30) in (0, -signal.SIGKILL)
        finally:
            self.process.kill()
        assert "Traceback" not in self._errors.read_text(), self._errors.read_text()

    def client(self, role=None, name=None, **options):
        name = name or f"{role}-{os.urandom(2).hex()}"
        token = role and self.credentials.create(name, role)
        headers = {"Authorization": f"Bearer {token}"} if role else {}
        client = httpx2.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False, **options)
        client.token, client.name = token, name
        return self.enter_context(client)


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def error(response):
    assert response.json()["error"]["hint"]
    return response.status_code, response.json()["error"]["code"]


def plan_of(action, **args):
    return json.loads(json.dumps({"cards": [{"action": action, "args": args}]}, default=str))


@contextmanager
def receiver(respond=lambda received: 200):
    """Yields its URL and the (headers, body) pairs that it has been sent."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((dict(self.headers), self.rfile.read(int(self.headers["content-length"]))))
            if status := respond(received):
                self.send_response(status), self.send_header("Content-Length", "0"), self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/hook", received
        finally:
            server.shutdown()
