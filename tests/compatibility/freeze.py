"""Makes a frozen state folder that holds every type of event. Run it once for each new format, and keep the old ones.

unshare --map-root-user --mount .venv-test/bin/python tests/compatibility/freeze.py NAME
"""

import json
import os
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sayso import Sayso

HERE, ROOT = Path(__file__).parent.resolve(), Path("/mnt")
ENVIRONMENT = {
    "HOME": f"{ROOT}/home",
    "SAYSO_HOME": f"{ROOT}/state",
    "SAYSO_HOST_NAME": "frozen",
    "SAYSO_SANDBOX": "off",
}
MODULE = "def greet(name: str):\n    return f'Hello, {name}'\n"


def sayso(*arguments):
    done = subprocess.run([sys.executable, "-m", "sayso", *arguments, "--json"], capture_output=True, check=False)
    return (json.loads(done.stdout).get("cards") or [{}])[0].get("id")


def do(*arguments):
    sayso("approve", card := sayso("plan", *arguments)), sayso("run", card)
    return card


def fill():
    Path("old.txt").write_text("old\n"), Path("junk").write_text("junk\n")
    sayso("allow", "."), sayso("allow", ".."), sayso("allow", "..", "--remove")
    os.unlink(ROOT / "state/head.json"), sayso("audit", "accept")
    sayso("read", "list-folder", "."), sayso("read", "list-folder", "/"), sayso("plan", "trash", "absent")
    sayso("audit", "erase", "--card", do("write-file", "erased.txt", "--content", "erased"))
    sayso("snapshots", "--prune", "--before", "0s")
    do("undo", do("trash", "junk"))
    do("edit-file", "old.txt", "--old", "old", "--new", "new")
    do("command", "mkdir made; echo 1 > made/caf$'\\351'; rm junk")
    sayso("run", card := sayso("edit", sayso("plan", "trash", "made"), "--set", "reason=why"))
    sayso("reject", card), sayso("approve", card)
    sayso("token", "create", "phone", "--role", "reviewer"), sayso("token", "create", "old", "--role", "agent")
    sayso("token", "revoke", "old"), sayso("webhook", "add", "http://127.0.0.1:9/hook")
    sayso("policy", "trust", "laptop", f"ed25519:{'0' * 64}"), sayso("policy", "distrust", "laptop")
    sayso("policy", "require", "--all", "--reviewers", "2"), sayso("approve", sayso("plan", "trash", "made"))
    sayso("policy", "drop", "--all")
    replies = [{"calls": [{"name": "list_folder", "arguments": {"path": "."}}]}, {"text": "Nothing to do."}]
    (ROOT / "script.json").write_text(json.dumps({"replies": replies}))
    sayso("agent", "--goal", "Look around.", "--model", f"scripted:{ROOT}/script.json")
    with Sayso.open() as program, Sayso.open() as other:
        exec(MODULE, names := {"__name__": "greetings"})
        program.action(names["greet"])
        (agent := program.agent("bot")).look("list_folder", path=".")
        card, _ = (agent.propose("greet", key=key, name="you") for key in "ab")
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(program.wait, card.id, until="finished")
            other.run(other.approve(other.refresh(card.id).id).id), waiting.result()
    os.environ["SAYSO_TOKEN_TTL_SECONDS"] = "0.01"
    sayso("plan", "trash", "made"), sayso("allow", ".")
    (ROOT / "state/config.toml").write_text('token_ttl_seconds = 120\ndeny_commands = [{ command = "git push" }]\n')


if __name__ == "__main__":
    subprocess.run(["mount", "-t", "tmpfs", "none", ROOT], check=True)
    os.environ.clear(), os.environ.update(ENVIRONMENT, PATH=os.defpath)
    (ROOT / "home/work").mkdir(parents=True), os.chdir(ROOT / "home/work")
    fill()
    sayso("audit", "export", "--attachments", "--output", f"{ROOT}/export.jsonl")
    with tarfile.open(HERE / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
        for name in ("home", "state", "export.jsonl"):
            archive.add(ROOT / name, name)
