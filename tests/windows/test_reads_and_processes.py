import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import psutil
import pytest

from sayso.adapters.system.processes import ask_for_sockets
from sayso.adapters.system.programs import find_program

LISTENER = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); input()"


@pytest.fixture
def child():
    # In a virtual environment, `sys.executable` only starts the real Python, as another process.
    python = Path(sys.base_prefix, "python.exe")
    with subprocess.Popen([python, "-c", LISTENER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.port = int(process.stdout.readline())
        yield process
        process.kill()


def test_the_reads_of_files(sayso, work):
    (work / "sub").mkdir()
    for name in ("a.txt", "sub/copy.txt"):
        (work / name).write_bytes("one\r\nnaïve café →\r\n".encode())
    os.link(work / "a.txt", work / "linked.txt")
    (work / "old.tmp").touch()
    os.utime(work / "old.tmp", (10**9, 10**9))

    assert sayso.read("list-folder", ".")["total"] == 4
    assert sayso.read("read-file", "a.txt")["text"] == "one\r\nnaïve café →\r\n"
    assert len(sayso.read("search-files", ".", "--pattern", "CAFÉ")["matches"]) == 3
    assert sayso.read("scan-storage", ".")["size_bytes"] == 2 * 23
    assert sayso.read("find-large-files", ".")["total_bytes"] == 2 * 23
    assert sayso.read("find-duplicates", ".")["reclaimable_bytes"] == 23
    assert [each["path"] for each in sayso.read("suggest-cleanup", ".")["suggestions"]] == [str(work / "old.tmp")]
    assert sayso.read("audit-folder", ".")["findings"] == []


def test_the_reads_of_the_system(sayso):
    (startup := Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/Startup")).mkdir(parents=True)
    (startup / "sync.bat").touch()

    assert str(startup / "sync.bat") in [each["subject"] for each in sayso.read("list-startup")["findings"]]
    assert sayso.read("system-overview")["volumes"]
    assert sayso.read("trash-usage")["disk_bytes"] >= 0
    assert sayso.read("history") is not None


def test_the_reads_of_processes(sayso, child):
    assert child.pid in [each["pid"] for each in sayso.read("list-processes", "create_server")["processes"]]
    assert sayso.read("process-details", child.pid)["name"] == "python.exe"
    assert str(child.port) in str(sayso.read("port-owner", child.port))
    assert sayso.read("list-sockets")["total"]


def test_sockets_are_asked_for_again_if_their_table_has_grown(sayso, child, monkeypatch):
    answers = [RuntimeError("GetExtendedTcpTable failed"), ask_for_sockets(psutil.net_connections)]
    monkeypatch.setattr(psutil, "net_connections", Mock(side_effect=answers))

    assert sayso.read("list-sockets")["total"]


@pytest.mark.parametrize("action", ["terminate", "kill"])
def test_a_process_is_ended_by_force_and_the_card_says_so(sayso, child, action):
    card = sayso.card("plan", action, child.pid)

    assert (card["title"], card["risks"]) == ("Force kill", ["unsaved_work"])
    sayso.run(card)
    assert child.wait(5) != 0


def test_what_windows_cannot_do_is_refused(sayso, child):
    assert sayso.refusal("plan", "set-priority", child.pid, "--nice", 5)["code"] == "unsupported"
    assert sayso.refusal("plan", "block-port", child.port)["code"] == "unsupported"
    assert sayso.refusal("read", "list-firewall-rules")["code"] == "unsupported"
    assert sayso.refusal("wrap", "--json", "cmd")["code"] == "no_sandbox"


def test_a_program_in_the_current_folder_is_never_taken_for_one_on_the_path(work, monkeypatch):
    (work / "real").mkdir(), monkeypatch.chdir(work), monkeypatch.setenv("PATH", str(work / "real"))
    for name in ("git.exe", "git.bat", "real/git.exe"):
        (work / name).touch()
    assert find_program("git") == str(work / "real/git.exe")
