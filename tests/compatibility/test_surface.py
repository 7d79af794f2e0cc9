"""The public surface is what the user docs show. With RECORD=1, what is new is added to the list."""

import dataclasses
import inspect
import os
import re
from pathlib import Path

import typer

import sayso
from sayso.adapters.app.catalogue import build_catalogue
from sayso.adapters.cli.app import build_app
from sayso.adapters.cli.contents import PANELS
from sayso.adapters.config.settings import Options, load_settings
from sayso.adapters.mcp.cards import WaitArgs
from sayso.engine.core.events import EVENT_TYPES
from support.web import Server, ok, plan_of

RECORDED = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[2]
OWN_WORDS = {"cli", "json", "http", "python", "tool", "event", "setting", "argument", "at", "body", "field"}
OWN_WORDS |= {"get", "post", "head", "zz", "ls"}


def shown_words():
    pages = [ROOT / "README.md", *(page for page in (ROOT / "docs").rglob("*.md") if page.name != "architecture.md")]
    code = " ".join(span for page in pages for span in re.findall(r"(?s)```.*?```|`.*?`", page.read_text()))
    return set(words_of(code))


def words_of(text):
    """The docs give these as rules: a tool's command has dashes, a flag has a `--no-`, and a method an async twin."""
    return [re.sub("^no_|_async$", "", word.replace("-", "_").lower()) for word in re.findall(r"[A-Za-z_][\w-]*", text)]


def commands(command, name):
    yield f"cli {name}"
    for number, each in enumerate(command.params):
        yield from (
            f"cli {name} {flag}" if flag[0] == "-" else f"cli {name} argument {number}"
            for flag in each.opts + each.secondary_opts
        )
    for child in command.list_commands(None) if hasattr(command, "list_commands") else ():
        yield from commands(command.get_command(None, child), f"{name} {child}")


def keys(name, value):
    for item in value if isinstance(value, list) else ():
        yield from keys(f"{name}[]", item)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield f"json {name}.{key}"
        yield from keys("CARD" if key == "cards" else f"{name}.{key}", item)


def outputs(world, cli):
    card = cli.card("plan", "trash", world.file())
    steps = [f"{verb} {card['id']}" for verb in ("approve", "run", "undo")]
    steps += [
        "queue",
        "plans",
        "activity",
        "trash",
        "allow",
        "doctor",
        "snapshots",
        "policy",
        "key",
        "hosts",
        "audit verify",
    ]
    steps += ["token create a --role agent", "token list", "read list-folder .", "read check-command ls", "show zz"]
    for step in steps:
        yield from keys(step.replace(card["id"], "").strip(), cli(*step.split(), "--json", status=None).json)
    yield from (f"json EVENT.{key}" for key in cli.json("events")["events"][0])


def routes(world):
    with Server(world) as server:
        described = ok((client := server.client("reviewer")).get("/openapi.json"))
        for path in ("/cards", "/plans", "/tools", "/deliveries", "/events", "/activity"):
            yield from (f"json GET {path}.{key}" for key in ok(client.get(path)))
        yield from (
            f"json POST /plans.{key}" for key in ok(client.post("/plans", json=plan_of("trash", paths=[world.file()])))
        )
    schemas = described["components"]["schemas"]
    for path, verbs in described["paths"].items():
        for verb, operation in verbs.items():
            yield f"http {verb} {path}"
            yield from (f"http {verb} {path} {each['name']}" for each in operation.get("parameters", ()))
            for body in re.findall(r"schemas/(\w+)", str(operation.get("requestBody"))):
                yield from (f"http {verb} {path} body {field}" for field in schemas[body].get("properties", ()))
    yield from (f"http field {field}" for schema in schemas.values() for field in schema.get("properties", ()))


def python_names(world):
    for name in sayso.__all__:
        value = getattr(sayso, name)
        members = (
            {f"{name}.{n}": m for n, m in inspect.getmembers(value) if n[0] != "_"} if inspect.isclass(value) else {}
        )
        for full, member in {name: value, **members}.items():
            if inspect.isfunction(member) or inspect.ismethod(member):
                parameters = inspect.signature(member).parameters.values()
                yield from (
                    f"python {full}({each.name}{'' if each.kind == each.KEYWORD_ONLY else f' at {n}'})"
                    for n, each in enumerate(parameters)
                    if each.name != "self"
                )
        yield f"python {name}"
        yield from (
            f"python {name}.{each.name}"
            for each in (dataclasses.fields(value) if dataclasses.is_dataclass(value) else ())
        )
    yield from (f"python Card.{name}" for name in vars(sayso.Card(world.propose("tally"))) if name[0] != "_")


def definitions():
    catalogue = build_catalogue(load_settings())
    tools = {name: tool.arguments for name, tool in (catalogue.reads | catalogue.actions).items()}
    for name, arguments in (tools | {"wait_for_card": WaitArgs}).items():
        yield from (f"tool {name} {field}".strip() for field in ("", *arguments.model_fields))
    yield from (
        f"event {name} {field}"
        for name, kind in EVENT_TYPES.items()
        for field in kind.model_fields
        if field not in ("attachments", "signed")
    )
    yield from (f"setting {name}" for name in Options.model_fields)


def test_nothing_has_been_dropped(world, cli):
    tree = commands(typer.main.get_command(build_app([name for panel in PANELS.values() for name in panel])), "sayso")
    found = {*tree, *outputs(world, cli), *routes(world), *python_names(world), *definitions()}
    known = shown_words() | OWN_WORDS
    found = {line for line in found if known.issuperset(words_of(line))}
    recorded = set(RECORDED.read_text().splitlines())
    if os.environ.get("RECORD"):
        recorded |= found
        RECORDED.write_text("".join(f"{line}\n" for line in sorted(recorded)))
    assert sorted(recorded - found) == []
    assert sorted(found - recorded) == [], "These are new. To make them part of the surface, run this with RECORD=1."
