"""Going back to a step, and which step wrote a line."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from sayso.adapters.workspaces.copy.workspace import Workspace
from sayso.adapters.workspaces.steps.tree import LiveTree
from support.processes import python
from support.repositories import check_sound, shell, state, subjects
from support.sandbox import confines, needs
from support.shell_model import END
from support.workspaces import ORDINARY_SAYSO

pytestmark = [confines, needs("git")]
STEPS = (
    "sed -i s/^2$/two/ a",
    "mkdir -p d/e; echo new > d/e/f; ln -s a link; chmod +x b",
    "git add -A; git commit -qm Second",
    "git mv d moved; echo more >> a; git add a; echo unstaged >> a",
    "git stash -q; git checkout -qb side; rm b; mkdir b; echo in > b/in",
    "git add -A; git commit -qm Third; git tag v1; git gc -q --prune=now",
    "git reset -q --hard HEAD~2; git clean -fdq",
)


def copy_of(world):
    [listed] = world.operator.workspaces.listed().workspaces
    return Path(Workspace(world.settings, listed.id).tree + listed.folder)


def steps_of(cli, path):
    return {each["text"]: each["step"] for each in cli.json("workspace", "blame", path)["lines"] if each["step"]}


def test_a_rewind_to_any_step_is_exact_and_can_be_taken_back(world, agent, cli):
    states, before = [], state(world.folder)

    def noting(command):
        return lambda request: (states.append(state(copy_of(world))), command)[1]

    agent(*map(noting, (*STEPS, END)))
    for step in (4, 1, 7, 2, 6, 3, 5):
        last = state(copy_of(world))
        rewound = cli.json("workspace", "rewind", step)
        assert (state(copy_of(world)), rewound["not_restored"]) == (states[step - 1], []), step
    cli("workspace", "rewind", rewound["step"])
    assert (state(copy_of(world)), state(world.folder)) == (last, before)

    cli("workspace", "rewind", 4)
    world.apply(world.operator.workspaces.propose(None))
    assert (subjects()[0], Path("d/e/f").read_text()) == ("Second", "new\n")
    check_sound()


def test_blame_names_the_step_of_each_line_and_hunk_and_sees_through_rewinds_and_renames(world, agent, cli):
    steps = ("sed -i s/^1$/one/ a", "sed -i /^12$/d a", "sed -i s/^2$/two/ a", "mv a c", "sed -i s/one/wrong/ c")
    agent(*steps)
    assert steps_of(cli, "c") == {"wrong": 5, "two": 3}
    cli("workspace", "rewind", 5)
    assert steps_of(cli, "c") == {"one": 1, "two": 3}
    assert "sed -i s/^2$/two/ a" in cli("workspace", "blame", "c").out
    card = cli.card("workspace", "propose")
    assert card["proposed_by"].startswith("agent:")
    [change] = cli.json("diff", card["id"])["changes"]
    assert [each["steps"] for each in change["hunks"]] == [[1, 3], [2]]
    assert f"@@ {change['hunks'][0]['id']} steps 1, 3" in cli("diff", card["id"]).out
    assert "+two" in cli("workspace", "log", "--step", 3).out


def test_a_running_agent_is_rewound_and_is_told_in_each_later_request(world, agent, cli):
    agent.start("echo 1 > c", "echo 2 > d", END, "ls", "true", prompts=["First.", "-"])
    agent.wait_for("waiting")
    assert cli.json("workspace", "rewind", 2)["step"] == 3
    agent.finish("Second.\n")
    assert ["has rewound the project" in each for each in agent.model.bodies] == [False] * 3 + [True] * 3
    assert cli.json("workspace", "log", "--step", 4)["steps"][0]["calls"][0]["result"] == "a\nb\nc\n"


def test_a_rewind_keeps_what_was_synced_or_applied_and_names_what_it_cannot_restore(world, agent, cli):
    [card] = agent(
        "sed -i s/^1$/one/ a", "echo c > c; mkdir -p node_modules/x; echo {} | tee package.json > node_modules/x/y"
    )["cards"]
    shell("sed -i s/^12$/mine/ a; echo mine > m", world.folder)
    cli("workspace", "sync")
    assert steps_of(cli, "a") == {"one": 1}
    rewound = cli.json("workspace", "rewind", 1)
    assert [Path(each["path"]).name for each in rewound["not_restored"]] == ["node_modules"]
    assert shell("sed -n '1p;$p' a; ls", copy_of(world)).split() == ["1", "mine", "a", "b", "m", "node_modules"]
    assert world.operator.card(card["id"]).status == "superseded"

    cli("workspace", "rewind", rewound["step"])
    world.apply(world.operator.workspaces.propose(None))
    assert "applied" in cli.json("workspace", "rewind", 1)["not_restored"][0]["why"]
    assert (copy_of(world) / "c").exists()


def test_a_rewind_follows_no_link_out_of_the_workspace(world, agent, cli):
    (outside := world.home / "outside").mkdir()
    agent("mkdir d; echo 1 > d/f", f"rm -r d; ln -s {outside} d")
    cli("workspace", "rewind", 2)
    assert ([*outside.iterdir()], (copy_of(world) / "d/f").read_text()) == ([], "1\n")


@pytest.mark.parametrize("arguments", [("rewind", 0), ("rewind", 9), ("log", "--step", 9), ("blame", "missing")])
def test_a_step_or_file_that_is_not_there_is_bad_input(agent, cli, arguments):
    agent("touch c")
    assert cli.error("workspace", *arguments, status=2)["code"] == "bad_argument"


def test_a_rewind_removes_no_file_that_it_could_not_bring_back(world, agent, cli):
    agent("truncate -s 70M large; echo c > c")
    assert [Path(each["path"]).name for each in cli.json("workspace", "rewind", 1)["not_restored"]] == ["large"]
    assert shell("ls", copy_of(world)).split() == ["a", "b", "large"]


def test_what_was_synced_into_a_renamed_file_goes_back_with_it(world, agent, cli):
    agent("git mv a c", "mv c d")
    shell("sed -i s/^3$/mine/ a; git add a; echo more >> b; git add b", world.folder)
    cli("workspace", "sync")
    cli("workspace", "rewind", 1)
    assert shell("ls; sed -n 3p a", copy_of(world)).split() == ["a", "b", "mine"]
    assert "M  b" in shell("git status --short", copy_of(world))


def as_a_user(*arguments):
    done = subprocess.run([*ORDINARY_SAYSO, *map(str, arguments), "--json"], capture_output=True, text=True)
    return json.loads(done.stdout)


def files_in(folder):
    return shell("chmod -R u+rwX .; grep -r --exclude-dir=.git '' . | sort", folder)


@pytest.mark.parametrize(
    "closing",
    [
        "mv a d; echo more >> d/f; chmod 600 d",
        "mkdir d/e; echo new > d/e/g; chmod 0 d/e/g d/e; rm d/f; chmod 300 d",
        "echo more >> a; chmod 0 a",
    ],
)
def test_what_a_step_made_unreadable_is_rewound_and_can_be_taken_back(world, agent, scratch, closing):
    first = "mkdir d; echo f > d/f"
    agent(first, closing, "echo last > c")
    shell(f"cp -r . {scratch}/first; cp -r . {scratch}/last; cd {scratch}/first; {first}; cd ../last; {first}")
    shell(f"{closing}; echo last > c", scratch / "last")
    rewound = as_a_user("workspace", "rewind", 2)
    assert (rewound["not_restored"], files_in(copy_of(world))) == ([], files_in(scratch / "first"))
    assert as_a_user("workspace", "rewind", rewound["step"])["not_restored"] == []
    assert files_in(copy_of(world)) == files_in(scratch / "last")


def test_a_last_step_that_closes_the_top_folder_is_rewound(world, agent):
    agent("echo 1 > c", "rm a; chmod 0 .")
    assert as_a_user("workspace", "rewind", 2)["paths"] == [f"{world.folder}/a"]


@pytest.mark.parametrize("opening", ["chmod 755 d", "chmod 755 d; mv d e", "mv d e"])
def test_a_checkpoint_that_lacks_an_unreadable_folder_is_refused(world, agent, opening):
    agent("echo 1 > c", "mkdir d; echo work > d/f; chmod 0 d", opening)
    refusal = as_a_user("workspace", "rewind", 3)["error"]
    assert (refusal["code"], "rewind 2 " in refusal["hint"]) == ("unreadable", True)
    assert as_a_user("workspace", "rewind", 2)["not_restored"] == []
    assert sorted(os.listdir(copy_of(world))) == [".git", "a", "b", "c"]


def test_a_folder_that_stays_unreadable_is_named(world, agent):
    agent("mkdir d; chmod 0 d", "chmod 700 d; echo more > d/f; chmod 0 d; echo 1 > c")
    rewound = as_a_user("workspace", "rewind", 2)
    assert (rewound["paths"], [each["path"] for each in rewound["not_restored"]]) == (
        [f"{world.folder}/c"],
        [f"{world.folder}/d"],
    )


def test_a_file_that_was_unreadable_is_named_as_that(world, agent):
    agent("echo 1 > c; chmod 0 c", "chmod 644 c; echo 2 >> c")
    [lacking] = as_a_user("workspace", "rewind", 2)["not_restored"]
    assert (lacking["path"], "unreadable" in lacking["why"]) == (f"{world.folder}/c", True)


def test_opening_a_closed_place_follows_no_link_that_has_taken_its_place(scratch):
    (scratch / "copy/folder").mkdir(parents=True), (scratch / "outside").mkdir()
    (private := scratch / "outside/private").touch(0o200), (own := scratch / "copy/folder/own").touch(0o200)
    (scratch / "copy/folder/file").symlink_to(private), (scratch / "copy/folder/way").symlink_to(private.parent)
    for name in ("own", "file", "way/private"):
        LiveTree(str(scratch / "copy"), ["/folder"]).grant(f"/folder/{name}", 0o400)
    assert (own.stat().st_mode & 0o777, private.stat().st_mode & 0o777) == (0o600, 0o200)


@pytest.mark.slow
def test_a_rewind_that_was_killed_is_listed_and_can_be_taken_back(world, agent, cli):
    agent("echo one > a", "echo two > b", END)
    before = state(copy_of(world))
    dying = """
        import os
        from sayso.adapters.cli.main import run
        from sayso.adapters.workspaces.steps.tree import LiveTree
        write = LiveTree.write
        LiveTree.write = lambda *given: (write(*given), os._exit(9))
        run(["workspace", "rewind", "1"])
    """
    assert subprocess.run(python(dying), check=False).returncode == 9
    last = cli.json("workspace", "log")["steps"][-1]
    assert (last["rewinds_to"], last["is_cut_off"], state(copy_of(world)) != before) == (1, True, True)
    assert "the rewind did not finish" in " ".join(cli("workspace", "log").out.split())
    cli("workspace", "rewind", last["step"])
    assert state(copy_of(world)) == before
