"""Real coding agents, wrapped. `ops/test --agents` installs them and runs this."""

import pytest

from support.processes import in_namespaces
from support.real_agents import HEADLESS, INSTALLED

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not INSTALLED, reason="needs ops/test --agents")]


def in_a_world(code):
    """Run code that has a `world` with a repository, and an `env` with no key, where there is no network."""
    start = """
        import json
        from support import coding_model
        from support.real_agents import HEADLESS, environment, own_set_up, wrapped
        from support.repositories import shell, start_repository, state
        from support.workspaces import ORDINARY_SAYSO, at_home

        with World(root) as world:
            start_repository(world.folder, {"greeting.txt": "hello\\n"})
            env, seen = environment(world), []
            asked = lambda: [card.target for card in map(world.operator.card, proposed())
                if card.action == "allow_host"]
            proposed = lambda: [each.stream for each in world.records() if each.type == "card.proposed"]
    """
    in_namespaces(start.rstrip() + code.replace("\n", "\n    "), "--net", "--mount", seconds=180)


@pytest.mark.parametrize("agent", HEADLESS)
def test_it_edits_runs_a_command_and_commits_and_that_is_one_card(agent):
    in_a_world(f"""
        before = state(world.folder)
        ran = wrapped(env | coding_model.start(world.folder / "greeting.txt"), {agent!r}, *HEADLESS[{agent!r}],
            "Greet the world.")
        assert state(world.folder) == before
        assert proposed() == [card["id"] for card in json.loads(ran.stdout)["cards"]] != [], ran.stderr

        world.apply(card := world.operator.card(proposed()[0]))
        assert card.steps[-1].startswith("outside  /tmp/env: kept"), card.steps
        seen = shell("git log --format=%s; git status --short; cat greeting.txt keys-seen", world.folder)
        assert seen == "Greet the world\\nFirst\\nhello world\\n0\\n", (seen, ran.stderr)
        assert not shell(f"grep -rlF {{coding_model.KEY}} {{root}}", check=False)
        world.apply(world.review.undo(card.id))
        assert state(world.folder) == before
    """)


@pytest.mark.parametrize("agent", HEADLESS)
def test_it_uses_the_persons_instructions_skill_and_mcp_server(agent):
    in_a_world(f"""
        at_home(world, own_set_up({agent!r}, world.home))
        ran = wrapped(env | coding_model.start_recalling(seen), {agent!r}, *HEADLESS[{agent!r}], "$pruning Recall.")
        sent = json.dumps([body for _, body in seen])
        missing = [each for each in ("answer in rhyme", "prune the orchard", "recalled-birds-undefined")
            if each not in sent]
        assert (missing, "hunter2" in sent, asked()) == ([], False, []), (missing, asked(), ran.stderr, sent[-1500:])
    """)


def test_claude_keeps_its_model_and_obeys_its_administrator():
    in_a_world("""
        at_home(world, {".claude/settings.json": '{"model": "haiku"}'})
        shell(f"cp -a /etc {root}/etc; mkdir -p {root}/etc/claude-code; mount --bind {root}/etc /etc")
        Path("/etc/claude-code/managed-settings.json").write_text('{"permissions": {"deny": ["Bash"]}}')
        wrapped(env | coding_model.start_recalling(seen), "claude", "-p", "Hello.")
        tools = [tool["name"] for tool in seen[-1][1]["tools"]]
        assert ("haiku" in seen[-1][1]["model"], "Read" in tools, "Bash" in tools) == (True, True, False), tools
    """)


def test_gemini_obeys_its_administrator():
    in_a_world("""
        shell(f"cp -a /etc {root}/etc; mkdir -p {root}/etc/gemini-cli/policies; mount --bind {root}/etc /etc")
        rule = ["[[rule]]", 'toolName = "run_shell_command"', 'decision = "deny"', "priority = 100"]
        Path("/etc/gemini-cli/policies/a.toml").write_text(os.linesep.join(rule))
        wrapped(env | coding_model.start_recalling(seen), "gemini", *HEADLESS["gemini"], "Hello.")
        tools = [each["name"] for group in seen[-1][1]["tools"] for each in group["functionDeclarations"]]
        assert ("replace" in tools, "run_shell_command" in tools) == (True, False), tools
    """)


