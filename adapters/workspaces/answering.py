"""Answering what other commands ask of a running workspace: a pause, a shell or a published port."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from ...engine.core.errors import BadInput, Refusal, SaysoError
from ..sandbox.interface import Started
from ..system.pausing import is_writing_under, paused
from .copy.control import MOST_BYTES, address_of
from .copy.workspace import Workspace
from .environment.arrangement import check_ports
from .proxy.publishing import listen_for, publish
from .proxy.serving import serving

_TRIES_FOR_A_QUIET_MOMENT, _SECONDS_BETWEEN_TRIES = 15, 0.02


class Answerer:
    def __init__(
        self,
        workspace: Workspace,
        started: Started,
        by_the_person: Callable[[], AbstractContextManager[object]],
        hand_over: Callable[[], None],
    ) -> None:
        """While `by_the_person` lasts, changes to the files are no step's doing."""
        self._workspace, self._started, self._by_the_person = workspace, started, by_the_person
        self._hand_over = hand_over
        self._pausing, self._published = threading.Lock(), ExitStack()

    @contextmanager
    def answering(self) -> Generator[None]:
        with self._published, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
            with address_of(self._workspace) as address:
                with suppress(FileNotFoundError):
                    os.unlink(address)
                listener.bind(address)
            listener.listen()
            with serving(listener, self._answer):
                yield

    def publish(self, listener: socket.socket, port: int) -> None:
        self._published.enter_context(serving(listener, partial(publish, self._started.new_socket, port)))

    def _answer(self, connection: socket.socket) -> None:
        data, streams, _, _ = socket.recv_fds(connection, MOST_BYTES, 3)
        with ExitStack() as stack:
            for each in streams:
                stack.callback(os.close, each)
            try:
                answer = self._do(json.loads(data or b"{}"), streams, connection, stack)
            except SaysoError as error:
                answer = {
                    "code": error.code,
                    "message": error.message,
                    "hint": error.hint,
                    "is_bad_input": isinstance(error, BadInput),
                }
            connection.send(json.dumps(answer).encode())
            connection.recv(1)

    def _do(self, asked: dict[str, Any], streams: list[int], connection: socket.socket, stack: ExitStack) -> object:
        match asked.get("request"):
            case "pause":
                stack.enter_context(self._pausing)
                self._pause(stack)
            case "publish":
                check_ports([port for port in self._started.listeners if port == asked["port"]], [asked["port"]])
                listener = self._published.enter_context(listen_for(self._workspace.settings, asked["port"]))
                self.publish(listener, asked["port"])
            case "hand over":
                self._hand_over()
            case "shell":
                with self._by_the_person():
                    with self._pausing:
                        joined = self._started.join(asked["arguments"], asked["cwd"], streams)
                    stack.close()
                    return {"exit_code": joined.wait(unless_closed=connection)}
            case _:
                pass
        return {}

    def _pause(self, stack: ExitStack) -> None:
        """A moment at which no file is half written is looked for, but only briefly: a server's log is always open."""
        roots = tuple(f"{root}/" for root in self._workspace.roots)
        for tries_left in reversed(range(_TRIES_FOR_A_QUIET_MOMENT)):
            with ExitStack() as pause:
                try:
                    pause.enter_context(paused(self._started.pids))
                except OSError as error:
                    message = f"The programs in workspace {self._workspace.id} cannot be paused ({error.strerror})."
                    raise Refusal(
                        "workspace_busy", message, "End any debugger there, or wait until they have ended."
                    ) from error
                if not (tries_left and is_writing_under(self._started.pids(), roots)):
                    stack.enter_context(pause.pop_all())
                    return
            time.sleep(_SECONDS_BETWEEN_TRIES)
