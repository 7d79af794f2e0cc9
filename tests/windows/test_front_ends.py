import json
import subprocess
import sys
from pathlib import Path

import httpx2

SAYSO = [sys.executable, "-m", "sayso"]


def printed_by(*arguments):
    done = subprocess.run([*SAYSO, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
    assert done.returncode == 0, done
    return done.stdout.decode()


def test_the_demo_runs_and_prints_utf_8():
    printed = printed_by("demo")

    assert "→ approved" in printed
    assert "Restored 1 item" in printed
    assert "The scratch folder is gone" in printed


def test_doctor_finds_no_fault(sayso):
    assert [check for check in sayso("doctor")["checks"] if check["status"] == "failed"] == []


def test_review_takes_a_key_from_the_console(sayso, work):
    sayso("plan", "write-file", "a.txt", "--content", "é →")
    typist = [sys.executable, Path(__file__).with_name("typist.py"), "g", *SAYSO, "review"]
    done = subprocess.run(typist, capture_output=True, creationflags=subprocess.CREATE_NO_WINDOW, timeout=120)

    assert done.returncode == 0, done
    assert (work / "a.txt").read_text("utf-8") == "é →"


def test_a_card_is_edited_in_an_editor_whose_path_has_backslashes(sayso, scratch, monkeypatch):
    script = "import sys, pathlib; p = pathlib.Path(sys.argv[3]); p.write_text(p.read_text().replace(*sys.argv[1:3]))"
    (editor := scratch / "editor.py").write_text(script)
    monkeypatch.setenv("EDITOR", f'"{sys.executable}" {editor} first second')
    card = sayso.card("plan", "write-file", "a.txt", "--content", "first")

    assert json.loads(printed_by("edit", card["id"], "--json"))["cards"][0]["args"]["content"] == "second"


def test_an_export_verifies_against_a_checkpoint(sayso, scratch):
    sayso.do("write-file", "é →.txt", "--content", "x")
    sayso("audit", "checkpoint", "--output", checkpoint := scratch / "checkpoint.txt")
    sayso("audit", "export", "--output", export := scratch / "log.jsonl")
    (piped := scratch / "piped.jsonl").write_bytes(printed_by("audit", "export").encode())

    for each in (export, piped):
        assert b"\r" not in each.read_bytes()
        sayso("audit", "verify", each, "--checkpoint", checkpoint, "--key", printed_by("key").split()[0])


def test_an_mcp_client_reads_and_proposes(sayso, work):
    (work / "é →.txt").touch()
    with subprocess.Popen([*SAYSO, "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def send(**message):
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n")
            server.stdin.flush()
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        send(id=1, method="initialize", params=client)
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "list_folder", "arguments": {"path": str(work)}})
        send(id=3, method="tools/call", params={"name": "trash", "arguments": {"paths": [str(work / "é →.txt")]}})

    assert server.returncode == 0
    assert sayso.card("queue")["args"]["paths"] == [str(work / "é →.txt")]


def test_the_server_shows_approves_and_runs_a_card(sayso, work):
    card = sayso.card("plan", "write-file", "a.txt", "--content", "é →")
    token = sayso("token", "create", "tester", "--role", "reviewer")["token"]
    with subprocess.Popen([*SAYSO, "serve", "--port", "0"], stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            url = server.stdout.readline().split()[2].rstrip(".")
            with httpx2.Client(base_url=url, trust_env=False, timeout=60, follow_redirects=True) as client:
                client.headers["Authorization"] = f"Bearer {token}"
                assert "é →" in client.get(f"/cards/{card['id']}").text
                for step in (f"cards/{card['id']}/approve", f"plans/{card['plan']}/run"):
                    client.post(f"/api/v1/{step}").raise_for_status()
        finally:
            server.kill()

    assert (work / "a.txt").read_text("utf-8") == "é →"