@pytest.mark.parametrize("kind", ["token", "login"])
def test_claudes_subscription_goes_over_the_route(kind):
    in_a_world(f"""
        env["ANTHROPIC_BASE_URL"] = coding_model.start_recalling(seen)["ANTHROPIC_BASE_URL"]
        if {kind!r} == "token":
            env["CLAUDE_CODE_OAUTH_TOKEN"] = coding_model.KEY
        else:
            login = dict(accessToken=coding_model.KEY, refreshToken="a", expiresAt=4e12, scopes=["user:inference"])
            stored = {{"claude/.claude/.credentials.json": json.dumps({{"claudeAiOauth": login}})}}
            (root / "state/logins.json").write_text(json.dumps(stored))
        wrapped(env, "claude", "-p", "Hello.")
        headers = seen[-1][0]
        assert (headers["Authorization"], "oauth" in headers["anthropic-beta"],
            asked()) == (f"Bearer {{coding_model.KEY}}", True, [])
    """)


def test_codexs_login_goes_over_the_route_and_another_programs_key_does_not():
    in_a_world("""
        import base64
        env |= {"OPENAI_BASE_URL": coding_model.start_recalling(seen)["OPENAI_BASE_URL"],
            "OPENAI_API_KEY": "for-another-program"}
        claims = json.dumps({"exp": 4_000_000_000, "https://api.openai.com/auth": {"chatgpt_account_id": "me",
            "chatgpt_plan_type": "plus"}})
        identity = f"e30.{base64.urlsafe_b64encode(claims.encode()).decode().rstrip('=')}.e30"
        tokens = dict(id_token=identity, access_token=coding_model.KEY, refresh_token="a", account_id="me")
        login = {"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2099-01-01T00:00:00Z"}
        (root / "state/logins.json").write_text(json.dumps({"codex/.codex/auth.json": json.dumps(login)}))
        wrapped(env, "codex", "exec", "Hello.")
        headers = seen[-1][0]
        assert (headers["Authorization"], headers["chatgpt-account-id"], asked()) == (f"Bearer {coding_model.KEY}",
            "me", [])
    """)


@pytest.mark.parametrize(
    "command",
    [
        *(f"gemini {flags} -m gemini-2.5-pro -p Hello" for flags in ("-y", "--approval-mode plan")),
        *(f"codex {flags} exec Hello" for flags in ("--yolo", "-a never", "--search")),
        "gemini mcp list",
        "claude mcp list",
    ],
)
def test_the_persons_flags_work(command):
    in_a_world(f"""
        wrapped(env | coding_model.start(world.folder / "greeting.txt", seen), *{command.split()!r})
        assert "--search" not in {command!r} or "web" in json.dumps(seen[0][1]["input"][0]).lower()
    """)


@pytest.mark.parametrize("agent", HEADLESS)
def test_its_first_start_on_a_terminal_needs_no_dialog_and_no_card(agent):
    in_a_world(f"""
        import pexpect
        env |= coding_model.start_recalling(seen) | {{"TERM": "xterm-256color"}}
        given = {{"gemini": ["-m", "gemini-2.5-pro", "-i"], "opencode": ["-m", "anthropic/claude-sonnet-4-5",
            "--prompt"]}}
        command = [*ORDINARY_SAYSO, "wrap", "--", {agent!r}, *given.get({agent!r}, []), "Hello there."]
        with pexpect.spawn(command[0], command[1:], env=env, dimensions=(40, 120), timeout=60) as terminal:
            # Some agents wait to be told where the cursor is.
            while (found := terminal.expect_exact([b"Done.", b"\\x1b[6n", pexpect.TIMEOUT])) == 1:
                terminal.send("\\x1b[1;1R")
            assert (found, asked()) == (0, []), (asked(), terminal.before[-1500:])
            terminal.terminate()
    """)
