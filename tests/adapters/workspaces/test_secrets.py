"""A workspace holds no login of the person's, and its copies never replace the originals."""

from contextlib import suppress

import pytest

from sayso import SaysoError
from sayso.adapters.changes.git.program import git_for
from sayso.adapters.sandbox.showing.logins import drop_secrets, without_logins
from sayso.adapters.workspaces.proxy.model import ModelRoute
from sayso.adapters.workspaces.terminal.clipboard import ClipboardGuard
from support.repositories import shell, start_repository, use_git_with_reftable
from support.sandbox import confines, needs
from support.workspaces import card_of, wrap
from support.world import refused

WORD = "hunter2"
HIDDEN = [
    *(".pypirc", "_netrc", ".cargo/credentials.toml", "x/.docker/config.json", "terraform.tfvars", "prod.auto.tfvars"),
    *("terraform.tfstate", "terraform.tfstate.backup", ".dev.vars", ".env~", ".env-prod", "#.env#", "..env.swp"),
    *(".env.swo", "prod.env.bak", "id_rsa~", "server.key.old", "server.key.2024-01-31", ".netrc copy", "#.pgpass#"),
]
SHOWN = ["config.json", "credentials.toml", ".env.example", "environment.py", "notes.bak", "key.old"]
SETTINGS = {
    ".npmrc": ("registry=https://example.org/\n//b/:_authToken=${TOKEN}\n", f"//example.org/:_authToken={WORD}\n"),
    "web/.npmrc": ("always-auth=true\n", f"_auth={WORD}\n//a/:_password={WORD}\n"),
    ".yarnrc.yml": ("nodeLinker: pnp\n", f'npmAuthToken: {WORD}\n  npmAuthIdent: "bob:{WORD}"\n'),
    ".yarnrc": ('registry "https://example.org"\n', f'"//example.org/:_authToken" "{WORD}"\n'),
    "gradle.properties": ("org.gradle.caching=true\n", f"nexusPassword={WORD}\n"),
    "nuget.config": ("<configuration>\n", f'<add key="ClearTextPassword" value="{WORD}" />\n'),
}


@confines
@needs("git")
def test_no_login_is_readable_and_the_rest_is(world):
    start_repository(world.folder)
    for name in HIDDEN:
        world.file(name, WORD)
    for name in SHOWN:
        world.file(name, f"{name}\n")
    for name, (kept, login) in SETTINGS.items():
        world.file(name, kept + login)
    world.file(
        "local.inc", f"[user]\nname = Other\n[remote 'x']\nurl = https://bob:{WORD}@example.org/x\n".replace("'", '"')
    )
    shell(
        "git config include.path ../local.inc; "
        f"GIT_REFLOG_ACTION='pull https://bob:{WORD}@example.org' git commit -q --allow-empty -m x"
    )
    ran = wrap(
        world, f"grep -rl {WORD} .; git config user.name; git reflog | wc -l; cat {' '.join([*SHOWN, *SETTINGS])}"
    )
    expected = ["Other\n2\n", *(f"{name}\n" for name in SHOWN), *(kept for kept, _ in SETTINGS.values())]
    assert (ran.output, ran.card, ran.error) == ("".join(expected), None, None)


@confines
@needs("git")
def test_a_backup_of_a_settings_file_is_shown_without_its_login(world):
    start_repository(world.folder)
    names = [".npmrc~", ".npmrc.bak", "#.npmrc#", ".yarnrc.yml.orig", "gradle.properties.old", ".git/config.bak"]
    shell("git config include.path ../local.inc"), names.append("local.inc~")
    for name in names:
        world.file(name, f"kept\ntoken={WORD}\n")
    ran = wrap(world, "cat " + " ".join(f"'{name}'" for name in names))
    assert (ran.output, ran.card, ran.error) == ("kept\n" * len(names), None, None)


@confines
@needs("git")
@pytest.mark.parametrize("is_tracked", [True, False])
@pytest.mark.parametrize("script", ["true", "echo fund=false >> .npmrc", "rm .npmrc"])
def test_a_stripped_copy_neither_replaces_the_original_nor_is_committed(world, is_tracked, script):
    text = "".join(SETTINGS[".npmrc"])
    start_repository(world.folder, {"a": "1\n", **({".npmrc": text} if is_tracked else {})})
    file = world.file(".npmrc", text)
    world.apply(card_of(world, f"{script}; echo 2 >> a; git add -A; git commit -qm Agent"))
    assert (file.read_text(), shell("git show --name-only --format=%s")) == (text, "Agent\n\na\n")


