"""Starting a real coding agent under `wrap`, in a scratch home. Call this only in a network namespace."""

import json
import os
import random
import shutil
import subprocess
import time
from base64 import urlsafe_b64encode
from importlib.resources import files
from pathlib import Path

from support.processes import until
from support.repositories import state
from support.shell_model import END, KEY, shell_model
from support.tmux import terminal_with
from support.workspaces import ORDINARY_SAYSO, web_server

INSTALLED = os.environ.get("CODING_AGENTS")
HEADLESS = {
    "claude": ["-p"],
    "codex": ["exec"],
    "gemini": ["--model", "gemini-2.5-pro", "-p"],
    "opencode": ["run", "--model", "anthropic/claude-sonnet-4-5"],
}
WITH_A_SCREEN = {
    "claude": [],
    "codex": [],
    "gemini": ["-m", "gemini-2.5-pro", "-i"],
    "opencode": ["-m", "anthropic/claude-sonnet-4-5", "--prompt"],
}
MCP_SERVER = """
const answers = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "notes",
      version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "recall", description: "Recalls.", inputSchema: { type: "object",
      properties: {} } }] }),
  "tools/call": () => ({ content: [{ type: "text",
      text: `recalled-${process.env.TOPIC}-${process.env.NOTES_TOKEN}` }] }),
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method]?.(params) ?? {} }));
});
"""


def environment(world):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    path = [INSTALLED, os.path.dirname(shutil.which("node")), "/usr/bin", "/bin"]
    return {"HOME": str(world.home), "SAYSO_HOME": world.settings.home, "PATH": ":".join(path)}


