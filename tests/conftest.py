import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from support import postgres
from support.cli import Cli
from support.hosts import Team
from support.processes import Children
from support.web import Server
from support.world import World, isolate

pytest_plugins = ["support.models"]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test gets its own home, Trash and store, and starts in an empty folder."""
    isolate(tmp_path, monkeypatch)
    return tmp_path


@pytest.fixture(scope="session")
def cluster():
    if not postgres.PROGRAMS and not os.environ.get("CI"):
        pytest.skip("needs PostgreSQL")
    with postgres.Cluster() as started:
        yield started


@pytest.fixture
def shared(cluster, scratch, monkeypatch):
    """Makes the store a new PostgreSQL database. Ask for it before `world`."""
    monkeypatch.setenv("SAYSO_DATABASE_URL", url := cluster.new_database())
    return url


@pytest.fixture
def world(scratch):
    with World(scratch) as opened:
        yield opened


@pytest.fixture
def cli(capsys):
    return Cli(capsys)


@pytest.fixture
def children():
    with Children() as started:
        yield started


@pytest.fixture
def other_volume(scratch):
    if not os.access("/dev/shm", os.W_OK) or os.stat("/dev/shm").st_dev == scratch.stat().st_dev:
        pytest.skip("needs /dev/shm on a volume of its own")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder).resolve()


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


@pytest.fixture
def server(world):
    with Server(world) as started:
        yield started