@pytest.mark.parametrize(
    ("call", "is_taken"),
    [
        *((f"POST {path}", True) for path in ("/v1/messages", "/v1/messages/count_tokens", "/responses")),
        *((call, True) for call in ("POST /v1beta/models/m:streamGenerateContent", "GET /v1/models", "GET /v1/own/x")),
        *((f"POST {path}", False) for path in ("/v1/files", "/v1/messages/batches", "/v1/threads/t/messages")),
        *((call, False) for call in ("DELETE /v1/files/f", "DELETE /v1/models/m", "GET /v1/responses/r")),
    ],
)
def test_the_key_goes_only_with_inference_and_what_a_profile_lists(call, is_taken):
    assert ModelRoute("https://example.org", "x-api-key", "k" * 20, ("GET /v1/own/*",)).takes(call) == is_taken


SETS, READS = b"\x1b]52;c;aGk=\x07", b"\x1b]52;c;?\x1b\\"


def shown(guard, data, size):
    return b"".join(guard.passed(data[start : start + size]) for start in range(0, len(data), size))


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    "sequence",
    [SETS, READS, b"\x1b]0\x0052;c;aGk=\x07", b"\xc2\x9d52;;aGk=\xc2\x9c", b"\x1bPtmux;\x1b" + SETS + b"\x1b\\"],
)
@pytest.mark.parametrize("typed", [b"", b"\x1b[?62;4c", b"\x1b[3;1R", b"\x1b]11;rgb:0/0/0\x1b\\", b"\x1b[<35;1;1M"])
def test_the_clipboard_is_out_of_reach_until_the_person_acts(sequence, size, typed):
    (guard := ClipboardGuard()).note_input(typed)
    others = "é\x1b[1m\x1b]0;title\x07\x1b]8;;https://example.org\x1b\\.".encode()
    found = shown(guard, others + sequence + others, size)
    assert (b"52;" in found, found.startswith(others), found.endswith(others)) == (False, True, True)


@pytest.mark.parametrize("typed", [b"y", b"\x1b[<0;5;5M", b"\x1b[99;5u"])
def test_after_a_key_or_a_click_it_can_be_set_and_still_not_read(typed):
    (guard := ClipboardGuard()).note_input(typed)
    assert shown(guard, SETS + READS, 2) == SETS + b"\x1b\\"


@confines
def test_a_password_in_a_reftable_is_refused_until_it_is_deleted(world, monkeypatch):
    use_git_with_reftable(monkeypatch)
    commit = "git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m x"
    shell(f"git init -q -b main --ref-format=reftable; {commit}")
    shell(f"GIT_REFLOG_ACTION='pull https://bob:{WORD}@example.org' {commit}")
    with refused("denied"):
        wrap(world, "true")
    shell("git reflog delete HEAD@{0} main@{0}; git pack-refs")
    assert wrap(world, "true").exit_code == 0


def test_a_git_that_a_card_could_have_written_is_never_run(world, monkeypatch):
    start_repository(world.folder)
    (program := world.file("bin/git", f"#!/bin/sh\n: > {world.root}/ran; echo git version 9.9\n")).chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    with suppress(SaysoError):
        git_for(f"{world.folder}/nested/.git", {"extensions.relativeworktrees": ("true",)})
    assert not (world.root / "ran").exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "login",
    [
        *(
            "gpr.key=S\n",
            "signingKey=S\n",
            "ossrhPwd=S\n",
            "sonar.login=S\n",
            "repoToken=\\\nS\n",
            "npmAuthToken: >-\n  S\n",
        ),
        *("npmAuthToken:\n  S\n", "githubPAT=S\n"),
        '<apikeys><add key="https://example.org" value="S" /></apikeys>',
        '<packageSourceCredentials><a><add key="ClearTextPassword"\n value="S" /></a></packageSourceCredentials>',
    ],
)
def test_a_login_is_taken_out_whole_however_it_is_written(login, encoding):
    text = "before=1\n{}after=2\n".format
    assert without_logins(text(login).encode(encoding)) == text("").encode(encoding)


def test_an_agents_settings_lose_what_only_looks_like_a_secret_and_keep_the_rest():
    word = "Zq8vT3mKw91xPb"
    env = {"SQL": "Server=x;Pwd=hunter2", "NOTION": word, "OTEL_HEADERS": "team=abc", "MODEL": "claude-opus-4-20250514"}
    settings = {"env": env, "args": ["--key", "abc", "-v"], "allow": ["Read", f"Bash(login --password {word})"]}
    drop_secrets(settings)
    assert settings == {"env": {"MODEL": "claude-opus-4-20250514"}, "args": ["--key", "", "-v"], "allow": ["Read"]}
    assert (
        without_logins(f"index = https://a.example/{word}/simple".encode())
        == b"index = https://a.example/redacted/simple"
    )
