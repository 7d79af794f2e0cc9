"""The agent comes with the person's set-up, and uses the credential that it would outside.

A script stands in for it.
"""

import json
import tomllib

import pytest

from support.sandbox import confines, needs
from support.workspaces import at_home, on_path, said_by, web_server, wrap
from support.world import SECRET, refused

pytestmark = [confines, needs("curl")]
KEY = "key-" + "that-stays-outside"
ASK = 'curl -s -d "{{}}" {} {}'.format


@pytest.fixture(autouse=True)
def agents(world, monkeypatch):
    at_home(
        world, {f"bin/{name}": '#!/bin/bash\neval "${@: -1}"' for name in ("claude", "codex", "gemini", "opencode")}
    )
    on_path(world, monkeypatch, "bin")


@pytest.fixture
def model():
    with web_server(lambda request: request.answer(str(request.headers).encode())) as server:
        yield server


def sign_in_inside(world, program, name, text):
    wrap(world, f"mkdir -p $(dirname ~/{name}); echo '{text}' > ~/{name}", program=program)


@pytest.mark.slow
def test_instructions_skills_servers_and_the_model_are_there_without_their_secrets(world, monkeypatch):
    server = {"command": "sh", "args": [f"{world.home}/servers/a.sh", f"{world.home}/papers", "--api-key", "hunter2"]}
    servers = {
        "a": server | {"env": {"MODE": "fast", "PAT": SECRET}},
        "b": {"url": "https://mcp.example/", "headers": {"X": "hunter2"}},
    }
    state = {"mcpServers": servers, "primaryApiKey": "hunter2", "projects": {"/other": {"history": ["hunter2"]}}}
    files = {
        ".claude.json": json.dumps(state),
        ".claude/CLAUDE.md": "Be brief. @~/notes/more.md",
        "notes/more.md": "More.",
    }
    files |= {".claude/settings.json": '{"model": "haiku", /* Mine. */ "env": {"A_TOKEN": "hunter2", "B": "1"}}'}
    files |= {
        ".claude/skills/one": "->~/dotfiles/one",
        "dotfiles/one/SKILL.md": "Skill.",
        "dotfiles/one/.env": "hunter2",
    }
    files |= {".claude/commands/go.md": "Go.", ".claude/agents/helper.md": "Help.", "CLAUDE.md": "Above."}
    files |= dict.fromkeys(
        [".claude/.credentials.json", ".claude/history.jsonl", ".claude/projects/a", "papers/a"], "hunter2"
    )
    at_home(world, files | {"servers/a.sh": "echo Served."}), monkeypatch.setenv("ANTHROPIC_MODEL", "opus")
    script = (
        "cd ~/.claude; cat CLAUDE.md ~/notes/* skills/*/* commands/* agents/* ../CLAUDE.md; "
        "sh ~/servers/a.sh; echo $ANTHROPIC_MODEL"
    )
    said = said_by(
        f"{script}; grep -rIl -e 'hunter[2]' -e 'ghp[_]' ~; echo End; cat settings.json ~/.claude.json",
        program="claude",
    )
    assert "Be brief. @~/notes/more.mdMore.Skill.Go.Help.Above.Served.\nopus\nEnd\n" in said
    assert all(each in said for each in ('"model": "haiku"', '"B": "1"', '"MODE": "fast"', "https://mcp.example/"))
    briefing = " ".join(said.partition("Be brief")[0].split())
    assert all(
        each in briefing
        for each in ("{CLAUDE.md,", "ANTHROPIC_MODEL", "env.A_TOKEN in", "not signed in", "--host mcp.example")
    )


def test_copies_follow_the_persons_and_what_the_agent_made_of_one_is_named_and_kept(world):
    at_home(world, {".claude/CLAUDE.md": "1", ".claude/commands/old.md": "Old."})
    first = wrap(world, "echo 2 >> ~/.claude/CLAUDE.md; touch ~/.claude/own-record", program="claude")
    assert first.beside == ["outside  ~/.claude/CLAUDE.md: kept in the workspace, and not applied"]
    (world.home / ".claude/commands/old.md").unlink()
    assert wrap(world, "cat ~/.claude/CLAUDE.md; ls ~/.claude/commands", program="claude").output == "1"
    assert [each.read_text() for each in world.root.glob("state/workspaces/discarded/*/replaced/.claude/*")] == ["12\n"]


def test_a_moved_folder_of_settings_is_brought_and_a_denied_one_is_not(world, monkeypatch):
    at_home(
        world,
        {
            "elsewhere/AGENTS.md": "Mine.",
            "elsewhere/prompts/a.md": "Denied.",
            "elsewhere/config.toml": 'model = "small"',
        },
    )
    (
        monkeypatch.setenv("CODEX_HOME", str(world.home / "elsewhere")),
        world.configure('deny_paths = ["~/elsewhere/prompts"]'),
    )
    output = wrap(
        world, "cd ${CODEX_HOME:-~/.codex}; cat AGENTS.md prompts/* 2>&-; echo; cat config.toml", program="codex"
    ).output
    settings = tomllib.loads(output.removeprefix("Mine.\n"))
    assert (settings["model"], settings["projects"][str(world.folder)]) == ("small", {"trust_level": "trusted"})


