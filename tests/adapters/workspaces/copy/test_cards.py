"""The card of a workspace's net change."""

import os
import shutil
from types import SimpleNamespace

import pytest

from support.processes import without_privileges
from support.repositories import shell, start_repository
from support.sandbox import changes, confines, needs
from support.workspaces import card_of, wrap
from support.world import refused, tree

pytestmark = [confines, needs("git")]
MANY = {f"many/{number}": f"{number}\n" for number in range(60)} | {"a": "1\n2\n3\n4\n5\n", ".gitignore": "out\n"}


def by_the_person(world, command):
    return lambda: shell(command, world.folder)


def test_every_kind_of_change_is_applied_exactly_and_undone(world):
    shell("mkdir d e; echo 1 > d/a; echo 2 > e/b; echo 3 > c; echo 4 > $'caf\\351'; ln -s c l; touch f", world.folder)
    script = "mv d moved; rm -r e; echo x > e; chmod +x c; ln -sf f l; rm f; mkdir -p f/g; echo 5 >> caf*"
    before = tree(world.folder)
    shutil.copytree(world.folder, direct := world.home / "direct", symlinks=True), shell(script, direct)
    card = world.apply(card_of(world, script))
    assert tree(world.folder) == tree(direct)
    assert card.figures["renamed"] == 1
    world.apply(world.review.undo(card.id))
    assert tree(world.folder) == before


@pytest.mark.parametrize("kind", ["no repository", "clean", "dirty", "untracked"])
def test_both_sides_edits_of_one_file_are_merged_wherever_its_base_is_kept(world, kind):
    start_repository(world.folder, MANY)
    prepare = {"no repository": "rm -rf .git", "dirty": "echo 6 >> a", "untracked": "git rm -q --cached a"}
    shell(prepare.get(kind, "true"), world.folder)
    card = card_of(world, "sed -i s/1/agent/ a", by_the_person(world, "sed -i s/5/person/ a"))
    world.apply(card)
    assert (world.folder / "a").read_text().startswith("agent\n2\n3\n4\nperson\n")


def test_only_what_git_neither_has_nor_ignores_is_kept_twice(world):
    start_repository(world.folder, MANY)
    shell("echo marker-1 > untracked; echo marker-2 > out", world.folder)
    kept = world.root / f"state/workspaces/{wrap(world, 'true').workspace}/kept"
    assert {"marker-1\n", "marker-2\n", "7\n"} & {each.read_text("latin-1") for each in kept.iterdir()} == {
        "marker-1\n"
    }


@pytest.mark.parametrize(
    ("agent", "person", "path"),
    [
        ("sed -i s/1/agent/ a", "sed -i s/1/person/ a", "a"),
        ("rm a", "echo 6 >> a", "a"),
        ("sed -i s/1/agent/ out", "sed -i s/5/person/ out", "out"),
        ("rm -r many", "touch many/new", "many/new"),
    ],
)
def test_a_conflict_is_refused_with_its_path_which_can_be_left_out(world, agent, person, path):
    start_repository(world.folder, MANY), shell("cp a out", world.folder)
    ran = wrap(world, f"{agent}; touch other", by_the_person(world, person))
    assert (ran.error.code, f"{world.folder}/{path}." in ran.error.message) == ("conflict", True)
    before = (world.folder / path).read_text()
    world.apply(world.operator.workspaces.propose(ran.workspace, [path]))
    assert ((world.folder / path).read_text(), (world.folder / "other").exists()) == (before, True)


def test_a_denied_file_is_never_a_deletion_and_is_never_replaced(world):
    start_repository(world.folder, {"d/tracked.key": "secret", "d/plain": "plain"}), world.file(".env", "secret")
    card = card_of(
        world, "echo mine > .env; echo new > .env.local; echo 1 > a; git add -u; git add a; git commit -qam A; rm -rf d"
    )
    assert changes(world, card) == {".env.local": "added", "a": "added", "d/plain": "deleted"}
    assert f"Left out, being denied or hidden from the workspace: {world.folder}/.env" in card.warnings
    world.apply(card)
    assert shell("cat .env d/tracked.key; git ls-files d", world.folder) == "secretsecretd/plain\nd/tracked.key\n"


