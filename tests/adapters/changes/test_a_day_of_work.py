"""A program and a person work on one project at once, in every kind of repository.

After each apply and each undo, git finds the repository sound, all of the person's edits, commits and rows are there,
and `make` gives what a clean build gives. A refusal passes only where a direct run shows that the two sides conflict.
"""

import os
import random
import re
import subprocess
import tempfile

import pytest

from sayso import SaysoError
from support.databases import rows_in, write_and_die
from support.repositories import check_sound, clone_of_origin, shell, start_repository, subjects, use_git_with_reftable
from support.sandbox import needs, rehearses
from support.sources import by_plan, by_workspace, said

pytestmark = [rehearses, needs("git"), needs("make"), pytest.mark.slow]
SOURCES = ["a.c", "b.c", "lib/c.c"]
TEXTS = [*SOURCES, "docs/one", "docs/two", "notes/ignored"]
FILES = {name: "".join(f"{name} {number}\n" for number in range(1, 16)) for name in [*TEXTS[:-1], "disputed"]} | {
    "Makefile": "app: a.o b.o lib/c.o\n\tcat $^ > $@\n%.o: %.c\n\t(printf '\\0'; cat $<) > $@\n",
    ".gitignore": "*.o\n/app\ndev.db*\n/notes\n",
}
# The branch `rival` conflicts with `main` in the file `disputed`, which nothing else touches.
RIVAL = """
git checkout -qb rival; echo rival > disputed; git commit -qam Rival
git checkout -q main; echo main > disputed; git commit -qam Main
"""
# Each kind has its options for `git clone`, and what is done to it afterwards.
KINDS = {
    "plain": ("", ""),
    "shallow": ("--depth 2", ""),
    "partial": ("--filter=blob:none", ""),
    "shared": (
        "-c core.sharedRepository=group",
        'rm -f .git/objects/pack/*; echo "$PWD/origin/.git/objects" > .git/objects/info/alternates',
    ),
    "reftable": ("--ref-format=reftable", ""),
    "split index": ("-c core.splitIndex=true", ""),
    "merging": ("", "git merge rival || true"),
    "rebasing": ("", "git rebase rival || true"),
}
IN_GIT = [
    "git add -A; git commit -qm {word}",
    "git add -A; git commit -qm {word}",
    "git add docs",
    "git branch {word}",
    "git tag -am {word} {word}",
    "git stash -q && git stash apply -q",
    "git checkout -qb {word}",
    "git fetch -q --deepen=1",
    "git fetch -q --depth=1 origin main",
    "git pull -q --no-rebase --no-edit --autostash",
    "git gc -q --prune=now",
    "git worktree add -q $(mktemp -d)/tree -b {word}",
    "git add -A; git commit -qm {word}; git merge rival",
    "git add -A; git commit -qm {word}; git rebase rival",
    "git add -A; GIT_EDITOR=true git rebase --continue",
    "git merge --abort || git rebase --abort",
]


def edit(dice, word):
    file, line = dice.choice(TEXTS), dice.randint(1, 15)
    return f"mkdir -p $(dirname {file}); [ -s {file} ] || seq 15 > {file}; sed -i '{line}s/$/ {word}/' {file}"


def programs_script(dice):
    steps = []
    for word in (f"agent{number}x" for number in range(dice.randint(2, 7))):
        others = ["make -s", write_and_die(word), f"echo {word} > {word}", "rm docs/one", "mv docs/two docs/moved"]
        in_git = dice.choice(IN_GIT).format(word=word)
        steps.append(dice.choice([edit(dice, word), edit(dice, word), dice.choice(others), in_git, in_git]))
    return "; ".join(["echo work > work", *(f"({step}) >/dev/null 2>&1 || true" for step in steps)])


class Person:
    def __init__(self, dice):
        self.dice, self.words, self.commits, self.rows = dice, [], [], ["first"]

    def works(self):
        for _ in range(self.dice.randint(0, 4)):
            word = f"person{len(self.words) + len(self.commits) + len(self.rows)}x"
            match self.dice.choice(["edit", "edit", "commit", "build", "row"]):
                case "edit":
                    shell(edit(self.dice, word)), self.words.append(word)
                case "commit":
                    shell(f"git add -u; git commit -q --allow-empty -m {word}"), self.commits.append(word)
                case "build":
                    shell("make -s")
                case "row":
                    shell(write_and_die(word)), self.rows.append(word)

    def check(self):
        check_sound()
        assert {*self.words} <= {
            *re.findall(r"person\d+x", shell("grep -rhI --exclude-dir=.git person .", check=False))
        }
        assert {*self.commits} <= {*subjects("--all")}
        # A look at the database would recover it and a build would date the outputs, so both are done on a copy.
        look = tempfile.mkdtemp()
        shell(f"cp -a $(ls | grep -v origin) {look}")
        assert {*self.rows} <= {*rows_in(f"{look}/dev.db")}
        built, clean = (shell(f"make -s {option}; cat app", look) for option in ("", "-B"))
        assert built == clean


def files_in(folder):
    names = shell("find . -path ./.git -prune -o -path ./origin -prune -o -type f -print", folder).split()
    return {name[2:]: (folder / name).read_bytes() for name in names}


