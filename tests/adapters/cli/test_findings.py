import json
import os
import socket
from urllib.parse import unquote_to_bytes, urljoin, urlsplit

import pytest

from support.world import SECRET

AUDIT = {"calls": [{"name": "audit_folder", "arguments": {"path": "."}}]}
DONE = {"text": "All is well."}


@pytest.fixture
def agent(world):
    """The arguments of a turn in which the model gives these replies."""

    def arguments(*replies):
        (script := world.home / "script.json").write_text(json.dumps({"replies": replies}))
        return "agent", "--goal", "Audit it.", "--model", f"scripted:{script}"

    return arguments


def sarif_run(cli, *arguments, status=0):
    log = cli(*arguments, "--format", "sarif", status=status).json
    [run] = log["runs"]
    assert (log["version"], run["tool"]["driver"]["name"]) == ("2.1.0", "Sayso")
    assert all(run["tool"]["driver"]["rules"][each["ruleIndex"]]["id"] == each["ruleId"] for each in run["results"])
    return run


def artifacts(run):
    return [result["locations"][0]["physicalLocation"]["artifactLocation"] for result in run["results"]]


def test_a_turns_sarif_has_the_findings_of_its_report_and_of_the_same_read(world, cli, agent):
    world.file("photo.jpg.exe"), world.file(".git/HEAD")
    findings = cli.json(*agent(AUDIT, DONE))["findings"]
    run = sarif_run(cli, *agent(AUDIT, DONE))
    assert [(each["ruleId"], each["properties"]["severity"]) for each in run["results"]] == [
        (each["kind"], each["severity"]) for each in findings
    ]
    levels = {each["ruleId"]: each["level"] for each in run["results"]}
    assert (levels["double_extension"], levels["not_checked"]) == ("error", "note")
    assert (run["invocations"][0]["executionSuccessful"], "All is well" in json.dumps(run)) == (True, False)
    assert sarif_run(cli, "read", "audit-folder", ".")["results"] == run["results"]


def test_a_clean_folder_has_an_empty_list_of_results(world, cli):
    assert sarif_run(cli, "read", "audit-folder", ".", "--fail-on", "info")["results"] == []


@pytest.mark.parametrize("name", ["a b#c?d%41", "c:é", "line\nbreak", os.fsdecode(b"caf\xe9")])
@pytest.mark.parametrize("is_inside", [True, False])
def test_a_uri_leads_back_to_the_exact_path(world, cli, agent, monkeypatch, name, is_inside):
    path = world.file(f"{name}.jpg.exe")
    monkeypatch.chdir(world.folder if is_inside else world.root / "tmp")
    audit = {"calls": [{"name": "audit_folder", "arguments": {"path": str(world.folder)}}]}
    for command in (("read", "audit-folder", world.folder), agent(audit, DONE)):
        artifact = artifacts(run := sarif_run(cli, *command))[0]
        assert (artifact["uri"].isascii(), "uriBaseId" in artifact) == (True, is_inside)
        base = run["originalUriBaseIds"][artifact["uriBaseId"]]["uri"] if is_inside else ""
        uri = urlsplit(urljoin(base, artifact["uri"]))
        assert (uri.scheme, unquote_to_bytes(uri.path)) == ("file", os.fsencode(path))


def test_a_subject_that_is_no_path_is_a_logical_location(world, cli):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        [result] = sarif_run(cli, "read", "port-owner", port := listener.getsockname()[1])["results"]
    assert result["locations"] == [
        {
            "physicalLocation": {"artifactLocation": {"uri": ".", "uriBaseId": "SRCROOT"}},
            "logicalLocations": [{"name": f"port {port}"}],
        }
    ]


def test_a_files_name_becomes_no_link_or_placeholder_and_shows_no_secret(world, cli):
    for name in ("a", "b {0} [here](1)", f"c {SECRET}"):
        world.file(name, "x" * 2**20)
    [result] = sarif_run(cli, "read", "find-duplicates", ".")["results"]
    assert r"b {{0}} \[here\](1)" in result["message"]["text"]
    assert SECRET not in json.dumps(result)


@pytest.mark.parametrize("form", ["text", "json", "sarif"])
@pytest.mark.parametrize(("severity", "status"), [("high", 0), ("medium", 4), ("low", 4), ("info", 4)])
def test_fail_on_sets_the_status_and_the_report_is_still_whole(world, cli, agent, form, severity, status):
    world.file(".env", "A=1")
    for command in (("read", "audit-folder", "."), agent(AUDIT, DONE)):
        result = cli(*command, "--format", form, "--fail-on", severity, status=status)
        assert (".env" in result.out, "--fail-on" in result.err) == (True, bool(status))
        assert form == "text" or "error" not in result.json


def test_a_turn_that_gave_up_exits_1_whatever_it_found_and_its_sarif_says_so(world, cli, agent):
    world.file("photo.jpg.exe")
    refused = {"calls": [{"name": "list_folder", "arguments": {"path": str(world.root)}}]}
    run = sarif_run(cli, *agent(AUDIT, refused, DONE), "--max-steps", "2", "--fail-on", "high", status=1)
    [invocation] = run["invocations"]
    assert (bool(run["results"]), invocation["executionSuccessful"]) == (True, False)
    assert [each["level"] for each in invocation["toolExecutionNotifications"]] == ["warning", "error"]


def test_a_refused_read_writes_no_sarif_and_an_unknown_severity_is_bad_usage(world, cli):
    assert cli("read", "audit-folder", world.root, "--format", "sarif", "--fail-on", "info", status=3).out == ""
    assert cli.error("read", "audit-folder", ".", "--fail-on", "grave", status=2)["code"] == "bad_usage"


def test_a_users_read_keeps_its_own_flags_and_cannot_print_into_sarif(world, cli):
    (module := world.home / "own_reads.py").write_text(
        "import sayso\n"
        "@sayso.read\ndef echo(text: str, format: str, fail_on: str): return {'given': [format, fail_on]}\n"
        "@sayso.read\ndef noisy(): print('noise')\n"
    )
    world.configure(f"modules = [{json.dumps(str(module))}]")
    assert "csv" in json.dumps(cli.json("read", "echo", "hi", "--format", "csv", "--fail-on", "never")["result"])
    assert sarif_run(cli, "read", "noisy")["results"] == []