def test_housekeeping_and_a_killed_gits_lock_are_no_change(world):
    start_repository(world.folder)
    ran = wrap(world, "touch a; git add -A; git gc -q; touch .git/index.lock")
    assert (ran.card, ran.error) == (None, None)
    assert wrap(world, "git add -A && git fsck").exit_code == 0


def test_commits_in_a_linked_worktree_reach_its_allowed_repository(world):
    (main := world.folder / "main").mkdir(), start_repository(main), shell("git worktree add -q ../side", main)
    world.apply(card_of(world, "echo c > c; git add c; git commit -qm Second", folders=[str(world.folder / "side")]))
    assert shell("git log --format=%s side; git -C ../side status -s; git status -s", main) == "Second\nFirst\n"


def test_a_change_that_is_too_large_names_the_folder_to_leave_out(world):
    world.configure("snapshot_max_mb = 1")
    ran = wrap(world, "mkdir -p web/build; head -c 2000000 /dev/urandom > web/build/big; echo 1 > web/source")
    assert ran.error.code == "too_large"
    assert ran.error.next_step.arguments == (ran.workspace, "--exclude", f"{world.folder}/web/build")
    card = world.operator.workspaces.propose(ran.workspace, ran.error.next_step.arguments[2:])
    assert changes(world, card) == {"web": "added", "web/source": "added"}


def test_leaving_out_one_end_of_a_rename_leaves_out_both_and_the_rest_stays_as_work(world):
    world.file("old")
    card = card_of(world, "mv old new; touch other")
    [edited] = world.operator.combine(card.plan, ["new"])
    assert (edited.action, changes(world, world.apply(edited))) == ("apply_workspace", {"other": "added"})
    rest = world.operator.workspaces.propose(card.args["workspace"], include=["new"])
    assert changes(world, rest) == {"old": "deleted", "new": "added"}
    with refused("bad_argument"):
        world.operator.workspaces.propose(card.args["workspace"], ["absent"])


def test_too_little_disk_is_refused_before_anything_is_copied(world, monkeypatch):
    world.file("large", "x" * 100_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=90_000))
    monkeypatch.setattr(os, "copy_file_range", None, raising=False)
    with refused("no_space"):
        wrap(world, "true")
    assert os.listdir(world.settings.workspaces) == []


@pytest.mark.slow
def test_read_only_and_unreadable_folders_work_for_an_ordinary_user():
    without_privileges("""
        from support.workspaces import card_of, wrap
        with World(root) as world:
            world.file("fixed/a"), world.file("closed/a"), world.file("shut").chmod(0)
            (world.folder / "fixed").chmod(0o555), (world.folder / "closed").chmod(0)
            card = card_of(world, "cat fixed/a > copy; test ! -e closed; mkdir -m 0 locked; chmod 0 .")
            assert [change.path for change in card.changes] == [f"{world.folder}/copy"]
            assert f"Left out, being unreadable: {world.folder}/locked" in card.warnings
            world.apply(card), world.file("fixed/a", "changed")
            ran = wrap(world, "cat fixed/a; stat -c %a fixed")
            assert (ran.workspace, ran.output) == (card.args["workspace"], "changed555\\n"), ran
            world.operator.workspaces.discard(ran.workspace)
            assert not os.path.exists(f"{world.settings.workspaces}/{ran.workspace}")
    """)


@pytest.mark.slow
def test_what_the_person_cannot_read_is_named_at_each_start():
    without_privileges("""
        from support.workspaces import said_by
        with World(root) as world:
            world.file("open/a"), world.file("closed/a"), world.file("shut").chmod(0), world.file(".env").chmod(0)
            (world.folder / "closed").chmod(0), os.chdir(world.folder)
            for _ in range(2):
                said = " ".join(said_by("true").split())
                assert "It does not get closed, shut: unreadable to you" in said, said
    """)


