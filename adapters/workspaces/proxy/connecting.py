"""Connecting to whichever of a host's addresses answers first, as RFC 8305 describes."""

import errno
import os
import selectors
import socket
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from itertools import chain, zip_longest

from ....engine.core.hosts import Address

CONNECT_SECONDS = 20
_HEAD_START_SECONDS = 0.25  # An address has this long to answer before the next is tried beside it.


def connect(
    addresses: Iterable[Address], port: int, new_socket: Callable[[int], socket.socket] = socket.socket
) -> socket.socket:
    """If none answers, raise the first error."""
    waiting, errors, deadline = _alternating([*addresses]), list[OSError](), time.monotonic() + CONNECT_SECONDS
    with selectors.PollSelector() as trying, ExitStack() as opened:
        while (waiting or trying.get_map()) and (left := deadline - time.monotonic()) > 0:
            if waiting:
                try:
                    address = waiting.pop(0)
                    attempt = opened.enter_context(
                        new_socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
                    )
                    attempt.setblocking(False)
                    _check(attempt.connect_ex((str(address), port)))
                    trying.register(attempt, selectors.EVENT_WRITE, attempt)
                except OSError as error:
                    errors.append(error)
                    continue
            for key, _ in trying.select(_HEAD_START_SECONDS if waiting else left):
                try:
                    trying.unregister(key.fileobj)
                    _check(key.data.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
                    return _ready(socket.socket(fileno=key.data.detach()))
                except OSError as error:
                    errors.append(error)
    raise errors[0] if errors else TimeoutError(errno.ETIMEDOUT, os.strerror(errno.ETIMEDOUT))


def _alternating(addresses: list[Address]) -> list[Address]:
    families = (
        [each for each in addresses if (each.version == addresses[0].version) == same] for same in (True, False)
    )
    return [each for each in chain.from_iterable(zip_longest(*families)) if each]


def _check(number: int) -> None:
    if number not in (0, errno.EINPROGRESS):
        raise OSError(number, os.strerror(number))


def _ready(connection: socket.socket) -> socket.socket:
    connection.settimeout(CONNECT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection
