import pytest

from support.hosts import Team


@pytest.fixture
def team(shared, scratch):
    with Team(scratch) as opened:
        yield opened


@pytest.fixture
def pair(team):
    """A host, and a reviewer's machine that it trusts."""
    host, reviewer = team.host("host"), team.host("laptop")
    host.trust(reviewer)
    return host, reviewer