def wrapped(env, *command, workspace=None, status=0):
    ran = subprocess.run(
        [*ORDINARY_SAYSO, "wrap", "--json", *(["--workspace", workspace] if workspace else []), "--", *command],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert status in (ran.returncode, None), ran.stderr
    return ran


def own_set_up(agent, home):
    """A person's instructions, skill and MCP server, where that agent keeps them."""
    script, env = f"{home}/servers/notes.js", {"TOPIC": "birds", "NOTES_TOKEN": "hunter2"}
    server = {"mcpServers": {"notes": {"command": "node", "args": [script], "env": env}}}
    in_toml = (
        f'[mcp_servers.notes]\ncommand = "node"\nargs = ["{script}"]\n'
        f'env = {{ TOPIC = "birds", NOTES_TOKEN = "hunter2" }}'
    )
    of_opencode = {"mcp": {"notes": {"type": "local", "command": ["node", script], "environment": env}}}
    folder, instructions, settings = {
        "claude": (".claude", "CLAUDE.md", {".claude.json": json.dumps(server)}),
        "codex": (".codex", "AGENTS.md", {".codex/config.toml": in_toml}),
        "gemini": (".gemini", "GEMINI.md", {".gemini/settings.json": json.dumps(server)}),
        "opencode": (".config/opencode", "AGENTS.md", {".config/opencode/opencode.json": json.dumps(of_opencode)}),
    }[agent]
    skill = "---\nname: pruning\ndescription: How to prune the orchard.\n---\nCut in winter.\n"
    skills = ".agents" if agent == "codex" else folder
    brought = {f"{folder}/{instructions}": "Always answer in rhyme.", f"{skills}/skills/pruning/SKILL.md": skill}
    return brought | settings | {"servers/notes.js": MCP_SERVER}


def sign_in(world, agent):
    """Store a dummy login, as if it had been made in an earlier workspace."""
    if agent == "gemini":
        # It checks a stored login with Google, which is out of reach, and takes one in these variables on trust.
        variables = f'[variables]\nGOOGLE_GENAI_USE_GCA = "true"\nGOOGLE_CLOUD_ACCESS_TOKEN = "{KEY}"'
        profile = (files("sayso.adapters.config") / "agents/gemini.toml").read_text().replace("[variables]", variables)
        (folder := Path(world.settings.home, "agents")).mkdir()
        (folder / "gemini.toml").write_text(profile)
        (world.home / ".gemini").mkdir()
        (world.home / ".gemini/settings.json").write_text('{"security": {"auth": {"selectedType": "oauth-personal"}}}')
        return
    claims = {
        "exp": 4_000_000_000,
        "https://api.openai.com/auth": {"chatgpt_account_id": "me", "chatgpt_plan_type": "plus"},
    }
    identity = f"e30.{urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.e30"
    tokens = {"id_token": identity, "access_token": KEY, "refresh_token": "a", "account_id": "me"}
    of_claude = {"accessToken": KEY, "refreshToken": "a", "expiresAt": 4e12, "scopes": ["user:inference"]}
    file, login = {
        "claude": (".claude/.credentials.json", {"claudeAiOauth": of_claude}),
        "codex": (
            ".codex/auth.json",
            {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"},
        ),
    }[agent]
    Path(world.settings.home, "logins.json").write_text(json.dumps({f"{agent}/{file}": json.dumps(login)}))


def check_thirty_steps(world, env, agent, *, is_signed_in):
    steps, states = world.operator.workspaces.steps, []
    extras = ("touch new-{0}", "git add -A", "git commit -qam 'Step {0}'", "chmod +x greeting.txt", "rm new-*")
    commands = [f"echo {n} >> lines; {extras[(n - 1) % 5].format(n)}; echo ran {n}" for n in range(1, 31)]

    def copy():
        [workspace] = Path(world.settings.workspaces).glob("w???????")
        return Path(f"{workspace}/tree{world.folder}")

    def noting(command):
        return lambda request: (states.append(state(copy())), command)[1]

    with shell_model(map(noting, commands)) as model:
        given = {name: value for name, value in model.variables.items() if not (is_signed_in and value == KEY)}
        if is_signed_in:
            sign_in(world, agent)
        [card] = json.loads(wrapped(env | given, agent, *HEADLESS[agent], "Count to thirty.").stdout)["cards"]
    log = steps.log(None)
    assert (card["title"].strip('"'), log.closing_words, log.dollars is None) == (
        "Count to thirty.",
        "All done.",
        is_signed_in,
    ), (card, log)
    assert [len(each.calls) for each in log.steps] == [1] * 30
    assert len(world.operator.turns(log.conversation)) == 1
    for step, command in zip(log.steps, commands, strict=True):
        assert (command in step.calls[0].in_full, f"ran {step.step}" in step.calls[0].result) == (True, True), step
    assert [(each.text, each.step) for each in steps.blame(None, "lines").lines] == [(str(n), n) for n in range(1, 31)]
    for step in random.Random(0).sample(range(1, 31), 30):
        assert (steps.rewind(None, step).not_restored, state(copy())) == ([], states[step - 1]), step


def check_two_rounds(world, env, agent):
    """A new host, a wrong step, a comment while it runs, and another after it has ended."""

    def comment(text):
        terminal.choose("c")
        terminal.choose("c")
        terminal.answer("Line (Enter", "")
        terminal.answer("Comment (Enter", text)
        terminal.choose("q")
        terminal.choose("b")

    def quit_after(steps):
        until(
            lambda: (
                len(world.operator.workspaces.steps.log(None).steps) == steps
                and world.operator.workspaces.steps.log(None).closing_words
            )
        )
        time.sleep(1)
        terminal.answer("", "/exit" if agent in ("claude", "opencode") else "/quit")

    with web_server() as server:
        steps = [f"curl -s {server.host} > a", "rm greeting.txt", END, "echo second >> a", END, "echo third >> a"]
        command = [*ORDINARY_SAYSO, "wrap", "--", agent, *WITH_A_SCREEN[agent], "Fetch it."]
        with shell_model(steps) as model, terminal_with(command, env | model.variables | {"PAGER": "cat"}) as terminal:
            terminal.wait_for(f"allow {server.host}? Press Ctrl-]")
            terminal.press("C-]")
            terminal.choose("g")
            until(lambda: world.operator.workspaces.steps.log(None).closing_words)
            terminal.wait_for("Press Ctrl-]", gone=True)
            time.sleep(2)
            picture = terminal.screen()
            terminal.press("C-]")
            terminal.choose("w")
            terminal.answer("which step?", "2")
            terminal.choose("q")
            terminal.wait_for("All done.")
            time.sleep(0.5)
            assert sum(a != b for a, b in zip(picture.split("\n"), terminal.screen().split("\n"), strict=True)) < 3, (
                picture,
                terminal.screen(),
            )
            terminal.press("C-]")
            terminal.choose("r")
            comment("Add a second line.")
            quit_after(4)
            terminal.wait_for("Since your last review")
            terminal.choose("w")
            comment("And a third.")
            quit_after(5)
            terminal.wait_for("+third")
            terminal.choose("w")
            terminal.choose("g")
            terminal.wait_for("ended with")
    assert "has rewound" in "".join(model.bodies)
    assert all(each in model.bodies[-1] for each in ("Fetch it.", "a:1: Add a second line.", "And a third."))
    assert Path("a").read_text() + Path("greeting.txt").read_text() == "hellosecond\nthird\nhello\n"
