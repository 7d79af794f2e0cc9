"""The OpenAPI file says what the server really answers.

Schemathesis generates input for the operations that can act only on the test's own store and cards. Any operation whose
input names a path, a host, a tool or a goal is called with fixed input instead, so that nothing generated can allow or
touch a folder, run a command, signal a process or reach a host. The server's model is the scripted one.
"""

import json
import os
import subprocess
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from jsonschema import Draft202012Validator

from support.browser import scripted
from support.sandbox import confines
from support.web import Server, ok, plan_of
from support.workspaces import wrap

pytestmark = pytest.mark.slow

# To search for longer: FUZZ_EXAMPLES=100 FUZZ_SEED=2 ops/test tests/adapters/web/test_openapi.py
EXAMPLES, SEED = os.environ.get("FUZZ_EXAMPLES", "3"), os.environ.get("FUZZ_SEED", "1")
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance"
CHECKS += ",response_schema_conformance"

# Besides these, every GET has generated input, except for the stream, which never ends.
GENERATED = {
    *(f"POST /cards/{{card}}/{verb}" for verb in ("approve", "reject", "resolve", "refresh", "run")),
    *(f"POST /plans/{{plan}}/{verb}" for verb in ("refresh", "run", "undo")),
    *(f"POST /cursors/{{name}}/{verb}" for verb in ("ack", "move", "remove")),
    *("POST /audit/verify", "POST /audit/replay", "POST /audit/checkpoint", "POST /audit/verify-receipt"),
    *("POST /conversations/{conversation}/stop", "POST /schedules/{name}/remove"),
}
FIXED = {
    *("GET /events/stream", "POST /reads/{tool}", "POST /plans", "POST /plans/{plan}/combine"),
    *("POST /cards/{card}/edit", "POST /cards/{card}/undo"),
    *(f"POST /{what}{verb}" for what in ("folders", "exposed", "allowed-hosts") for verb in ("", "/remove")),
    *("POST /conversations", "POST /schedules", "POST /schedules/{name}/run"),
    *(f"POST /workspaces/{{workspace}}/{verb}" for verb in ("sync", "propose", "discard", "rewind")),
    *("POST /workspaces/{workspace}/hand-over", "POST /workspaces/{workspace}/publish"),
}


class Described:
    """A reviewer's client, which holds each answer to the OpenAPI file."""

    def __init__(self, server):
        self.client = server.client("reviewer")
        self.file = ok(self.client.get("/openapi.json"))
        self.operations = {
            f"{verb.upper()} {path.removeprefix('/api/v1')}": operation
            for path, verbs in self.file["paths"].items()
            for verb, operation in verbs.items()
        }

    def __call__(self, operation, body=None, status=200, **names):
        verb, path = operation.split()
        response = self.client.request(verb, path.format(**names), json=body)
        assert response.status_code == status, response.text
        components = self.file["components"]
        kind, components = ("200", closed(components)) if status == 200 else ("default", components)
        content = self.operations[operation]["responses"][kind]["content"]
        schema = content["application/json"]["schema"] | {"components": components}
        Draft202012Validator(schema).validate(response.json())
        return response.json()


def closed(components):
    """The file allows keys that it does not name, for later releases' sake. This release must send none."""
    return {"schemas": {name: {"additionalProperties": False} | each for name, each in components["schemas"].items()}}


@pytest.fixture
def api(world):
    world.configure("requests_per_minute = 1000000")
    with Server(world, *scripted(world, "Nothing to do.")) as server:
        yield Described(server)


def test_every_operation_has_a_typed_answer_and_is_either_fuzzed_or_given_fixed_input(api):
    for name, operation in api.operations.items():
        assert operation["responses"].keys() == {"200", "default"}, name
        assert operation["responses"]["default"]["content"].keys() == {"application/json"}, name
        for response in operation["responses"].values():
            assert response["content"], name
            assert all(each.get("schema") for each in response["content"].values()), name
    assert {name for name in api.operations if not name.startswith("GET")} - FIXED == GENERATED


