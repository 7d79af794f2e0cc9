"""A model's first byte over TLS at a round trip of 30 ms: recorded in a workspace, beside directly."""

import asyncio
import json
import os
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median

from sayso.adapters.workspaces.proxy.authority import Authority
from sayso.engine.core.hosts import NetworkHost

from .measuring import report, scratch_home
from .processes import sayso, wrap

_ADDRESS, _ONE_WAY = "127.0.0.2", 0.015
_PROFILE = """[[models]]
address = "{}"
keys = {{ BENCH_KEY = "x-api-key" }}
variables = {{ MODEL = "$address" }}
"""
# The client keeps its connection where it can, as agents do. Each request has a new prompt, and 40 kB in all.
_CLIENT = """
import http.client, json, os, time, urllib.parse
url, messages = urllib.parse.urlsplit(os.environ["MODEL"]), []
connection = (http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection)(url.netloc)
for number in range(15):
    messages += [{"role": "user", "content": f"Prompt {number}"}]
    body = {"model": "claude-sonnet-4-5", "system": "Be brief. " * 4000, "tools": [{}], "messages": messages}
    began = time.perf_counter()
    connection.request("POST", url.path + "/v1/messages", json.dumps(body).encode())
    (reply := connection.getresponse()).read(1)
    print(f"took:{time.perf_counter() - began}")
    reply.read(), time.sleep(0.02)
    messages += [{"role": "assistant", "content": "Yes."}]
"""
_EVENTS: tuple[dict[str, object], ...] = (
    {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 1, "output_tokens": 1}}},
    {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "Yes."}},
    {"type": "content_block_stop", "index": 0},
    {"type": "message_stop"},
)


class _Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        body = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in _EVENTS)
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


async def _delayed(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    later = asyncio.get_running_loop().call_later
    while data := await reader.read(1 << 20):
        later(_ONE_WAY, writer.write, data)
    later(_ONE_WAY, writer.close)


def _distant(port: int) -> int:
    """A port that leads to another, as if that were far away."""

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(2 * _ONE_WAY)  # This stands for TCP's own handshake.
        from_server, to_server = await asyncio.open_connection(_ADDRESS, port)
        await asyncio.gather(_delayed(reader, to_server), _delayed(from_server, writer), return_exceptions=True)

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, _ADDRESS))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return server.sockets[0].getsockname()[1]


def _times(output: str) -> list[float]:
    return [float(word[5:]) for word in output.split() if word.startswith("took:")]


def run() -> None:
    with scratch_home() as root, ThreadingHTTPServer((_ADDRESS, 0), _Model) as server:
        context: ssl.SSLContext = (authority := Authority()).server_context(NetworkHost(_ADDRESS))
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (folder := root / "home/project").mkdir()
        sayso(folder, "allow", ".")
        (folder / "client.py").write_text(_CLIENT)
        (root / "authority.crt").write_bytes(authority.certificate + b"\n")
        model = f"https://{_ADDRESS}:{_distant(server.server_port)}"
        (root / "state/agents").mkdir()
        (root / "state/agents/bash.toml").write_text(_PROFILE.format(model))
        os.environ.update(SSL_CERT_FILE=str(root / "authority.crt"), BENCH_KEY="a-key-for-the-benchmark")
        ours, direct = list[float](), list[float]()
        for _ in range(3):
            ours += _times(wrap(folder, "python3 client.py").output)
            client = ["env", f"MODEL={model}", "python3", "client.py"]
            direct += _times(subprocess.check_output(client, cwd=folder, text=True))
        server.shutdown()
    report("A model's first byte, beside directly", median(ours), median(direct), "at most 1.2")
