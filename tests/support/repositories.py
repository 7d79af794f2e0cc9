"""Real git repositories, in the scratch home."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.world import tree

# With fixed dates, the same commands make the same commits wherever they run.
AT_ONE_TIME = "export GIT_AUTHOR_DATE=@1700000000 GIT_COMMITTER_DATE=@1700000000; "


def shell(command, cwd=None, *, check=True):
    """Run a command directly, as the person would, and return what it printed."""
    ran = subprocess.run(["bash", "-c", AT_ONE_TIME + command], cwd=cwd, capture_output=True, text=True)
    assert not (check and ran.returncode), ran.stdout + ran.stderr
    return ran.stdout


def start_repository(folder, files=None):
    folder.mkdir(exist_ok=True)
    with open(os.path.expanduser("~/.gitconfig"), "w") as file:
        file.write("[user]\nname = Tester\nemail = tester@example.org\n[init]\ndefaultBranch = main\n")
    for name, text in (files or {"a": "1\n2\n3\n4\n5\n", "b": "b\n"}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    shell("git init -q && git add -A && git commit -qm First", folder)


def state(folder):
    """All that a person could see of a repository: its files, refs, stashes, index and status."""
    files = {name: each for name, each in tree(folder).items() if ".git" not in name.split("/")}
    asks = (
        "git for-each-ref; cat .git/HEAD; git stash list; git ls-files -sv; git status --short; git fsck --no-dangling"
    )
    return files, shell(f"export GIT_OPTIONAL_LOCKS=0; {asks}", folder)


def propose_steps(world, *commands):
    """Propose commands as one plan, and return the cards. A command that changes nothing makes none."""
    cards = []
    for command in commands:
        made = world.propose("command", command=AT_ONE_TIME + command, plan=cards[0].plan if cards else None)
        cards += [made] if hasattr(made, "id") else []
    return cards


def use_git_with_reftable(monkeypatch):
    """Put a git on PATH that has reftable, or skip the test. `ops/test` installs one where it can."""
    monkeypatch.setenv("PATH", f"{Path(sys.prefix, 'git/bin')}{os.pathsep}{os.environ['PATH']}")
    if "ref-format" not in shell("git init -h", check=False):
        pytest.skip("needs git 2.45")


def clone_of_origin(world, options="", before="", files=None):
    """Make the folder a clone of a repository with five commits, and return that one's folder.

    It is kept in an ignored folder of the clone, so that a program in the sandbox can fetch from it.
    """
    (origin := world.home / "origin").mkdir()
    start_repository(origin, files)
    shell("for n in 2 3 4 5; do echo $n > history; git add history; git commit -qm Commit$n; done", origin)
    shell("git config uploadpack.allowFilter true; git config uploadpack.allowAnySHA1InWant true", origin)
    shell(f"{before}\ngit clone -q {options} file://{origin} .", world.folder)
    moved = origin.rename(world.folder / "origin")
    shell(f"echo /origin >> .git/info/exclude; git remote set-url origin file://{moved}", world.folder)
    return moved


def subjects(revision="HEAD"):
    return shell(f"git log --format=%s {revision}").split("\n")[:-1]


def check_sound():
    ran = subprocess.run("git fsck --no-dangling && git log --all >/dev/null", shell=True, capture_output=True)
    assert (ran.returncode, ran.stdout) == (0, b""), ran