def test_a_subscriptions_token_and_custom_headers_are_added_outside(world, monkeypatch, model):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{model.host}"), monkeypatch.setenv("CLAUDE_CODE_OAUTH_TOKEN", KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a\nX-Pass: another-long-secret")
    headers = '-H "Authorization: Bearer $CLAUDE_CODE_OAUTH_TOKEN" -H "anthropic-beta: oauth" --http2'
    output = wrap(world, f"{ASK(headers, '$ANTHROPIC_BASE_URL/v1/messages')}; env", program="claude").output
    sent = model.requests[0].headers
    assert [sent[name] for name in ("Authorization", "anthropic-beta", "X-Pass")] == [
        f"Bearer {KEY}",
        "oauth",
        "another-long-secret",
    ]
    assert ("X-Team: a" in output, KEY in output, "long-secret" in output, "ANTHROPIC_AUTH_TOKEN" in output) == (
        1,
        0,
        0,
        0,
    )


def test_a_login_that_was_made_inside_is_passed_on_over_the_route(world, monkeypatch, model):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://{model.host}")
    sign_in_inside(world, "claude", ".claude/.credentials.json", "inside")
    headers = '-H "Authorization: Bearer ${ANTHROPIC_AUTH_TOKEN:-$(cat ~/.claude/.credentials.json)}"'
    wrap(world, ASK(headers, "$ANTHROPIC_BASE_URL/v1/messages"), program="claude")
    assert model.requests[0].headers["Authorization"] == "Bearer inside"


def test_a_gateway_in_the_agents_settings_is_reached_with_the_key_that_is_there(world, model):
    settings = {"env": {"ANTHROPIC_BASE_URL": f"http://{model.host}", "ANTHROPIC_AUTH_TOKEN": KEY}}
    at_home(world, {".claude/settings.json": json.dumps(settings)})
    output = wrap(
        world,
        f"{ASK('-o /dev/null', '$ANTHROPIC_BASE_URL/v1/messages')}; cat ~/.claude/settings.json",
        program="claude",
    ).output
    assert (model.requests[0].headers["Authorization"], json.loads(output)["env"]) == (f"Bearer {KEY}", {})


def test_bedrock_works_with_its_key_and_what_cannot_work_is_refused_before_the_start(world, monkeypatch, model):
    monkeypatch.setenv("CLAUDE_CODE_USE_BEDROCK", "1"), monkeypatch.setenv("ANTHROPIC_API_KEY", "for-another-program")
    with refused("unsupported"):
        wrap(world, "true", program="claude")
    (
        monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY),
        monkeypatch.setenv("ANTHROPIC_BEDROCK_BASE_URL", f"http://{model.host}"),
    )
    wrap(world, ASK("", "$ANTHROPIC_BEDROCK_BASE_URL/model/$CLAUDE_CODE_USE_BEDROCK/invoke"), program="claude")
    assert (model.requests[0].path, model.requests[0].headers["Authorization"]) == ("/model/1/invoke", f"Bearer {KEY}")


@pytest.mark.parametrize("where", ["inside", "outside"])
def test_a_signed_in_codex_does_not_bill_another_programs_key(world, monkeypatch, model, where):
    login = '{"tokens": {"access_token": "a"}}'
    sign_in_inside(world, "codex", ".codex/auth.json", login) if where == "inside" else at_home(
        world, {".codex/auth.json": login}
    )
    monkeypatch.setenv("OPENAI_API_KEY", KEY), monkeypatch.setenv("OPENAI_BASE_URL", f"http://{model.host}")
    address = "$(grep -o 'http://127[^\"]*' ~/.codex/config.toml)/responses"
    output = wrap(world, f"{ASK('-H Authorization:own', address)}; ls ~/.codex", program="codex").output
    assert (model.requests[0].headers["Authorization"], "auth.json" in output) == ("own", where == "inside")


def test_codexs_own_provider_is_kept(world, monkeypatch, model):
    provider = (
        f'model_provider = "corp"\n[model_providers.corp]\nbase_url = "http://{model.host}/v2"\nenv_key = "CORP_KEY"'
    )
    (
        at_home(world, {".codex/config.toml": provider}),
        monkeypatch.setenv("CORP_KEY", KEY),
        monkeypatch.setenv("OPENAI_API_KEY", "other"),
    )
    address = "$(grep -o 'http://127[^\"]*' ~/.codex/config.toml)/responses"
    output = wrap(
        world, f"{ASK('-o /dev/null', address)}; echo $CORP_KEY; grep env_key ~/.codex/config.toml", program="codex"
    ).output
    assert (model.requests[0].path, model.requests[0].headers["Authorization"]) == ("/v2/responses", f"Bearer {KEY}")
    assert output == 'sayso-dummy-key\nenv_key = "CORP_KEY"\n'


@pytest.mark.parametrize(
    ("program", "given", "added"),
    [
        *(
            ("gemini", each, [])
            for each in (["-y"], ["mcp", "list"], ["--approval-mode", "plan"], ["--approval-mode=plan"])
        ),
        *(("codex", each, []) for each in (["--yolo", "exec"], ["-a", "never", "exec"], ["--search"])),
        ("claude", ["--permission-mode", "plan"], []),
        ("gemini", ["-p", "x"], ["--approval-mode=yolo"]),
    ],
)
def test_the_persons_flags_win(world, cli, program, given, added):
    cli("wrap", "--json", "--", program, *given, "true")
    [started] = [each.event() for each in world.records() if each.type == "workspace.started"]
    with world.runtime.journal.read() as log:
        assert log.attachment(started, "arguments") == [*added, *given, "true"]


@pytest.mark.slow
def test_a_login_that_cannot_take_the_route_is_named():
    assert "cannot take Sayso's route" in said_by("true", program="opencode")
