"""Denied commands are only ever given to `check_command`, which runs nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sayso.adapters.config.settings import load_settings
from sayso.adapters.tools.commands.rules import RULES
from sayso.adapters.tools.commands.script import parse
from sayso.adapters.tools.commands.verdict import holds
from support.world import refused


def check(world, command):
    return world.read("check_command", command=command, cwd=world.folder)


def test_every_rule_holds_for_its_examples_and_spares_the_rest(world):
    for rule in RULES:
        assert rule.matches
        for command in (*rule.matches, *rule.spares):
            found = any(holds(rule, segment) for segment in parse(command, str(world.folder)).segments)
            assert found == (command in rule.matches), command
        verdict = check(world, rule.matches[0])
        assert verdict["denied"] if rule.verdict == "deny" else rule.verdict in verdict["risks"]


def test_a_denied_command_is_found_wherever_it_stands(world):
    shapes = [
        "true; @", "true && @ || true", "ls | @", "(@)", "{ @; } > out", "if true; then @; fi", "while @; do :; done",
        "echo $(@)", "echo `@`", 'echo "a $(@) b"', "x=$(@)", "export x=$(@)", "cat <(@)", "echo ${x:-$(@)}",
        "bash -c '@'", 'sh -ec "ls\n@"', "bash -o pipefail -c '@'", "eval '@'", "echo '@' | sh", "sh <<< '@'",
        "bash <<E\n@\nE", "cat <<'E' | sh\n@\nE", "cat <<E\n`@`\nE", "cat <<E && @\ntext\nE", "trap '@' EXIT",
        "env -u A B=1 @", "timeout -s KILL 5 nice -n 1 @", "ls | xargs -n 1 @", r"find . -exec @ \;", "f() { @; }",
        "case a in a) @;; esac", "for i in $(@); do :; done", "! @", "time @", ">out @", "exec @", "[[ $(@) ]]",
        'x="@"; $x', "ls > $(@)", "xargs sh -c '@'", "env -S '@'", "@ 'unclosed",
    ]  # fmt: skip
    assert [shape for shape in shapes if not check(world, shape.replace("@", "sudo id"))["denied"]] == []
    spellings = ["'su'do", '"sudo"', "su\\\ndo", r"$'\x73udo'", "/usr/bin/sudo", "{sudo,id}", "SUDO", "su${NOTHING}do"]
    assert [each for each in spellings if not check(world, f"{each} id")["denied"]] == []


def test_mere_mentions_are_not_denied(world):
    commands = ["echo 'sudo rm -rf /'", "git commit -m 'reboot; shred'", "cat > notes <<'E'\n$(sudo x)\nE", "# sudo"]
    assert [each for each in commands if check(world, each)["denied"]] == []


def test_what_cannot_be_understood_is_labelled(world):
    for command in ("$(cat name) x", "ls (", 'eval "$(cat x)"', "base64 -d x | sh", "python -c 'print(1)'"):
        assert check(world, command)["unclear"], command
    assert check(world, "for f in *.c; do cc -c $f; done")["unclear"] == []


def test_users_can_add_rules(world, monkeypatch):
    monkeypatch.setenv("SAYSO_DENY_COMMANDS", "tar -xP")
    world.configure('deny_commands = ["touch *.lock", {command = "git push --force", reason = "it rewrites history"}]')
    assert check(world, "git -C . push origin --force")["reasons"][0].startswith("it rewrites history")
    verdicts = [check(world, each)["denied"] for each in ("git push", "tar -Pvx -f a", "tar -x", "env touch a.lock")]
    assert verdicts == [False, True, False, True]
    with refused("denied"):
        world.propose("command", command="touch a.lock")


@pytest.mark.parametrize(
    "rule", ["docker push app:latest", "docker\xa0push\xa0app:latest", "npm publish:docker push app:latest:make clean"]
)
def test_a_rule_in_the_environment_matches_as_it_was_meant(world, monkeypatch, rule):
    monkeypatch.setenv("SAYSO_DENY_COMMANDS", rule), world.open()
    assert [check(world, each)["denied"] for each in ("docker push app:latest", "docker pull app")] == [True, False]


@pytest.mark.parametrize(
    "rule", ['"git push \u2013force"', '"rm\u200b a"', '""', '"a | b"', '"rm .*"', '"\'open"', "{reason = 'x'}"]
)
def test_a_rule_that_could_never_match_is_an_error(world, rule):
    (world.root / "state/config.toml").write_text(f"deny_commands = [{rule}]")
    with refused("bad_setting"):
        load_settings()


def test_without_a_sandbox_the_text_must_stay_inside(world):
    world.configure('sandbox = "off"')
    world.file("sub/.env"), world.file("a.txt")
    (world.folder / "link").symlink_to(world.home)
    outside = [
        "cat /etc/hostname", "cat ../x", "echo > ~/x", "cd ..", "cd; ls", "cd sub; cat ../../x", "ls link/",
        "touch /new", "tar -C/etc -c .", "cc --sysroot=/usr a.c", "cat $HOME/x", "cat sub/.env", "cat sub/.e*",
        "echo > id_rsa",
        "python -c 'open(\"/etc/hostname\")'", "grep x /etc/hostname", "cat < sub/.env", "sh -c 'ls /'", "ls ..",
    ]  # fmt: skip
    assert [each for each in outside if not check(world, each)["denied"]] == []
    inside = [
        "/usr/bin/env /bin/ls sub 2>/dev/null", "sed -i '/nothing here/d' a.txt", "cd sub; cat ../a.txt", "jq .key a",
        f"cat {world.folder}/a.txt", "git clone https://example.com/a/b", "echo 1 / 2", "git diff main..topic",
    ]  # fmt: skip
    assert [each for each in inside if check(world, each)["denied"]] == []
    with refused("not_allowed"):
        world.propose("command", command="ls ..")


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"'\"`$(){}<>|&;\\\n #=~*é", "<<E", "<<<", "sh ", "-c ", "eval ", "x", "cd ", "env "]))
)
def test_any_text_can_be_judged(parts):
    script = parse("".join(parts), "/a")
    assert all(isinstance(holds(rule, segment), bool) for rule in RULES for segment in script.segments)


def test_a_command_from_another_folder_is_pointed_to_an_allowed_one(world):
    with refused("not_allowed") as caught:
        world.propose("command", command="true", cwd=world.home)
    assert caught.value.hint.endswith(f"--cwd. Allowed: {world.folder}")


def test_nested_wrappers_are_judged_up_to_a_limit_and_refused_past_it(world):
    assert check(world, f"{'env ' * 100}sudo id")["denied"]
    for command in (f"{'env ' * 7_000}true", f"find . {'-exec ' * 5_000}"):
        with refused("too_large"):
            check(world, command)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("$'é'", "é"),
        (r"$'\xc3\251\u00e9\U000000e9'", "ééé"),
        (r"$'\xc3'$'\xa9'", "é"),
        (r"$'\xff\ud800'", "\udcff\udced\udca0\udc80"),
        (r"$'\q\x\u\N{DASH}'", r"\q\x\u\N{DASH}"),
        (r"$'\e\?\cA\c?\x9\u41\x{41}\501\\n'", "\x1b?\x01\x7f\tAAA\\n"),
        (r"$'.e\0dropped'n$'\UFFFFFFFF'v", ".env"),
    ],
)
def test_ansi_c_quotes_are_read_as_bash_reads_them(written, meant):
    assert parse(f"cat {written}", None).segments[0].arguments == (meant,)


def test_with_no_sandbox_the_path_in_ansi_c_quotes_is_the_one_that_is_checked(world):
    world.configure('sandbox = "off"\ndeny_names = ["privé"]')
    world.open()
    world.file("privé")
    assert [bool(check(world, each)["denied"]) for each in ("cat $'privé'", r"cat $'\ud800'")] == [True, False]
