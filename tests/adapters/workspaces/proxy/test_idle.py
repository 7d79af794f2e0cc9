"""A connection to a model is used again only while it can be trusted to be open."""

import socket
from contextlib import closing

import pytest
from freezegun import freeze_time

from sayso.adapters.workspaces.proxy.idle import IdleConnections


@pytest.mark.parametrize(("seconds", "hangs_up", "is_used"), [(10, False, True), (55, False, False), (10, True, False)])
def test_a_kept_connection_is_dropped_once_it_is_old_or_closed(seconds, hangs_up, is_used):
    ours, theirs = socket.socketpair()
    with ours, theirs, closing(IdleConnections()) as idle, freeze_time() as clock:
        idle.keep(ours)
        clock.tick(seconds)
        if hangs_up:
            theirs.close()
        assert (idle.take() is ours) == is_used
