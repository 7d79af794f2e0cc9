"""A model's connection is used again, unless its server has closed it or has said more than it was asked."""

import pytest

from support.sandbox import needs, rehearses
from support.workspaces import said_by, web_server

pytestmark = [rehearses, needs("curl")]
PROFILE = """
[[models]]
address = "http://{}"
keys = {{ HELPER_KEY = "Authorization: Bearer" }}
variables = {{ MODEL = "$address" }}
"""


@pytest.mark.parametrize(("afterwards", "connections"), [("stays", 1), ("hangs up", 3), ("says more", 3)])
def test_each_request_gets_its_own_answer(world, monkeypatch, afterwards, connections):
    clients = []

    def respond(request):
        clients.append(request.client_address)
        answer = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n%d;" % len(clients)
        request.wfile.write(answer * (2 if afterwards == "says more" else 1))
        request.close_connection = afterwards == "hangs up"

    monkeypatch.setenv("HELPER_KEY", "the-key-of-the-model")
    with web_server(respond) as server:
        (world.root / "state/agents").mkdir()
        (world.root / "state/agents/bash.toml").write_text(PROFILE.format(server.host))
        assert "1;2;3;" in said_by("for _ in 1 2 3; do curl -s $MODEL/models; sleep 0.1; done")
    assert len({*clients}) == connections
