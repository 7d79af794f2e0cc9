"""The official MCP client, driving a server in a process of its own."""

import json
import os
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from support.cli import SAYSO

REVISIONS = {"2026-07-28": "auto", "2025-11-25": "legacy"}


class Connection:
    def __init__(self, portal, client):
        self._portal, self.client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self.client.list_tools).tools}

    def raw(self, tool, /, **args):
        return self._portal.call(self.client.call_tool, tool, json.loads(json.dumps(args, default=str)))

    def __call__(self, tool, /, **args):
        result = self.raw(tool, **args)
        assert json.loads(result.content[0].text) == result.structured_content
        assert result.is_error == ("error" in result.structured_content)
        return result.structured_content

    def card(self, tool, /, **args):
        answer = self(tool, **args)
        assert answer["cards"], answer
        return answer["cards"][0]


@contextmanager
def connected(*arguments, revision="2026-07-28", program=SAYSO, env=None):
    command = [*map(str, (*program, *arguments))]
    server = StdioServerParameters(command=command[0], args=command[1:], env={**os.environ, **(env or {})})
    client = Client(server, mode=REVISIONS[revision], read_timeout_seconds=120)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        assert client.protocol_version == revision
        yield Connection(portal, client)
