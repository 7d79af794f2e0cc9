"""Every promise is tested on both databases."""

import pytest

from sayso.adapters.store.postgres import PostgresReader
from support.world import World


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    if request.param == "postgres":
        if marker := request.node.get_closest_marker("sqlite_only"):
            pytest.skip(marker.args[0])
        request.getfixturevalue("shared")
    return request.param


@pytest.fixture
def world(database, scratch, migrated, monkeypatch):
    world = World(scratch)
    # The test's clock stands in for the database's too.
    monkeypatch.setattr(PostgresReader, "time", lambda reader: world.clock().wall)
    with world:
        yield world