@pytest.mark.slow
@pytest.mark.parametrize("closing", ["chmod 0 src", "chmod 600 src", "chmod 300 src", "chmod 0 src/a"])
def test_an_edit_that_its_program_made_unreadable_is_still_work(closing):
    without_privileges(f"""
        from support.workspaces import card_of, wrap
        with World(root) as world:
            world.file("src/a", "1\\n2\\n3\\n4\\n")
            name = wrap(world, "sed -i s/1/its/ src/a; {closing}").workspace
            world.file("src/a", "1\\n2\\n3\\nmine\\n")
            assert wrap(world, "true").workspace != name
            with refused("no_change") as refusal:
                world.operator.workspaces.propose(name)
            assert "chmod" in refusal.value.hint
            [conflict] = world.operator.workspaces.sync(name).conflicts
            assert (conflict.path, "unreadable" in conflict.message) == (str(world.folder / "src/a"), True)
            with refused("unreadable"):
                world.operator.workspaces.sync(name, mine=["src/a"])
            world.apply(card_of(world, "chmod 755 src; chmod 644 src/a", workspace=name))
            assert (world.folder / "src/a").read_text() == "its\\n2\\n3\\nmine\\n"
    """)


@pytest.mark.slow
def test_a_new_folder_that_is_unreadable_is_not_written_over():
    without_privileges("""
        from support.workspaces import wrap
        with World(root) as world:
            name = wrap(world, "mkdir new; echo its > new/a; chmod 0 new").workspace
            world.file("new/a", "mine")
            ran = wrap(world, "chmod 755 new; cat new/a")
            assert (ran.workspace, ran.output, ran.error.code) == (name, "its\\n", "conflict"), ran
    """)


@pytest.mark.slow
def test_an_unreadable_folder_does_not_keep_a_file_that_is_denied_since():
    without_privileges("""
        from support.workspaces import wrap
        with World(root) as world:
            world.operator.expose(str(secret := world.file("src/.env", "secret")))
            name = wrap(world, "chmod 0 src").workspace
            world.operator.hide(str(secret))
            assert wrap(world, "chmod 755 src; ls -A src", workspace=name).output == ""
    """)


@pytest.mark.slow
@pytest.mark.parametrize("moving", ["mv d e; chmod 0 e", "mv a d; chmod 0 d", "mv a b; chmod 0 b"])
def test_what_was_moved_to_an_unreadable_place_is_not_deleted(moving):
    without_privileges(f"""
        from support.workspaces import card_of, wrap
        with World(root) as world:
            world.file("a", "a"), world.file("d/f", "f")
            ran = wrap(world, "{moving}")
            assert (ran.card, ran.error.code) == (None, "unreadable"), ran
            shown = world.operator.workspaces.changed_paths(ran.workspace).paths
            assert f"{{world.folder}}/{moving[-1]}" in [each.path for each in shown], shown
            assert "no longer held" not in [each.diff(str)[1] for each in shown if each.path.endswith("/b")]
            assert sum("unreadable" in each.line.rpartition("·")[2] for each in shown if "·" in each.line) == 1, shown
            card = card_of(world, ran.error.hint.partition(" -- ")[2], workspace=ran.workspace)
            world.apply(card)
            assert sorted(each.read_text() for each in world.folder.rglob("*") if each.is_file()) == ["a", "f"]
    """)


@pytest.mark.parametrize("is_tracked", [False, True])
@pytest.mark.parametrize(
    "moving",
    [
        "mv a .env",
        "mv a .env; sed -i '$a 9' .env",
        "mkdir -p old.key; mv -f a old.key/b",
        "mkdir -p old.key; mv d old.key",
    ],
)
def test_what_was_moved_to_a_denied_place_stays_and_both_are_named(world, moving, is_tracked):
    secrets = {".env": "A=1\n", "old.key/a": "2\n"}
    start_repository(world.folder, {"a": "1\n", "d/f": "2\n"} | (secrets if is_tracked else {}))
    for name, text in secrets.items():
        world.file(name, text)
    card = world.apply(card_of(world, f"{moving}; echo 3 > other; git add -A 2> /dev/null; git commit -qm Moved"))
    assert (shell("cat a d/f other .env"), shell("git show HEAD:a HEAD:d/f")) == ("1\n2\n3\nA=1\n", "1\n2\n")
    assert all(any(words in each for each in card.warnings) for words in ("denied or hidden", "same rename"))