def test_schemathesis_finds_no_mismatch(world, api):
    done = world.do("trash", paths=[world.file("trashed")])
    waiting = world.propose("write_file", path=world.folder / "new", content="text")
    # A `path` is only a filter, but it is pinned so that nothing outside the scratch folder is even looked up.
    (world.root / "schemathesis.toml").write_text(f"""
        parameters = {{ "query.path" = {json.dumps(str(world.folder))} }}
        phases.coverage.unexpected-methods = []

        [[operations]]
        include-path-regex = "(diff|[}}])$"
        parameters = {{ "path.card" = "{waiting.id}", "path.plan" = "{waiting.plan}" }}

        [[operations]]
        include-path-regex = "undo$"
        parameters = {{ "path.plan" = "{done.plan}" }}
    """)
    fuzzed = GENERATED | {name for name in api.operations if name.startswith("GET")} - FIXED
    command = [sys.executable, "-m", "schemathesis.cli", "--config-file", world.root / "schemathesis.toml", "run"]
    command += [f"{api.client.base_url}openapi.json", "--header", f"Authorization: Bearer {api.client.token}"]
    command += [f"--include-operation-id={api.operations[name]['operationId']}" for name in sorted(fuzzed)]
    command += ["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", EXAMPLES, "--seed", SEED]
    command += ["--max-redirects", "0", "--generation-database", "none", "--suppress-health-check", "all"]
    command += ["--report-har-path", har := world.root / "requests.har"]
    result = subprocess.run(command, cwd=world.root / "tmp", capture_output=True, text=True)
    print(result.stdout)
    assert result.returncode == 0, result.stderr
    assert f"Tested: {len(fuzzed)}" in result.stdout
    sent = [urlsplit(each["request"]["url"]) for each in json.loads(har.read_text())["log"]["entries"]]
    assert {url.netloc for url in sent} == {api.client.base_url.netloc.decode()}
    assert {path for url in sent for path in parse_qs(url.query).get("path", ())} == {str(world.folder)}


def test_a_cards_whole_life_is_as_described(world, api):
    def write(name, **more):
        return api("POST /plans", plan_of("write_file", path=world.folder / name, content="1") | more)

    api("POST /reads/{tool}", {"path": str(world.folder)}, tool="list_folder")
    plan = write("a")["plan"]
    [second] = write("b", plan=plan)["cards"]
    api("POST /cards/{card}/edit", {"args": {"content": "2"}}, card=second["id"])
    card = api("POST /plans/{plan}/combine", plan=plan)["cards"][0]["id"]
    card = api("POST /cards/{card}/refresh", card=card)["cards"][0]["id"]
    api("POST /cards/{card}/run", status=409, card=card)
    api("POST /cards/{card}/approve", card=card), api("POST /plans/{plan}/run", plan=plan)
    api("POST /cards/{card}/reject", card=api("POST /cards/{card}/undo", card=card)["cards"][0]["id"])
    api("POST /cards/{card}/resolve", {"as": "done", "note": "Seen."}, card=world.crashed(world.propose("tally")).id)
    api("GET /cards/{card}", status=404, card="nothing")
    api("POST /audit/checkpoint")
    api("POST /audit/verify-receipt", {"receipt": api("GET /cards/{card}/receipt", card=card)})
    for listing in ("tools", "cards", "events", "deliveries", "folders", "exposed", "policy", "health", "activity"):
        api(f"GET /{listing}")


def test_policy_schedules_conversations_and_cursors_are_as_described(world, api):
    path = {"folders": {"path": str(world.file("../other/a").parent)}, "exposed": {"path": str(world.file(".env"))}}
    for what, body in (path | {"allowed-hosts": {"host": "nowhere.invalid"}}).items():
        api(f"POST /{what}", body), api(f"POST /{what}/remove", body)
    api("POST /schedules", {"name": "tidy", "cron": "0 0 1 1 *", "plan": plan_of("trash", paths=[world.file()])})
    api("POST /schedules/{name}/run", name="tidy"), api("GET /schedules")
    api("POST /schedules/{name}/remove", name="tidy")
    conversation = api("POST /conversations", {"request": "Look."})["conversation"]
    api("POST /conversations/{conversation}/stop", conversation=conversation)
    api("POST /cursors/{name}/ack", vars(world.operator.head()), name="mine")
    api("POST /cursors/{name}/move", {"after": None}, name="mine"), api("POST /cursors/{name}/remove", name="mine")
    with api.client.stream("GET", "/events/stream") as stream:
        [media_type] = api.operations["GET /events/stream"]["responses"]["200"]["content"]
        assert stream.headers["content-type"].startswith(media_type)


@confines
def test_workspaces_are_as_described(world, api):
    workspace = wrap(world, "echo 1 > a").workspace
    api("GET /workspaces"), api("GET /workspaces/{workspace}/diff", workspace=workspace)
    api("POST /workspaces/{workspace}/rewind", {"step": 1}, status=400, workspace=workspace)
    api("POST /workspaces/{workspace}/publish", {"port": 3000}, status=409, workspace=workspace)
    for verb in ("hand-over", "sync", "propose", "discard"):
        api(f"POST /workspaces/{{workspace}}/{verb}", workspace=workspace)
