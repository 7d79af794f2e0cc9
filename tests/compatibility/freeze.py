"""Makes a frozen state folder that holds every type of event and every kind of work.

Run it once for each new format, and keep the old archives. They record where Python and Sayso are, so run it from a
copy of the checkout in /tmp, with an environment on the system's Python:

unshare --map-root-user --mount --net .venv-test/bin/python tests/compatibility/freeze.py NAME
"""

import json
import os
import socket
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

from sayso import Failure, OutcomeUnknown, Sayso
from sayso.adapters.config.settings import load_settings

sys.path.insert(0, str(Path(__file__).parents[1]))

from support import upstream
from support.mcp import connected
from support.shell_model import install_small_agent, shell_model
from support.workspaces import web_server

HERE, ROOT = Path(__file__).parent.resolve(), Path("/mnt")
ENVIRONMENT = {
    "HOME": f"{ROOT}/home",
    "SAYSO_HOME": f"{ROOT}/state",
    "SAYSO_HOST_NAME": "frozen",
    "SAYSO_SANDBOX": "off",
}
MODULE = "def greet(name: str):\n    return f'Hello, {name}'\n"
SWITCHES = """
import os, pathlib, sayso

@sayso.action(fingerprint=lambda name: os.path.exists(name), undo=lambda name: os.unlink(name))
def switch_on(name: str):
    pathlib.Path(name).touch()
"""


def sayso(*arguments):
    done = subprocess.run([sys.executable, "-m", "sayso", *arguments, "--json"], input=b"", capture_output=True)
    return (json.loads(done.stdout).get("cards") or [{}])[0].get("id")


def do(*arguments):
    sayso("approve", card := sayso("plan", *arguments)), sayso("run", card)
    return card


def fill():
    Path("old.txt").write_text("old\n"), Path("junk").write_text("junk\n")
    sayso("allow", "."), sayso("allow", ".."), sayso("allow", "..", "--remove")
    os.unlink(ROOT / "state/head.json"), sayso("audit", "accept")
    Path(".env").touch(), sayso("expose", ".env"), sayso("expose", ".env", "--remove"), Path(".env").unlink()
    sayso("read", "list-folder", "."), sayso("read", "list-folder", "/"), sayso("plan", "trash", "absent")
    sayso("audit", "erase", "--card", do("write-file", "erased.txt", "--content", "erased"))
    sayso("snapshots", "--prune", "--before", "0s")
    do("undo", do("trash", "junk"))
    do("edit-file", "old.txt", "--old", "old", "--new", "new")
    do("command", "mkdir made; echo 1 > made/caf$'\\351'; rm junk")
    do("command", "mv old.txt renamed.txt")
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


def fill_with_other_work():
    """Run the kinds of work that `fill` does not, in a folder of their own."""
    os.environ.update(SAYSO_SANDBOX="auto", SAYSO_TOKEN_TTL_SECONDS="120", SAYSO_MODULES=f"{ROOT}/switches.py")
    (ROOT / "switches.py").write_text(SWITCHES), (ROOT / "home/more").mkdir(), os.chdir(ROOT / "home/more")
    Path("moved").write_text("moved\n"), Path("trashed").write_text("trashed\n"), sayso("allow", ".")
    # An undo compares modification times to the nanosecond, and the archive keeps only microseconds.
    os.utime("moved", (1, 1)), os.utime("trashed", (1, 1))
    do("move", "moved", "--to", "new/"), do("trash", "trashed")
    do("command", "echo rehearsed > rehearsed"), do("command", "echo confined > confined", "--no-rehearse")
    do("command", "mv rehearsed renamed")
    do("undo", do("switch-on", f"{ROOT}/home/more/undone")), do("switch-on", f"{ROOT}/home/more/on")
    for action in ("terminate", "kill"):
        with subprocess.Popen(["sleep", "60"]) as child:
            do("set-priority", str(child.pid), "--nice", "5"), do(action, str(child.pid))
    for action, target in (("block-port", "9"), ("block-address", "203.0.113.9"), ("unblock", "9")):
        sayso("approve", card := sayso("plan", action, target), "--confirm", target), sayso("run", card)
    os.chdir(ROOT)
    # The card records this command, so a script keeps the checkout's path out of the archive.
    Path("upstream.sh").write_text(f"exec {sys.executable} -P {upstream.__file__}")
    with connected("mcp", "gate", "--", "sh", "upstream.sh") as gate:
        gate("list_gated_tools")
        sayso("approve", card := gate.card("echo", text="hello")["id"]), sayso("run", card)
        gate("wait_for_card", card=card)
    # These two stay open, the second stacked on the first.
    with Sayso.open() as program:
        first = program.propose("write_file", path=ROOT / "home/more/open", content="first")
        program.propose("edit_file", plan=first.plan, path=ROOT / "home/more/open", old="first", new="second")


