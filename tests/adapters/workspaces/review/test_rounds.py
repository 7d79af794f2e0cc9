"""Hunks, patches, commits, the check, comments and the next round."""

import subprocess
from pathlib import Path

import pytest

from sayso.adapters.config.profiles import load_profile
from sayso.adapters.workspaces.environment.resuming import resumed
from support.cli import SAYSO
from support.repositories import check_sound, shell, start_repository, state, subjects
from support.sandbox import confines, needs
from support.workspaces import card_of, web_server, wrap, wrapped

pytestmark = [confines, needs("git")]
LINES = "".join(f"{number}\n" for number in range(1, 41))


@pytest.fixture(autouse=True)
def repository(world):
    start_repository(world.folder, {"a": LINES, "b": LINES, ".gitignore": "node_modules\n"})


def hunks_of(cli, card):
    return [hunk["id"] for each in cli.json("diff", card)["changes"] if "where" not in each for hunk in each["hunks"]]


def test_a_hunk_is_left_out_of_the_files_the_commits_and_later_cards_until_it_is_included(world, cli):
    script = "sed -i s/^1$/one/ a; git commit -qam One; sed -i s/^20$/bad/ a; git commit -qam Bad"
    script += "; sed -i s/^40$/end/ a; git add a"
    card = card_of(world, script, lambda: shell("sed -i s/^10$/mine/ a"))
    first, bad, last = hunks_of(cli, card.id)
    card = cli.card("workspace", "propose", "--exclude-hunk", bad)
    assert hunks_of(cli, card["id"]) == [first, last]
    world.apply(world.operator.card(card["id"]))
    assert (shell("grep '[a-z]' a").split(), subjects()) == (["one", "mine", "end"], ["One", "First"])
    assert "bad" not in shell("git log -p --all; git diff --cached")
    check_sound()
    assert cli.error("workspace", "propose", status=3)["code"] == "no_change"
    world.apply(world.operator.workspaces.propose(None, include=["a"]))
    assert shell("grep '[a-z]' a").split() == ["one", "mine", "bad", "end"]


def test_hunks_with_the_same_text_are_told_apart_and_a_new_file_is_one_hunk(world, cli):
    shell("(yes same | head -20; yes same | head -20) | sed '10~20s/.*/old/' > a; git commit -qam Same")
    card = card_of(world, "sed -i s/old/new/ a; echo c > c; echo d > d")
    one, other, new_file, _ = hunks_of(cli, card.id)
    assert one != other
    card = cli.card("combine", card.plan, "--exclude-hunk", one, "--exclude-hunk", new_file)
    world.apply(world.operator.card(card["id"]))
    assert shell("grep -v same a; ls").split() == ["old", "new", "a", "b", "d"]
    assert cli.error("workspace", "propose", "--exclude-hunk", "h0000000", status=2)["code"] == "bad_argument"


def test_a_patch_gives_what_the_card_does_and_leaves_rebuildable_folders_out(world, cli):
    script = r"""printf 'no end' >> a; mv b 'b "é"'; echo 41 >> b*; chmod +x a; ln -s a link; printf '\0\1' > binary
        mkdir -p node_modules/x; echo {} | tee package.json > node_modules/x/y; printf 'a\r\n' > crlf; touch empty"""
    card = card_of(world, script)
    shown = cli.json("diff", card.id)
    assert (
        [each for each in shown["changes"] if "node_modules" in each["path"]],
        [*shown["rebuildable"].values()],
    ) == ([], [3])
    assert len(cli.json("diff", card.id, "node_modules")["changes"]) == 3
    patch = subprocess.run([*SAYSO, "diff", card.id, "--patch"], capture_output=True, check=True).stdout
    shell(f"cp -a . {world.home}/twin")
    subprocess.run(["git", "apply"], input=patch, cwd=world.home / "twin", check=True)
    world.apply(card)
    shell("rm -r node_modules")
    assert state(world.folder) == state(world.home / "twin")


def test_each_commit_has_its_message_and_its_own_diff(world, cli):
    card = card_of(world, "echo 41 >> a; git commit -qam 'One\n\nWhy.'; echo 42 >> a; git rm -q b; git commit -qam Two")
    one, two = cli.json("diff", card.id, "--commits")["commits"]
    assert (one["message"], one["changes"][0]["diff"][-4:]) == ("One\n\nWhy.", "\n+41")
    assert [(each["kind"], each["diff"][-3:]) for each in two["changes"]] == [("modified", "+42"), ("deleted", "-40")]


