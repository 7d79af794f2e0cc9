import gc
import os
import secrets
import shutil
import signal
import sqlite3
import sys
import tempfile
from collections import defaultdict
from contextlib import closing, suppress
from hashlib import sha256
from math import ceil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sayso.adapters.store.sqlite import SqliteStore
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


# A test that uses one of these fixtures starts a database, a server or other processes.
_SLOW_FIXTURES = {"cluster", "server", "stub", "children"}
# Nearly every test whose path holds one of these starts processes, or tries a great many cases.
_SLOW_PATHS = ("faults/", "ops/", "mcp/", "_examples", "_tutorial", "_surface", "_no_sequence", "cli/test_review")
_SLOW_PATHS += (
    "_browser",
    "_deliveries",
    "_equivalence",
    "_firewall",
    "_providers",
    "_evaluation",
    "docs/test_workflows",
)


def pytest_configure(config):
    # A script's background job ignores Ctrl-C, and so would every child that a test tries to interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # From Python 3.14, `gc.freeze` below hides what holds Hypothesis's own generator, which it then takes for garbage.
    config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random` was passed an object")


# These long sweeps run only with `--all-cases`, which keeps CI within its fifteen minutes.
_SWEEPS = (
    "test_a_kill_at_any_step_leaves_no_temporary_name",
    "test_a_kill_at_any_step_of_a_rewind",
    "test_a_kill_at_each_step_leaves_one_whole_side",
    "test_a_removed_sync_in_a_workspace_is_caught",
    "test_a_cut_in_the_cards_of_a_running_workspace",
    "test_a_cut_in_a_push_that_a_colleague_has_overtaken",
    "test_a_crash_at_any_point_leaves_what_undo_restores",
    "test_any_choice_of_hunks_gives_the_files",
    "test_from_chat_to_diff_to_edit_to_approve_and_run_to_undo",
    "test_rehearse_apply_and_undo_as_an_ordinary_user",
    "test_replaying_gives_what_a_rebase_does",
    "test_schemathesis_finds_no_mismatch",
)


def pytest_addoption(parser):
    parser.addoption("--all-cases", action="store_true", help="run every case of the tests that are sampled")


def _sampled(items):
    """Keep a third of each sampled test's cases. A test that tries every source of changes keeps one for each case."""
    groups = defaultdict(list)
    for item in items:
        given = getattr(item, "callspec", None)
        if item.get_closest_marker("sampled"):
            groups[item.nodeid.partition("[")[0]].append(item)
        elif given and "card_from" in given.params:
            groups[item.nodeid.replace(given.params["card_from"].__name__, "")].append(item)
    left_out = {item for item in items if item.name.startswith(_SWEEPS)}
    for group in groups.values():
        group.sort(key=lambda item: sha256(item.nodeid.encode()).digest())
        left_out.update(group[ceil(len(group) / 3) :])
    return [item for item in items if item not in left_out]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all-cases"):
        items[:] = _sampled(items)
    for item in items:
        in_slow_file = any(part in item.location[0] for part in _SLOW_PATHS)
        if in_slow_file or _SLOW_FIXTURES & set(item.fixturenames) or "postgres" in item.name:
            item.add_marker(pytest.mark.slow)
    # The imported libraries are millions of objects that never become garbage, so stop the collector scanning them.
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_xdist_auto_num_workers():
    # One worker more than there are cores keeps them busy while other tests wait for a timer or a server.
    return min(os.cpu_count() + 1, 12)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test gets its own home, Trash and store, and starts in an empty folder."""
    isolate(tmp_path, monkeypatch)
    yield tmp_path
    # pytest keeps the folders of its last three runs, and their stores' reserves would add up to tens of gigabytes.
    for reserve in [path for depth in range(3) for path in tmp_path.glob("*/" * depth + "*.reserve")]:
        with suppress(OSError):
            reserve.unlink()


@pytest.fixture(autouse=True, scope="module")
def one_browser():
    """A module's tests share a browser. It must close after them, as it holds this thread's event loop."""
    yield
    if browser := sys.modules.get("support.browser"):
        browser.close_browser()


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


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    SqliteStore(str(path := tmp_path_factory.mktemp("empty") / "sayso.db")).close()
    return path


@pytest.fixture
def migrated(scratch, empty_database):
    """Gives the state folder a copy of an empty store, which is far quicker than running the migrations again."""
    (scratch / "state").mkdir(0o700, exist_ok=True)
    with closing(sqlite3.connect(shutil.copy(empty_database, scratch / "state"))) as database, database:
        database.execute("UPDATE log_head SET store = ?", [secrets.token_hex(8)])


@pytest.fixture
def world(scratch, migrated):
    with World(scratch) as opened:
        yield opened


@pytest.fixture(params=["sqlite", "postgres"])
def both(request, scratch, migrated, monkeypatch):
    """A `world` on each database in turn."""
    if request.param == "postgres":
        request.getfixturevalue("shared")
    with World(scratch).lending_its_clock(monkeypatch) as opened:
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
