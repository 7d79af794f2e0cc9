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
        from support.real_agents import HEADLESS, WITH_A_SCREEN, environment, own_set_up, sign_in, wrapped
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


@pytest.mark.parametrize(
    ("agent", "way"),
    [*((each, "key") for each in HEADLESS), *((each, "login") for each in ("claude", "codex", "gemini"))],
)
def test_thirty_steps_are_recorded_once_blamed_rightly_and_rewound_exactly(agent, way):
    in_a_world(f"""
        from support.real_agents import check_thirty_steps
        check_thirty_steps(world, env, {agent!r}, is_signed_in={way == "login"})
    """)


def test_claudes_subagent_retry_compaction_and_masked_edit_are_recorded():
    in_a_world("""
        import re
        from support.shell_model import END, anthropic, as_stream, shell_model
        secret, file = "ghp_" + "Zq8vT3mKw9" * 3 + "abcdef", str(world.folder / "settings.py")
        Path(file).write_text(f"token = '{secret}'")

        def edit(request):
            old = re.search(r"token = '[^']+'", request)[0]
            return "Edit", dict(file_path=file, old_string=old, new_string=old.upper()[:5] + old[5:])

        delegated = "Agent", dict(description="Help", prompt="Make a file.", subagent_type="general-purpose",
            run_in_background=False)
        summary = as_stream(anthropic(0, "<summary>It has been tidied.</summary>", None, None))
        replies = [("Read", dict(file_path=file)), 500, edit, delegated, "touch made", END, END, summary, "touch last"]
        with shell_model(replies) as model:
            workspace = json.loads(wrapped(env | model.variables, "claude", "-p", "Tidy up.").stdout)["workspace"]
            for prompt in ("/compact", "Once more."):
                wrapped(env | model.variables, "claude", "--continue", "-p", prompt, workspace=workspace)
        log = world.operator.workspaces.steps.log(None)
        found = [(each.prompt, each.calls[0].tool, each.by_subagent, len(each.changes)) for each in log.steps]
        first = [("Read", False, 0), ("Edit", False, 1), ("Agent", False, 0), ("Bash", True, 1)]
        assert found == [*(("Tidy up.", *each) for each in first), ("Once more.", "Bash", False, 1)], found
        assert [each.request for each in world.operator.turns(log.conversation)] == ["Tidy up.", "Once more."]
        assert (log.tokens, secret in "".join(model.bodies)) == (1_100 * (len(model.bodies) - 1), False)
        world.apply(world.operator.queue()[-1])
        assert Path(file).read_text() == f"TOKEN = '{secret}'"
    """)


@pytest.mark.parametrize("agent", HEADLESS)
def test_it_stops_when_more_spending_is_rejected(agent):
    in_a_world(f"""
        import threading
        from support.processes import until
        from support.shell_model import shell_model

        def reject():
            until(world.operator.queue)
            world.operator.reject(world.operator.queue()[0].id)

        world.configure("budget = 0.01")
        threading.Thread(target=reject, daemon=True).start()
        with shell_model(f"touch made-{{n}}" for n in range(30)) as model:
            ran = wrapped(env | model.variables, {agent!r}, *HEADLESS[{agent!r}], "Go on.", status=None)
        assert 1 < len(json.loads(ran.stdout)["cards"][0]["changes"]) < 6, ran
    """)


@pytest.mark.parametrize("agent", HEADLESS)
def test_it_resumes_its_conversation_with_the_comments(agent):
    in_a_world(f"""
        from support.shell_model import END, shell_model
        from sayso.engine.core.card_contents import Comment
        with shell_model(["echo remember-me > a", END, "echo 2 > b"]) as model:
            env |= model.variables
            [card] = json.loads(wrapped(env, {agent!r}, *HEADLESS[{agent!r}], "Make a file.").stdout)["cards"]
            world.operator.reject(card["id"], comments=[Comment(path="a", line=1, text="Add another.")])
            resume = [*ORDINARY_SAYSO, "wrap", "--resume"]
            ran = subprocess.run(resume, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        assert (ran.returncode, "remember-me" in model.bodies[-1]) == (0, True), ran.stderr
        first, second = world.operator.workspaces.steps.log(None).steps
        assert ("a:1: Add another." in second.prompt, "Make a file" in second.prompt) == (True, False), second.prompt
    """)


@pytest.mark.parametrize("agent", HEADLESS)
def test_a_task_in_two_rounds_takes_one_terminal(agent):
    in_a_world(f"""
        from support.real_agents import check_two_rounds
        check_two_rounds(world, env, {agent!r})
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
            sign_in(world, "claude")
        wrapped(env, "claude", "-p", "Hello.")
        headers = seen[-1][0]
        assert (headers["Authorization"], "oauth" in headers["anthropic-beta"],
            asked()) == (f"Bearer {{coding_model.KEY}}", True, [])
    """)


def test_codexs_login_goes_over_the_route_and_another_programs_key_does_not():
    in_a_world("""
        env |= {"OPENAI_BASE_URL": coding_model.start_recalling(seen)["OPENAI_BASE_URL"],
            "OPENAI_API_KEY": "for-another-program"}
        sign_in(world, "codex")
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
        command = [*ORDINARY_SAYSO, "wrap", "--", {agent!r}, *WITH_A_SCREEN[{agent!r}], "Hello there."]
        with pexpect.spawn(command[0], command[1:], env=env, dimensions=(40, 120), timeout=60) as terminal:
            # Some agents wait to be told where the cursor is.
            while (found := terminal.expect_exact([b"Done.", b"\\x1b[6n", pexpect.TIMEOUT])) == 1:
                terminal.send("\\x1b[1;1R")
            assert (found, asked()) == (0, []), (asked(), terminal.before[-1500:])
            terminal.terminate()
    """)