def start_repository(name):
    (ROOT / "home" / name).mkdir()
    os.chdir(ROOT / "home" / name)
    sayso("allow", ".")
    start = "git init -qb main --template=; git config user.name Tester; git config user.email tester@example.org"
    subprocess.run(f"{start}; echo out > .gitignore; git add -A; git commit -qm First", shell=True, check=True)


def fill_with_a_task():
    """Run a combined card that commits, and that makes a file which git ignores."""
    start_repository("task")
    with Sayso.open() as program:
        plan = program.propose("write_file", path="a", content="a").plan
        program.propose("command", plan=plan, command="touch out; git add a; git commit -qm Second")
        program.run(program.approve(program.combine(plan).id).id)


def wrap(script, *options):
    command = [sys.executable, "-m", "sayso", "wrap", "--json", *options, "--", "bash", "-c", script]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def fill_with_workspaces():
    """Apply one workspace's work, discard another, and leave a third with unapplied work."""
    (ROOT / "home/wrapped").mkdir(), os.chdir(ROOT / "home/wrapped"), sayso("allow", ".")
    Path("kept").write_text("1\n"), sayso("allow", "--host", "example.org")
    sayso("allow", "--host", "example.org", "--remove"), subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    refused = "exec 3<>/dev/tcp/127.0.0.1/61080; printf 'CONNECT 169.254.0.9:9 HTTP/1.0\\r\\n\\r\\n' >&3; cat <&3"
    with socket.create_server(("127.0.0.1", 5000)):
        first = wrap(f"echo 2 >> kept; echo > /dev/tcp/127.0.0.1/5000; {refused}", "--port", "5000")
    do("allow-host", first["workspace"], "--host", "example.org")
    sayso("approve", card := first["cards"][0]["id"]), sayso("run", card)
    sayso("workspace", "discard", wrap("touch dropped")["workspace"])
    os.environ["SAYSO_WORKSPACE_PROCESSES"] = "2"
    wrap("sleep 60 & sleep 60 & wait", "--save", "--env", "MODE=test"), os.environ.pop("SAYSO_WORKSPACE_PROCESSES")
    sayso("allow", "--host", "example.net", "--token-from", "INDEX_TOKEN")
    sayso("workspace", "sync", wrap("echo 3 >> kept")["workspace"])


def fill_with_an_install():
    """Apply a card that brings one large package and removes another. Their lists are kept outside the log."""
    (ROOT / "home/installed").mkdir(), os.chdir(ROOT / "home/installed"), sayso("allow", ".")
    package = "mkdir -p node_modules/{0}; for n in $(seq 101); do echo {0} $n > node_modules/{0}/$n; done"
    package += "; touch -d @1 node_modules/{0}/*"
    subprocess.run(f"echo {{}} > package.json; {package.format('old')}", shell=True, check=True)
    sayso("approve", card := wrap(f"rm -r node_modules/old; {package.format('new')}")["cards"][0]["id"])
    sayso("run", card)


