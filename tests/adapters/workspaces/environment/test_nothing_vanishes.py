"""A workspace's own home and /tmp, its options and its limits."""

import os
import signal
import sys
import time

import pexpect
import psutil
import pytest

from sayso.adapters.workspaces import watching
from support.processes import until
from support.repositories import shell, start_repository
from support.sandbox import changes, confines, needs, rehearses
from support.workspaces import ORDINARY_SAYSO, Wrapper, at_home, card_of, on_path, said_by, web_server, wrap
from support.world import SECRET, refused

pytestmark = confines


def test_each_workspace_has_its_own_home_and_tmp_which_last(world):
    first, _ = (wrap(world, f"echo {task} | tee ~/conversation /tmp/draft > work") for task in "AB")
    assert wrap(world, "cat ~/conversation /tmp/draft", workspace=first.workspace).output == "A\nA\n"


@rehearses
@needs("curl")
def test_the_card_or_else_the_last_words_name_what_happened_beside_the_folder(world, monkeypatch):
    at_home(world, {".local/bin/old": "#!/bin/sh\n"}), on_path(world, monkeypatch, ".local/bin")
    world.configure("token_ttl_seconds = 0.1")
    with web_server(address="127.0.0.1") as database:
        port = database.server_port
        script = (
            f"mkdir -p /tmp/w/x ~/.cache/a; touch /tmp/w/x/y ~/.bashrc ~/.local/bin/new ~/.cache/a/b; "
            f"curl -s a.invalid localhost:{port}"
        )
        outside = "outside  /tmp/w, ~/.bashrc, ~/.local/bin/new: kept in the workspace, and not applied"
        expected = [f"reached  127.0.0.1:{port}", "blocked  a.invalid", outside]
        assert wrap(world, script, ports=[port]).beside == expected
        assert [*card_of(world, f"{script}; touch a", ports=[port]).steps[-3:]] == expected
    assert os.listdir(world.home / ".local/bin") == ["old"]


@rehearses
def test_workspaces_share_what_they_download(world):
    at_home(world, {".m2/repository/old": ""})
    first, second = (wrap(world, "ls ~/.m2/repository; touch ~/.m2/repository/new work") for _ in range(2))
    assert (first.output, second.output, first.workspace != second.workspace) == ("old\n", "new\nold\n", True)


def test_no_link_in_the_home_leads_a_later_start_astray(world, monkeypatch):
    at_home(world, {"victim/kept": "mine"})
    wrap(
        world,
        (
            f"cd; rm .gitconfig; for each in .local .config .gitconfig; do rm -rf $each; "
            f"ln -s {world.home}/victim $each; done; ln -sf victim/kept .npmrc"
        ),
    )
    (
        at_home(world, {".local/bin/tool": "#!/bin/sh\necho ran", ".config/pip/pip.conf": "", ".npmrc": "a=1\n"}),
        on_path(world, monkeypatch, ".local/bin"),
    )
    assert wrap(world, "tool; cat ~/.npmrc").output == "ran\na=1\n"
    assert [(each.name, each.read_text()) for each in (world.home / "victim").iterdir()] == [("kept", "mine")]


def test_the_home_folder_itself_can_be_wrapped(world):
    world.operator.allow(str(world.home))
    assert changes(world, card_of(world, "touch a ~/b", folders=[str(world.home)])) == {"a": "added"}


def test_two_folders_make_one_card_which_can_be_undone(world):
    at_home(world, {"other/b": "1\n"}), world.operator.allow(str(other := world.home / "other"))
    only_one = wrap(world, "true")
    ran = wrap(world, "echo 2 >> ../other/b; cp ../other/b a", folders=[".", str(other)])
    world.apply(ran.card)
    assert (shell("cat a ../other/b"), ran.workspace != only_one.workspace) == ("1\n2\n" * 2, True)
    world.apply(world.review.undo(ran.card.id))
    assert shell("cat * ../other/b 2>&-", check=False) == "1\n"


def test_read_shows_a_path_less_its_secrets_and_never_a_denied_one(world):
    at_home(world, {"docs/a": "1\n", "docs/.env": "hunter2", "docs/.npmrc": "a=1\n_auth=hunter2\n", ".ssh/config": ""})
    assert (
        wrap(world, "cd ~/docs; cat a .env .npmrc 2>&-; touch b 2>&- || echo no", read=["../docs"]).output
        == "1\na=1\nno\n"
    )
    for path, code in (("~/.ssh", "denied"), ("~", "bad_argument"), ("absent", "bad_argument")):
        with refused(code):
            wrap(world, "true", read=[path])


@pytest.mark.parametrize(
    "given", ["A_TOKEN=abc", f"A={SECRET}", "A=postgres://me:hunter2@db", "SET", "A=" + "a1B2c3" * 5]
)
def test_env_refuses_a_secret_without_repeating_it(world, monkeypatch, given):
    monkeypatch.setenv("SET", SECRET)
    with refused("denied") as caught:
        wrap(world, "true", env=[given])
    assert "--token-from" in caught.value.hint
    assert given.partition("=")[2] or SECRET not in caught.value.message


