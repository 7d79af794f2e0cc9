import os
import subprocess
import sys
import threading

import pytest

from support.processes import until, without_privileges
from support.sandbox import changes, look, needs, passage, rehearses
from support.world import SECRET, refused, tree

pytestmark = rehearses


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository(world):
    (world.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[alias]\nx = !false\n")
    world.file("main.c", "int main(void) { return 0; }\n")
    git("init", "-q"), git("add", "."), git("commit", "-qm", "First")


def test_the_card_shows_what_happened_and_the_command_is_not_run_again(world):
    world.file("a.txt", "one\ntwo\n"), world.file("build/out.o")
    before = tree(world.folder)
    card = world.propose("command", command="sed -i s/two/2/ a.txt; rm -r build; date +%N | tee stamp; exit 4")
    assert tree(world.folder) == before
    assert changes(world, card) == {"a.txt": "modified", "build": "deleted", "build/out.o": "deleted", "stamp": "added"}
    assert " one\n-two\n+2" in passage(card, "diff")
    assert (card.figures["exit_code"], card.risks) == (4, ("delete",))
    assert "exit status 4" in card.warnings[0]
    world.apply(card)
    assert (world.folder / "stamp").read_text() == passage(card, "output")
    assert list(tree(world.trash / "files")) == ["build", "build/out.o"]


def test_looking_makes_no_card(world, repository, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    world.file("test_it.py", "def test_it():\n    assert 1\n")
    os.utime("main.c", (1, 1))
    looks = "ls && grep -r main . && git status && git diff && git log && : >>main.c && touch main.c"
    result = look(world, f"{looks} && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest")
    assert (result["exit_code"], result["rehearsal"]) == (0, True)
    assert "1 passed" in result["output"]
    assert world.types()[-1] == "read.done"


@needs("npm")
@needs("cc")
def test_real_work_runs(world, repository):
    world.file("Makefile", "app: main.c\n\tcc -o app main.c\n")
    world.file("package.json", '{"scripts": {"build": "echo built > dist.txt"}}')
    script = "make && ./app && npm run build && tar czf all.tgz main.c && git add dist.txt && git commit -m Second"
    card = world.propose("command", command=script)
    assert card.figures["exit_code"] == 0, passage(card, "output")
    assert '1 commit on main: "Second"' in card.steps[0].replace("master", "main")
    world.apply(card)
    assert git("log", "--format=%an %s").splitlines() == ["Test Second", "Test First"]
    assert git("fsck") == git("status", "--porcelain", "--untracked-files=no") == ""
    assert "up to date" in look(world, "make")["output"]


def test_code_that_will_run_later_and_hard_links_are_pointed_out(world, repository):
    os.link(world.file("one"), world.folder / "two")
    script = "echo x > .git/hooks/pre-push; git config a.b c; install main.c tool; echo y >> one; ln -s /etc out"
    warnings = "\n".join(world.propose("command", command=script, include=[".git"]).warnings)
    for label, name in [
        ("git hooks", ".git/hooks/pre-push"),
        ("git settings", ".git/config"),
        ("new executables", "tool"),
        ("stay as they are", "one"),
        ("allowed folders", "out"),
    ]:
        assert f"{label}: {world.folder / name}" in warnings


@pytest.mark.slow
def test_ten_thousand_changes_are_summed_up_by_folder(world, cli):
    script = "for d in a b c d; do mkdir $d; (cd $d; touch {1..2499}); done"
    card = cli.card("plan", "command", script)
    assert (len(card["changes"]), len(card["steps"])) == (10_000, 5)
    assert f"{world.folder}/a/ · 2,500 added" in card["steps"][0]
    assert len(cli("diff", card["id"], "--names").out.splitlines()) == 10_000
    assert len(world.records()[-1].data) < 30_000


@pytest.mark.parametrize(
    "script",
    ["rm -r app", "mv app/.env env", "mkdir .env", "chmod 644 app/.env; echo > app/.env", "cp fine x; mv x app/.env"],
)
def test_touching_a_denylisted_path_denies_the_whole(world, script):
    world.file("app/.env", "A=1")
    before = tree(world.folder)
    with refused("denied"):
        world.propose("command", command=f"echo fine > fine; {script}")
    assert tree(world.folder) == before


@pytest.mark.parametrize("meanwhile", ["write", "remove", "add"])
def test_a_change_during_the_rehearsal_is_noticed(world, meanwhile):
    path, rehearsals = world.file("folder/a.txt"), world.root / "state/rehearsals"

    def interfere():
        until(lambda: list(rehearsals.glob("*/private/started")))
        {"write": lambda: path.write_text("theirs!!"), "remove": path.unlink, "add": path.with_name("b").touch}[
            meanwhile
        ]()
        next(rehearsals.glob("*/private/started")).unlink()

    (other := threading.Thread(target=interfere)).start()
    change = "rm -r folder" if meanwhile == "add" else "echo more >> folder/a.txt"
    with refused("file_changed"):
        world.propose("command", command=f"{change}; cd /run/sayso; touch started; while [ -e started ]; do :; done")
    other.join()


def test_output_is_cut_openly_and_redacted(world):
    world.file("notes", SECRET)
    output = look(world, "cat notes; echo; seq 100000; cat notes")["output"]
    assert (output[:13], output[-17:]) == ("[redacted]\n1\n", "100000\n[redacted]")
    assert "bytes of output left out" in output


def test_where_the_overlay_is_the_obstacle_a_copy_gives_the_same_view_and_the_same_card(world):
    world.file("old/kept"), world.file("gone"), world.file(".env", "hidden"), os.symlink("old", "link")
    os.mkfifo("pipe"), os.truncate(world.file("holes"), 9_000_000)
    plan = world.propose("write_file", path="old/planned", content="planned").plan
    command = """perl -e 'rename "old", "new" or die $!' && cat new/planned .env; rm gone; echo more >> new/kept"""
    card = world.propose("command", command=command, plan=plan)
    assert ("planned" in passage(card, "output"), "hidden" in passage(card, "output")) == (True, False)
    world.apply(world.operator.combine(plan)[0])
    assert {*tree(world.folder)} == {"new", "new/kept", "new/planned", ".env", "link", "pipe", "holes"}
    assert (world.folder / "new/kept").read_text() == "contentsmore\n"


def test_changes_outside_the_commands_own_folder_are_pointed_out(world):
    world.file("sub/a")
    card = world.propose("command", command="touch b ../c", cwd="sub")
    assert card.warnings == (f"Outside {world.folder}/sub, where the command ran: {world.folder}/c",)


def test_package_caches_are_seen_without_logins_and_writes_to_them_are_thrown_away(world, monkeypatch):
    cargo, rustup = world.root / "cargo", world.root / "rustup"
    monkeypatch.setenv("CARGO_HOME", str(cargo)), monkeypatch.setenv("RUSTUP_HOME", str(rustup))
    files = {"registry/crate": "cached\n", "config.toml": '[net]\ntoken = "hunter2"\n', "credentials.toml": "hunter2"}
    (rustup / "toolchains/stable/bin").mkdir(parents=True)
    for path, text in (*((cargo / name, text) for name, text in files.items()), (rustup / "version", "stable\n")):
        path.parent.mkdir(parents=True, exist_ok=True), path.write_text(text)
    command = "cd $CARGO_HOME; echo new >> registry/crate; cat $RUSTUP_HOME/version registry/crate *.toml"
    assert look(world, command)["output"] == "stable\ncached\nnew\n[net]\n"
    assert (cargo / "registry/crate").read_text() == "cached\n"


@pytest.mark.parametrize("sandbox", ["auto", "off"])
def test_the_outcome_says_that_a_server_was_ended(world, sandbox):
    world.configure(f'sandbox = "{sandbox}"')
    [warning] = world.do("command", command="sleep 60 & sleep 0.2", rehearse=False).outcome.warnings
    assert "ended with it: sleep." in warning
    assert world.do("command", command="sleep 0.1 & wait", rehearse=False).outcome.warnings == ()


def test_it_says_when_the_rehearsal_is_the_obstacle(world):
    assert "--network" in look(world, "git fetch")["note"]


def test_it_refuses_when_no_scratch_space_is_outside_the_folder(world):
    world.operator.allow(str(world.root))
    with refused("no_sandbox"):
        look(world, "ls", cwd=world.root)


def test_the_state_is_hidden_in_an_allowed_home(scratch, monkeypatch, cli):
    monkeypatch.setenv("SAYSO_HOME", str(scratch / "home/.state"))
    cli("allow", scratch / "home")
    result = cli.json("plan", "command", "head -c 15 ~/.state/sayso.db")["result"]
    assert (result["exit_code"], result["hidden"]) == (1, [str(scratch / "home/.state")])


@pytest.mark.slow
def test_an_ordinary_user_can_do_it_all_with_read_only_folders():
    without_privileges("""
        with World(root) as world:
            world.file("shut/old"), world.file("gone/inner/x")
            os.chmod("shut", 0o555), os.chmod("gone/inner", 0o555), os.chmod("gone", 0o555)
            before = tree(world.folder)
            script = "chmod -R u+w shut gone; rm -r shut/old gone; mkdir shut/d; echo > shut/d/f; chmod 555 shut/d shut"
            for options in ({}, {"rehearse": False}):
                card = world.do("command", command=script, **options)
                assert sorted(tree(world.folder)) == ["shut", "shut/d", "shut/d/f"]
                assert os.stat("shut").st_mode & 0o777 == os.stat("shut/d").st_mode & 0o777 == 0o555
                world.do("undo", card=card.id)
                assert tree(world.folder) == before
            with refused("unsupported"):
                world.propose("command", command="mkdir -p a/b; chmod 0 a")
            assert os.listdir(root / "state/rehearsals") == []
    """)


def test_an_abandoned_rehearsal_ends_and_is_cleared_up(world, children):
    rehearsals = world.root / "state/rehearsals"
    script = "echo x > x; exec 3>/run/sayso/held; flock 3; touch /run/sayso/started; sleep 600"
    proposer = children.start([sys.executable, "-m", "sayso", "plan", "command", script])
    until(lambda: list(rehearsals.glob("*/private/started")))
    look(world, "true")
    [held] = rehearsals.glob("*/private/held")
    proposer.kill(), proposer.wait()
    subprocess.run(["flock", held, "true"], check=True, timeout=60)
    look(world, "true")
    assert list(rehearsals.iterdir()) == []


@pytest.mark.parametrize("rehearse", [True, False])
def test_git_works_beside_a_tracked_denylisted_file_and_honours_the_global_ignore_list(world, repository, rehearse):
    os.utime(world.file("tests/server.pem"), (1, 1)), git("add", "."), git("commit", "-qm", "Second")
    (world.home / "ignored").write_text("*.local\n")
    git("config", "--global", "core.excludesFile", "~/ignored")
    world.file("new.c"), world.file("n.local"), world.file("certifi/cacert.pem")
    world.do("command", command="git add -A && git commit -m Third", rehearse=rehearse)
    assert git("show", "--name-only", "--format=%s").split() == ["Third", "certifi/cacert.pem", "new.c"]


def test_errors_quote_only_the_command_and_its_limits_are_set(world):
    assert "ulimit" not in look(world, "echo (")["output"]
    assert look(world, "ulimit -c -u | grep -o '[0-9]*$'; echo $BASH_ENV")["output"].split() == ["0", "4096"]


def test_clearing_up_follows_no_link_that_the_command_left(world):
    (empty := world.root / "elsewhere/work").mkdir(parents=True)
    assert look(world, f"ln -s {empty.parent} /run/sayso/work")["exit_code"] == 0
    assert empty.is_dir()