def conflicts_between(base, program, person, scratch):
    """The paths that both have changed in ways that git would not merge, or that are not git's to merge."""

    def can_merge(name):
        if name not in FILES or not all(name in side for side in (base, program, person)):
            return False
        for number, side in enumerate((program, base, person)):
            (scratch / f"side-{number}").write_bytes(side[name])
        return subprocess.run(["git", "merge-file", "-q", "side-0", "side-1", "side-2"], cwd=scratch).returncode == 0

    def changed(side):
        return {name.partition("-")[0] for name in {*base, *side} if base.get(name) != side.get(name)}

    both = changed(program) & changed(person)
    found = {
        name for name in both if name == "dev.db" or (program.get(name) != person.get(name) and not can_merge(name))
    }
    # A file that is new in a folder which the other side removes has nowhere to go.
    return found | {
        name for name in changed(person) if name.startswith("docs/") and not any("docs/" in each for each in program)
    }


def outcome_of(call, *arguments):
    """What a call returns, and the error that it raises."""
    try:
        return call(*arguments), None
    except SaysoError as error:
        return None, error


def card_without(world, paths):
    if workspaces := world.operator.workspaces.listed().workspaces:
        return world.operator.workspaces.propose(workspaces[0].id, [*paths])
    return world.operator.combine(world.operator.queue()[0].plan, [*paths])[0]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(int(os.environ.get("FIRST_SEED", 0)), int(os.environ.get("SEEDS", 2))))
@pytest.mark.sampled
def test_applying_is_right_or_refused(world, scratch, monkeypatch, kind, seed):
    dice, (options, then) = random.Random(f"{kind} {seed}"), KINDS[kind]
    if kind == "reftable":
        use_git_with_reftable(monkeypatch)
    origin = clone_of_origin(world, options, files=FILES)
    shell("echo later >> history; git commit -qam Later", origin)
    shell(f"{RIVAL} {then}\nmkdir notes; seq 15 > notes/ignored; {write_and_die('first')}")
    shell(dice.choice(["make -s", "true"]))
    script, person, base = programs_script(dice), Person(dice), files_in(world.folder)
    card_from = dice.choice([by_workspace, by_workspace, by_plan])
    print(card_from.__name__, script)
    shell(f"cp -a . {(direct := scratch / 'direct')}; cd {direct}; {script}")

    card, error = outcome_of(card_from, world, script, person.works)
    if error:
        assert error.code == "conflict", error
        person.check()
        # An unfinished merge or rebase conflicts with the person's work on the branch that it is about.
        if shell("git status | grep -E 'rebase in progress|merge|Unmerged'", direct, check=False) and (
            person.commits or person.words
        ):
            return
        conflicts = conflicts_between(base, files_in(direct), files_in(world.folder), scratch)
        assert conflicts, error
        card = card_without(world, conflicts)
    print(said(card))
    files = files_in(world.folder)
    world.apply(card)
    person.check()
    if branch := card.figures.get("branch"):
        assert (files_in(world.folder), bool(subjects(branch))) == (files, True)
    else:
        assert os.path.exists("work") == (direct / "work").exists() or "unfinished" in said(card)
    if "on top" in said(card):
        # Every commit of the program's is there once, and none of the person's has left their branch.
        made = [each for each in shell("git log --format=%s", direct).split() if each.startswith("agent")]
        assert [each for each in subjects() if each.startswith("agent")] == made
        assert {*person.commits} <= {*subjects()}

    commits = len(person.commits)
    person.works()
    undo, error = outcome_of(world.review.undo, card.id)
    if error:
        assert (error.code, len(person.commits) > commits) == ("file_changed", True), error
        undo = world.review.undo(card.id, exclude=[".git"])
    world.apply(undo)
    person.check()
    assert not os.path.exists("work")


@pytest.mark.parametrize("seed", range(int(os.environ.get("FIRST_SEED", 0)), int(os.environ.get("SEEDS", 6))))
def test_replaying_gives_what_a_rebase_does_or_a_side_branch_where_that_stops(world, scratch, seed):
    dice = random.Random(seed)

    def commits(who):
        others = [f"git mv -k docs/two docs/{who}", f"echo {who} > {who}", "chmod +x a.c"]
        steps = (
            dice.choice([edit(dice, who), edit(dice, who), dice.choice(others)]) for _ in range(dice.randint(1, 4))
        )
        return "; ".join(
            f"{each}; git add -A; git commit -q --allow-empty -m {who}{at}" for at, each in enumerate(steps)
        )

    start_repository(world.folder, FILES | {".gitignore": ""})
    script, mine, direct = commits("agent"), commits("person"), scratch / "direct"
    shell(f"git clone -q . {direct}; cd {direct}; {script}")
    card, error = outcome_of(dice.choice([by_workspace, by_plan]), world, script, lambda: shell(mine))
    stopped = shell("git pull -q --rebase >/dev/null 2>&1 || echo yes", direct)
    assert not error, error
    before, log = files_in(world.folder), "git log --format='%T %s %an %at'; git status --short"
    world.apply(card)
    check_sound()
    if stopped:
        assert (files_in(world.folder), subjects(card.figures["branch"])[0][:5]) == (before, "agent")
    else:
        assert (shell(log), files_in(world.folder)) == (shell(log, direct), files_in(direct))