def fill_with_steps():
    """Leave a recorded agent's work, which reached its model off the route too, and was rewound."""
    (ROOT / "home/recorded").mkdir(), os.chdir(ROOT / "home/recorded"), sayso("allow", ".")
    start, program = install_small_agent(SimpleNamespace(home=ROOT / "home", settings=load_settings()))
    commands = ["echo 1 > a", "curl -s -d {} 127.0.0.1:5000/api/chat; echo 2 > b"]
    with shell_model(commands, tokens=100_000) as model, web_server(address="127.0.0.1", port=5000):
        options = ["--port", "5000", "--budget", "0.5"]
        command = [
            sys.executable,
            "-m",
            "sayso",
            *start[start.index("wrap") :],
            *options,
            *program,
            "anthropic",
            "Work.",
        ]
        with subprocess.Popen(
            command, env=os.environ | model.variables, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as wrapper:
            asked = next(line for line in wrapper.stderr if "more?" in line)
            sayso("approve", sayso("show", asked.split()[-1]))
            wrapper.communicate()
    sayso("workspace", "rewind", "2"), sayso("workspace", "propose")


def fill_with_work_in_git():
    """Apply a stash, a tag and a new worktree. Leave a workspace with a commit, a conflict and a private home."""
    start_repository("stashed")
    card = do("command", "echo 1 > a; git stash -qu; git tag v1; git worktree add -q tree -b side")
    sayso("audit", "receipt", card, "--output", f"{ROOT}/receipt.json")

    start_repository("unapplied")
    Path("both").write_text("base\n")
    Path(".env").write_text("hidden\n")
    commit = "echo 1 > committed; git add committed; git commit -qm Second"
    rest = "echo 2 > staged; git add staged; echo 3 > out; echo agent > both; echo remembered > ~/transcript"
    workspace = wrap(f"{commit}; {rest}")["workspace"]
    Path("both").write_text("person\n")
    sayso("workspace", "sync", workspace)
    sayso("workspace", "propose", workspace)


def fill_with_a_second_round_and_a_push():
    """Join a running workspace, send its card back with a comment, and push the signed result."""
    start_repository("landed")
    setup = f"""ssh-keygen -qt ed25519 -N '' -C tester -f {ROOT}/key; git clone -q --bare . {ROOT}/remote.git
        git config gpg.format ssh; git config user.signingKey {ROOT}/key; git config commit.gpgSign true
        git remote add origin {ROOT}/remote.git"""
    subprocess.run(setup, shell=True, check=True)
    script = "echo $RANDOM >> new; git add new; git commit -qm New; echo ready >&2; read line || true"
    command = [sys.executable, "-m", "sayso", "wrap", "--json", "--check", "true", "--", "bash", "-c", script]
    with subprocess.Popen(command, text=True, **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)) as first:
        assert "ready\n" in iter(first.stderr.readline, "")
        sayso("workspace", "publish", "3000")
        subprocess.run([sys.executable, "-m", "sayso", "workspace", "shell"], input=b"exit\n", check=True)
        card = json.loads(first.communicate("\n")[0])["cards"][0]["id"]
    sayso("reject", card, "--comment", "new:1=Make it two.")
    sayso("approve", card := sayso("wrap", "--resume")), sayso("run", card), do("push")


def fill_with_a_workflow():
    """Resolve an unknown card, reopen one that needs another, fire a schedule and leave one in place."""

    def charge(cents: int):
        raise OutcomeUnknown

    (ROOT / "home/flow").mkdir(), os.chdir(ROOT / "home/flow"), sayso("allow", ".")
    with Sayso.open(service="shop", version="1") as program:
        program.action(charge)
        first = program.propose("charge", cents=1)
        program.approve(program.propose("charge", cents=2, needs=first.id).id)
        with suppress(Failure):
            program.run(program.approve((first := program.edit(first.id, cents=3)).id).id)
        program.resolve(first.id, "done", note="It is on the statement.")
    Path("plan.yaml").write_text("cards: [{action: write_file, args: {path: note, content: text}, key: a}]")
    for name in ("kept", "removed"):
        sayso("schedule", "add", name, "--cron", "@daily", "--timezone", "UTC", "--file", "plan.yaml")
    sayso("schedule", "run", "kept"), sayso("schedule", "remove", "removed")


if __name__ == "__main__":
    subprocess.run(["mount", "-t", "tmpfs", "none", ROOT], check=True)
    os.environ.clear(), os.environ.update(ENVIRONMENT, PATH=os.defpath)
    (ROOT / "home/work").mkdir(parents=True), os.chdir(ROOT / "home/work")
    fill(), fill_with_other_work(), fill_with_a_task(), fill_with_workspaces(), fill_with_an_install()
    fill_with_steps(), fill_with_a_second_round_and_a_push(), fill_with_work_in_git(), fill_with_a_workflow()
    sayso("audit", "checkpoint", "--output", f"{ROOT}/checkpoint.txt"), sayso("events", "--cursor", "reader")
    sayso("audit", "export", "--attachments", "--output", f"{ROOT}/export.jsonl")
    (ROOT / "state/sayso.db.reserve").unlink(missing_ok=True)
    # This cache describes the machine that the archive was made on.
    (ROOT / "state/etc.json").unlink()
    with tarfile.open(HERE / f"{sys.argv[1]}.tar.xz", "x:xz") as archive:
        for name in ("home", "state", "export.jsonl", "checkpoint.txt", "receipt.json", "switches.py"):
            archive.add(ROOT / name, name)