def test_options_are_saved_for_the_folder_until_others_are(world, monkeypatch):
    at_home(world, {"docs/a": "read"}), monkeypatch.setenv("MINE", "1")
    script = "echo $MINE $MODE $(cat ~/docs/a 2>&-)"
    wrap(world, "true", env=["MINE", "MODE=a"], read=["../docs"], save=True), monkeypatch.setenv("MINE", "2")
    assert [wrap(world, script, env=each).output for each in ([], ["MODE=b"], [])] == [
        "2 a read\n",
        "2 b read\n",
        "2 a read\n",
    ]
    wrap(world, "true", save=True)
    assert (wrap(world, script).output, world.types().count("options.saved"), world.audit()) == ("\n", 2, [])


def test_an_option_that_takes_one_value_is_not_given_two(cli):
    assert "more than once" in cli("wrap", "--workspace", "a", "--workspace", "b", "true", status=2).err


@needs("git")
@pytest.mark.slow
def test_on_a_terminal_it_asks_once_to_allow_the_repository_and_names_what_it_withholds(world):
    at_home(world, {"new/deep/a": "", "new/.env": "A=1"}), shell("git init -q", world.home / "new")
    command = [*ORDINARY_SAYSO, "wrap", "--", "git", "rev-parse", "--show-prefix"]
    for is_first in (True, False):
        with pexpect.spawn(
            command[0], command[1:], cwd=world.home / "new/deep", encoding="utf-8", dimensions=(40, 200)
        ) as terminal:
            if is_first:
                terminal.expect("Allow this folder"), terminal.expect("> "), terminal.send("y")
            terminal.expect_exact("sayso expose ../.env"), terminal.expect("deep/"), terminal.expect(pexpect.EOF)
    assert str(world.home / "new") in world.operator.allowed_folders()


@needs("git")
@pytest.mark.slow
def test_a_subfolder_of_a_repository_that_is_not_allowed_says_how_to_bring_it(world, monkeypatch):
    at_home(world, {"new/deep/a": ""}), start_repository(world.home / "new"), monkeypatch.chdir(world.home / "new/deep")
    world.operator.allow(".")
    assert f"sayso allow {world.home}/new\n" in said_by("true")


@pytest.mark.parametrize(
    ("setting", "offender", "name"),
    [
        ("workspace_memory_mb = 40", "perl -e '$x = 1 x 80_000_000; sleep 600'", "perl"),
        ("workspace_processes = 20", "for n in $(seq 40); do sleep 600 & done; sleep 0.3; pkill sleep; wait", "sleep"),
        (
            "workspace_disk_mb = 5",
            "perl -e 'for (1..300) { print 1 x 2e6; select undef, undef, undef, .02 }' > /tmp/a",
            "perl",
        ),
    ],
)
def test_an_offender_is_ended_and_the_agent_goes_on(world, monkeypatch, setting, offender, name):
    world.configure(setting), monkeypatch.setattr(watching, "TICK_SECONDS", 0.05)
    card = card_of(world, f"set +e; {offender}; touch went-on")
    limited = next(each.fields() for each in world.records() if each.type == "workspace.limited")
    assert (limited["program"], limited["setting"], limited["message"] in card.warnings) == (
        name,
        setting.split()[0],
        True,
    )


@pytest.mark.slow
def test_more_presses_of_ctrl_c_while_the_agent_quits_do_not_cost_the_card(world):
    with Wrapper("seq 2000 | xargs touch; echo ready; sleep 600") as wrapper:
        wrapper.wait_for("ready")
        while "card.proposed" not in world.types():
            assert wrapper.poll() is None
            wrapper.send_signal(signal.SIGINT), time.sleep(0.01)
    assert world.operator.queue()[0].action == "apply_workspace"


@pytest.mark.slow
def test_a_wrapper_that_is_killed_as_the_sandbox_starts_leaves_no_process(world):
    code = """if True:
        import os, subprocess, sys
        from sayso.adapters.cli.main import run

        class Popen(subprocess.Popen):
            def __init__(self, command, **options):
                super().__init__(command, **options)
                if "--as-pid-1" in command:
                    os._exit(9)

        subprocess.Popen = Popen
        run(["wrap", "--", "sleep", "600"])
    """
    world.file("start.py", code)
    assert shell(f"{sys.executable} start.py >/dev/null 2>&1; echo $?") == "9\n"
    until(
        lambda: (
            not [each for each in psutil.process_iter(["cmdline"]) if str(world.folder) in (each.info["cmdline"] or ())]
        )
    )


def test_a_tools_setting_that_was_changed_inside_lasts_until_the_persons_own_changes(world):
    at_home(world, {".npmrc": "a=1\n"})
    assert [wrap(world, "cat ~/.npmrc; echo b=2 >> ~/.npmrc").output for _ in range(2)] == ["a=1\n", "a=1\nb=2\n"]
    at_home(world, {".npmrc": "a=3\n"})
    assert wrap(world, "cat ~/.npmrc").output == "a=3\n"
