"""Another MCP server, as a child process, behind calls that block."""

import os
import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from anyio.from_thread import start_blocking_portal
from mcp import Client, ConnectionClosedError, MCPError, RequestTimeoutError, StdioServerParameters, types

from ....engine.core.errors import Refusal

_MOST_PAGES = 100


class Upstream(ExitStack):
    """A connection to another MCP server. If the server dies, it is started again at its next use."""

    def __init__(self, command: Sequence[str], seconds: float) -> None:
        super().__init__()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SAYSO_")}
        self._parameters = StdioServerParameters(command=command[0], args=list(command[1:]), env=environment)
        self._seconds = seconds
        self._portal = self.enter_context(start_blocking_portal())
        self._connection = self.enter_context(ExitStack())
        self._client: Client | None = None
        self._lock = threading.Lock()

    @contextmanager
    def _connected(self) -> Generator[Client]:
        with self._lock:
            if self._client is None:
                with suppress(Exception):
                    self._connection.close()
                # A server that asks for more input is not answered, so that no call is ever sent twice.
                client = Client(
                    self._parameters,
                    read_timeout_seconds=self._seconds,
                    input_required_max_rounds=0,
                    validate_tool_results=False,
                    cache=None,
                )
                try:
                    self._client = self._connection.enter_context(self._portal.wrap_async_context_manager(client))
                except Exception as error:
                    raise self.refusal(error) from error
            client = self._client
        try:
            yield client
        except ConnectionClosedError:
            self._client = None if self._client is client else self._client
            raise

    def refusal(self, error: Any) -> Refusal:
        while hasattr(error, "exceptions"):
            error = error.exceptions[0]
        message = f"{self._parameters.command} did not answer ({error})."
        return Refusal("upstream_error", message, "Check that its command starts an MCP server over stdio.")

    def instructions(self) -> str:
        with self._connected() as client:
            return client.instructions or ""

    def tools(self) -> dict[str, types.Tool]:
        """The server's tools, fetched afresh."""
        try:
            with suppress(ConnectionClosedError):
                return self._list()
            return self._list()
        except MCPError as error:
            raise self.refusal(error) from error

    def _list(self) -> dict[str, types.Tool]:
        found, cursor = dict[str, types.Tool](), None
        with self._connected() as client:
            for _ in range(_MOST_PAGES):
                page = self._portal.call(partial(client.list_tools, cursor=cursor))
                found |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    break
        return found

    def call(self, tool: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Send a call exactly once. This raises only if no answer came, and returns the server's error as a result."""
        try:
            with self._connected() as client:
                return self._portal.call(client.call_tool, tool, arguments)
        except (ConnectionClosedError, RequestTimeoutError):
            raise
        except MCPError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)


def text_of(result: types.CallToolResult) -> str:
    return "\n".join(each.text if isinstance(each, types.TextContent) else f"({each.type})" for each in result.content)


def json_of(result: types.CallToolResult) -> dict[str, Any]:
    return result.model_dump(mode="json", by_alias=True, exclude_none=True, include={"content", "structured_content"})