def test_the_check_sees_just_what_the_card_leaves_and_nothing_of_it_stays(world, cli):
    Path(".env").write_text("hidden")
    check = "grep -h '[a-z]' a; ls -A . ~/left; git log --format=%s; touch made; echo password=Zq8vT3mKw9; exit 3"
    script = "sed -i s/^1$/one/ a; git commit -qam One; touch c d ~/left"
    ran = wrap(world, script, lambda: shell("sed -i s/^40$/mine/ a"), check=check)
    card = cli.card("workspace", "propose", "--exclude", "d")
    said = card["check"]["output"].split()
    assert (card["check"]["command"], card["check"]["exit_code"]) == (check, 3)
    assert said[:2] + said[-3:] == ["one", "mine", "One", "First", "password=[redacted]"]
    assert ({"c", "d", ".env"} & {*said}, "No such file" in card["check"]["output"]) == ({"c"}, True)
    assert card["warnings"][0].startswith("Your check failed with status 3")
    assert not [*Path(world.settings.workspaces, ran.workspace).glob("**/made")]


def test_the_check_reaches_only_the_hosts_that_the_card_names(world):
    with web_server() as reached, web_server(address="127.0.0.3") as other:
        check = f"curl -s {reached.host}; curl -s {other.host}"
        card = card_of(world, f"curl -s {reached.host} > c", check=check, hosts=[reached.host, other.host])
    assert (card.check.output.startswith("helloSayso: A check reaches only"), other.requests) == (True, [])


def test_the_review_is_the_next_prompt_and_the_next_round_shows_what_changed(world, cli):
    script = 'echo "$REVIEW_COMMENTS$MODE" >&2; [ -e c ] && echo better >> a; touch c; echo 41 >> b'
    [first] = wrapped(script, "--env", "MODE=kept", "--check", "echo broken; false")["cards"]
    assert cli.error("reject", first["id"], "--comment", "a:1=Not on the card", status=2)["code"] == "bad_argument"
    cli("reject", first["id"], "--reason", "Not yet.", "--comment", "b:41=Why: x=1?", "--comment", "c:1=Empty.")
    answer = subprocess.run([*SAYSO, "wrap", "--resume", "--json"], capture_output=True, text=True, check=True)
    for words in ("Not yet.", "- b:41: Why: x=1?\n- c:1: Empty.", "failed with status 1:\nbroken", "kept"):
        assert words in answer.stderr
    [second] = world.operator.queue()
    since = cli.json("diff", second.id, "--since", first["id"])["changes"]
    assert [(Path(each["path"]).name, each["diff"].count("\n+")) for each in since] == [("a", 1), ("b", 1)]
    assert "These files have not changed since:\n    │ c:1 Empty." in cli("diff", second.id, "--since", first["id"]).out
    again = subprocess.run([*SAYSO, "wrap", "--resume", "--json"], capture_output=True, text=True, check=True)
    assert "Not yet." not in again.stderr


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("claude --model opus Fix.", "claude NEXT --continue --model opus"),
        ("claude --verbose Fix. -c", "claude NEXT --continue --verbose"),
        ("claude -p Fix. --add-dir x y", "claude NEXT --continue -p --add-dir x y"),
        ("codex -m o3 exec --json Fix.", "codex -m o3 exec --json resume --last NEXT"),
        ("codex Fix. --search", "codex resume --last --search NEXT"),
        ("gemini -m pro --prompt=Fix.", "gemini --resume latest -m pro -p NEXT"),
        ("gemini -i Fix.", "gemini --resume latest"),
        ("opencode run -m a/b Fix.", "opencode run -m a/b --continue NEXT"),
        ("opencode --prompt Fix.", "opencode --continue"),
    ],
)
def test_each_agent_resumes_with_its_options_and_without_its_old_prompt(world, command, expected):
    profile = load_profile(world.settings, command.split()[0])
    assert resumed(profile, command.split(), ["Fix."], "NEXT").command == expected.split()


@pytest.mark.parametrize("later", ["true", "sed -i '18s/$/ near/' a", "sed -i '16a grown' a", "sed -i '1i top' a"])
def test_a_hunk_stays_out_when_its_id_changes(world, later):
    world.file("a", "".join(f"{line}\n" for part in "abc" for line in (part, *range(1, 11))))
    workspaces, ran = world.operator.workspaces, wrap(world, "sed -i 's/^4$/NEW/' a")
    [diff] = world.operator.changed_paths(ran.card.id).diffs()
    world.apply(workspaces.propose(ran.workspace, exclude_hunk=[diff.hunks[1].id]))
    world.apply(wrap(world, f"{later}; touch c", workspace=ran.workspace).card)
    text = (world.folder / "a").read_text()
    assert (text.count("NEW"), "near" in text, "top" in text) == (2, "near" in later, "top" in later)
    world.apply(workspaces.propose(ran.workspace, [], ["a"]))
    assert (world.folder / "a").read_text().count("NEW") == 3
