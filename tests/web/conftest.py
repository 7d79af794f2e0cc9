import pytest

from support.web import Server


@pytest.fixture
def server(world):
    with Server(world) as started:
        yield started
