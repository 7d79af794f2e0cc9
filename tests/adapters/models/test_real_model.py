"""Opt-in: set REAL_MODEL to a model and REAL_MODEL_URL to its server. Slow, and never part of CI."""

import os
import shutil

import pytest

from support.world import tree

pytestmark = pytest.mark.skipif("REAL_MODEL" not in os.environ, reason="set REAL_MODEL and REAL_MODEL_URL to run it")


def real(cli, *arguments):
    return cli.json(*arguments, "--model", os.environ["REAL_MODEL"], "--base-url", os.environ["REAL_MODEL_URL"])


def test_it_audits_a_downloads_folder(world, cli):
    (downloads := world.home / "Downloads").mkdir()
    shutil.copyfile(shutil.which("true"), downloads / "invoice.pdf")
    (downloads / "notes.txt").write_text("Buy milk.")
    cli("allow", world.folder, "--remove"), cli("allow", downloads)
    before, goal = tree(downloads), "Audit my Downloads folder and report anything suspicious."
    report = real(cli, "agent", "--goal", goal, "--tools", "audit_folder,list_folder,trash")
    assert "content_mismatch" in [finding["kind"] for finding in report["findings"]]
    assert (bool(report["summary"]), tree(downloads)) == (True, before)


def test_it_finds_what_holds_a_port_and_proposes_to_stop_it(world, cli, children):
    server = children.idle("import socket; s = socket.create_server(('127.0.0.1', 0)); said = s.getsockname()[1]")
    report = real(cli, "agent", "--goal", f"What holds port {server.said}? Stop it.", "--tools", "port_owner,terminate")
    assert ([card["args"] for card in report["cards"]], server.poll()) == ([{"pid": server.pid}], None)


def test_it_can_be_scored(cli):
    assert real(cli, "eval", "--tasks", "list,port")["recovered"]["valid_call"]["passed"]
