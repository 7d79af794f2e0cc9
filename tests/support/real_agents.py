"""Starting a real coding agent under `wrap`, in a scratch home. Call this only in a network namespace."""

import json
import os
import shutil
import subprocess

from support.workspaces import ORDINARY_SAYSO

INSTALLED = os.environ.get("CODING_AGENTS")
HEADLESS = {
    "claude": ["-p"],
    "codex": ["exec"],
    "gemini": ["--model", "gemini-2.5-pro", "-p"],
    "opencode": ["run", "--model", "anthropic/claude-sonnet-4-5"],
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


def wrapped(env, *command):
    ran = subprocess.run(
        [*ORDINARY_SAYSO, "wrap", "--json", "--", *command],
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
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
    files = {f"{folder}/{instructions}": "Always answer in rhyme.", f"{skills}/skills/pruning/SKILL.md": skill}
    return files | settings | {"servers/notes.js": MCP_SERVER}
