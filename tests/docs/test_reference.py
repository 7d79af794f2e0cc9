"""The docs' examples run, and their lists are complete."""

import subprocess
import sys

import typer

from sayso.adapters.cli.app import build_app
from sayso.adapters.cli.contents import PANELS
from sayso.adapters.config.profiles import load_profile
from sayso.adapters.config.settings import load_settings
from sayso.adapters.web.api import auditing, deciding, feed, proofs, proposing, workspaces
from sayso.engine.core.events import EVENT_TYPES
from support.documents import examples, page


def test_the_example_plan_and_config_work(world, cli):
    downloads = world.home / "Downloads"
    downloads.mkdir(), (downloads / "old.iso").touch(), (downloads / "report.pdf").touch()
    cli("allow", downloads)
    assert (
        len(cli.json("plan", "--file", world.file("plan.yaml", examples("reference/cli.md", "yaml")[0]))["cards"]) == 2
    )
    (world.root / "state/config.toml").write_text(examples("reference/cli.md", "toml")[0])
    assert load_settings().token_ttl_seconds == 120


def test_the_chain_is_as_described(world, cli):
    world.do("trash", paths=[world.file("é\udcff😀")])
    check = [sys.executable, "-c", examples("reference/events.md", "python")[0]]
    done = subprocess.run(check, input=cli("events").out, capture_output=True, text=True)
    assert done.stdout.strip() == world.records()[-1].hash


def test_every_command_is_described():
    commands = typer.main.get_command(build_app([name for panel in PANELS.values() for name in panel])).commands
    assert [name for name in commands if f"| `{name}" not in page("reference/cli.md")] == []
    assert [name for name in commands["audit"].commands if f"audit {name}" not in page("audit.md")] == []
    assert [name for name in commands["workspace"].commands if f"workspace {name}" not in page("wrap.md")] == []


def test_every_event_is_described_with_its_fields():
    for name, kind in EVENT_TYPES.items():
        [row] = [
            line
            for line in page("reference/events.md").splitlines()
            if f"`{name}`" in line.partition(" | ")[0] and line.startswith("|")
        ]
        assert [
            field for field in kind.model_fields.keys() - {"card", "attachments", "signed"} if f"`{field}`" not in row
        ] == []


def test_every_route_is_described():
    routes = [each for part in (auditing, deciding, feed, proofs, proposing, workspaces) for each in part.router.routes]
    assert [each.path for each in routes if f"`{min(each.methods)} {each.path}`" not in page("reference/http.md")] == []


def test_the_example_profile_loads(world):
    (world.root / "state/agents").mkdir()
    (world.root / "state/agents/helper.toml").write_text(examples("reference/set-up.md", "toml")[0])
    assert load_profile(world.settings, "helper").models[0].keys == {"OPENAI_API_KEY": "Authorization: Bearer"}
