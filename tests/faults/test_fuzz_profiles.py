"""Agents' profiles, damaged. What is accepted must be something that a program can be started with."""

import json
import os
from contextlib import suppress
from importlib.resources import files

import h11
import pytest

from sayso.adapters.app.denylist import build_denylist
from sayso.adapters.config.settings import Settings
from sayso.adapters.workspaces.environment.arrangement import Arrangement
from sayso.adapters.workspaces.proxy.tokens import Tokens
from sayso.engine.core.errors import SaysoError
from sayso.engine.core.limits import MAX_DOCUMENT_BYTES, MAX_NESTING
from sayso.engine.core.wrap_options import WrapOptions
from support.fuzzing import PIECES, ROUNDS, damaged
from support.world import refused

KEY = "the-real-key-of-the-model"
TOML_PIECES = [
    *PIECES, b"nan", b"inf", b"1979-05-27", b"$", b"${", b"$key", b"$folder", b"$folder/../..", b"~/", b"=", b"@",
    b"\\n", b"\\u00e9", b"\n[[models]]\n", b"\n[variables]\n", b'\nHOME = "/"\n',
]  # fmt: skip


@pytest.fixture
def arrange(scratch, monkeypatch):
    """A function that takes the text of a profile, and arranges a run with it."""
    (folder := scratch / "state/agents").mkdir(parents=True)
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(name, KEY)

    denylist = build_denylist(settings := Settings(home=str(folder.parent)))

    def arranged(data):
        (folder / "helper.toml").write_bytes(data)
        return Arrangement(settings, ["helper"], WrapOptions(), os.getcwd(), Tokens({}), denylist)

    return arranged


def check_can_start(arrangement):
    given = [*arrangement.arguments, *arrangement.variables, *arrangement.variables.values()]
    assert not any(b"\0" in os.fsencode(each) for each in given)
    assert not any("=" in name for name in arrangement.variables)
    assert KEY not in json.dumps([given, arrangement.settings], allow_nan=False)
    for name in (*dict(arrangement.settings), *arrangement.profile.login):
        assert os.path.normpath(f"/home/{name}").startswith("/home/")
    for route in (each.route for each in arrangement.models.values() if each.route.key):
        h11.Request(method="GET", target="/", headers=[("Host", str(route.host)), (route.header.split(":")[0], KEY)])


def test_profiles(arrange):
    built_in = sorted((files("sayso.adapters.config") / "agents").iterdir())
    accepted = 0
    for data in damaged(*(path.read_bytes() for path in built_in), rounds=ROUNDS * 3, pieces=TOML_PIECES):
        with suppress(SaysoError):
            check_can_start(arrange(data))
            accepted += 1
    assert accepted


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("#" * (MAX_DOCUMENT_BYTES + 1), "too_large"),
        (f"settings.a{'.a' * MAX_NESTING} = 1", "too_large"),
        (f"settings{'.a' * 5_000} = unread", "too_large"),
        (f"flags = {'[' * 100_000}", "too_large"),
        ('[[models]]\naddress = "http://a"\nkeys = {}\n' * 9, "bad_setting"),
    ],
    ids=["size", "tables", "long key", "arrays", "models"],
)
def test_a_profile_past_a_limit_is_refused(arrange, text, code):
    with refused(code):
        arrange(text.encode())


def test_a_number_that_json_lacks_is_refused(arrange):
    with refused("bad_setting"):
        arrange(b"settings.file.limits = [inf]")