@pytest.mark.slow
def test_what_the_person_cannot_read_is_neither_committed_as_deleted_nor_moved_into():
    without_privileges("""
        from support.repositories import shell, start_repository
        from support.workspaces import card_of
        with World(root) as world:
            start_repository(world.folder, {"a": "1", "doc": "2", "shut": "3", "closed/p": "4"})
            shell("chmod 0 shut closed", world.folder)
            card = world.apply(card_of(world, "echo 5 > a; mkdir -p closed; mv doc closed; git commit -qam Work"))
            found = shell("git ls-tree -r --name-only HEAD; cat a doc", world.folder)
            assert found.split() == ["a", "closed/p", "doc", "shut", "5", "2"], found
            assert any(each.endswith(f"hidden from the workspace: {world.folder}/closed") for each in card.warnings)
    """)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "script", "for_a_sync"),
    [
        ("chmod 0 lib/inner", "echo 2 >> a", "true"),
        ("chmod 0 lib/b", "git mv lib src", "true"),
        ("chmod 0 a", "git mv a moved", "true"),
        ("true", "echo 2 >> a", "chmod 0 a"),
        ("true", "echo 2 >> a", "chmod 0 lib/inner lib/b"),
    ],
)
def test_the_marks_that_hide_a_file_from_the_programs_git_never_reach_the_persons(before, script, for_a_sync):
    without_privileges(f"""
        from support.repositories import shell, start_repository
        from support.workspaces import wrap
        with World(root) as world:
            start_repository(world.folder, {{"a": "1", "lib/b": "2", "lib/c": "3", "lib/inner/d": "4"}})
            shell("{before}", world.folder)
            name = wrap(world, "{script}; git commit -qam Work").workspace
            shell("{for_a_sync}", world.folder), world.operator.workspaces.sync(name)
            shell("{for_a_sync}".replace("0", "u+rwX,go+rX"), world.folder)
            world.apply(world.operator.workspaces.propose(name))
            found = shell("git ls-files -v | cut -c1 | uniq; git log -1 --format=%s", world.folder)
            assert found.split() == ["H", "Work"], found
    """)


@pytest.mark.slow
@pytest.mark.parametrize("closed", ["src", "src/a"])
def test_work_stays_in_its_workspace_while_the_person_cannot_read_their_own_file(closed):
    without_privileges(f"""
        from sayso import Refusal
        from support.workspaces import wrap
        with World(root) as world:
            world.file("src/a", "1")
            name = wrap(world, "echo its > src/a").workspace
            (world.folder / "{closed}").chmod(0)
            assert wrap(world, "cat src/a", workspace=name).output == "its\\n"
            try:
                said = world.operator.workspaces.sync(name).conflicts[0].message
            except Refusal as refusal:
                said = refusal.message
            assert said.startswith(("Yours cannot be read", f"Cannot inspect {{world.folder}}/src (")), said
            (world.folder / "{closed}").chmod(0o755)
            world.apply(world.operator.workspaces.propose(name))
            assert (world.folder / "src/a").read_text() == "its\\n"
    """)


@pytest.mark.slow
@pytest.mark.parametrize("closing", ["chmod 0", "chmod -R a-w"])
def test_a_program_that_closes_its_home_does_not_stop_the_next(closing):
    script = f"{closing} ~/.config/pip/pip.conf ~/.config/* ~/.[a-z]* /tmp/own /var/tmp; chmod 0 ~ /tmp"
    without_privileges(f"""
        from support.workspaces import at_home, wrap
        with World(root) as world:
            at_home(world, {{".config/pip/pip.conf": "[global]", ".config/uv/uv.toml": ""}})
            first = wrap(world, "mkdir /tmp/own; echo kept > ~/note; echo '# Its' >> ~/.config/pip/pip.conf; {script}")
            at_home(world, {{".config/pip/pip.conf": "[install]"}}), (world.home / ".config/uv/uv.toml").unlink()
            ran = wrap(world, "cat ~/note ~/.config/pip/pip.conf")
            assert (ran.workspace, ran.output.split()) == (first.workspace, ["kept", "[install]"]), ran
            world.operator.workspaces.discard(ran.workspace)
    """)


