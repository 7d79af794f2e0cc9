"""Asking something of the `wrap` that runs a workspace. Its socket is in the state folder, where no program sees it."""

import json
import os
import socket
from collections.abc import Generator, Sequence
from contextlib import contextmanager
from typing import Any

from ....engine.core.errors import BadInput, Refusal, workspace_busy
from .workspace import Workspace

MOST_BYTES = 200_000


@contextmanager
def address_of(workspace: Workspace) -> Generator[str]:
    """A socket's path can be only 107 bytes long, so it is reached through its open folder."""
    folder = os.open(workspace.path, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/control"
    finally:
        os.close(folder)


@contextmanager
def asking(workspace: Workspace, request: str, streams: Sequence[int] = (), **fields: object) -> Generator[Any]:
    """Yield the answer. What was asked for, such as a pause, lasts until the block ends."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        try:
            with address_of(workspace) as address:
                connection.connect(address)
            socket.send_fds(connection, [json.dumps({"request": request, **fields}).encode()], streams)
            answer = json.loads(connection.recv(MOST_BYTES))
        except (OSError, ValueError) as error:
            # Its program is only just starting, or has just ended.
            raise workspace_busy(workspace.id) from error
        if "code" in answer:
            raise (BadInput if answer["is_bad_input"] else Refusal)(answer["code"], answer["message"], answer["hint"])
        yield answer


@contextmanager
def held_still(workspace: Workspace) -> Generator[bool]:
    """Pause the workspace's processes for the block, if it has any, and yield whether it has."""
    if not workspace.is_running():
        yield False
        return
    with asking(workspace, "pause"):
        yield True