def test_a_branch_of_only_ignored_files_names_them_and_the_way_to_apply_them(world):
    start_repository(world.folder, {".gitignore": "*.log\n"})
    with refused("no_change") as refusal:
        world.operator.workspaces.propose(wrap(world, "echo 1 > a.log").workspace, branch="work")
    assert refusal.value.message.endswith(
        f"apply. Stays behind, as git ignores it and so no branch can hold it: {world.folder}/a.log."
    )
    assert "workspace propose" in refusal.value.hint


def test_a_diff_takes_a_path_without_the_workspaces_id(world, cli):
    wrap(world, "mkdir web; echo 1 > web/a; echo 2 > b")
    for path in ("web", "web/a"):
        assert [each["path"] for each in cli.json("workspace", "diff", path)["changes"]][-1] == f"{world.folder}/web/a"


@pytest.mark.slow
def test_nor_is_a_large_package_that_would_go_whole():
    without_privileges("""
        from support.workspaces import wrap
        with World(root) as world:
            world.file("package.json", "{}"), world.file("node_modules/stays/index.js")
            for number in range(150):
                world.file(f"node_modules/large/{number}.js", str(number))
            ran = wrap(world, "mv node_modules/large patched; chmod 0 patched")
            assert (ran.card, ran.error.code) == (None, "unreadable"), ran
    """)


@pytest.mark.slow
def test_nor_is_it_deleted_on_a_branch():
    without_privileges("""
        from support.repositories import start_repository
        from support.workspaces import wrap
        with World(root) as world:
            start_repository(world.folder, {"d/f": "f"})
            name = wrap(world, "mv d e; chmod 0 e").workspace
            with refused("unreadable"):
                world.operator.workspaces.propose(name, branch="work")
    """)


@pytest.mark.slow
def test_an_unreadable_part_of_a_repository_is_named_with_the_way_out():
    without_privileges("""
        from support.repositories import start_repository
        from support.workspaces import card_of, wrap
        with World(root) as world:
            start_repository(world.folder, {"a": "1"})
            ran = wrap(world, "echo 2 > a; git commit -qam Second; chmod 0 .git/index")
            assert f"{world.folder}/.git/index unreadable" in ran.error.message
            assert card_of(world, ran.error.hint.partition(" -- ")[2], workspace=ran.workspace).git
    """)


def test_whoever_wrapped_a_program_is_an_author_whoever_proposes_its_card(world):
    world.operator.add_rule("command", None, False, 1, True)
    card = world.operator.acting_as("reviewer:other").workspaces.propose(wrap(world, "echo 1 > a").workspace)
    with refused("own_proposal"):
        world.review.approve(card.id)


def test_a_bare_repositorys_logins_are_not_copied(world):
    start_repository(world.folder)
    shell("git clone -q --bare . .bare; git -C .bare worktree add -q ../tree main", world.folder)
    shell("git -C .bare remote set-url origin https://me:s3cretpw@example.invalid/x", world.folder)
    output = wrap(world, "git remote get-url origin", folders=[str(world.folder / "tree")]).output
    assert output == "https://example.invalid/x\n"


def test_settings_that_hold_logins_are_left_out_and_never_shown(world):
    start_repository(world.folder)
    shell("git config http.extraheader 'Authorization: basic s3cretpw'", world.folder)
    card = card_of(world, "git config user.name Agent; echo 6 >> a")
    assert ([*changes(world, card)], "s3cretpw" in repr(card)) == (["a"], False)
    assert any("has a login" in each for each in card.warnings)


def test_many_files_are_copied_whole_by_several_processes(world):
    for number in range(2_500):
        world.file(f"d{number % 25}/{number}", str(number)).chmod(0o600 + number % 2 * 0o100)
    listing = "find . -type f -printf '%p %m %T@\\n' | sort | md5sum; cat */* | md5sum"
    ran = wrap(world, listing)
    assert (ran.output, ran.card) == (shell(listing, world.folder), None)
