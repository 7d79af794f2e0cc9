"""The person's tools are the same inside, in a workspace and in a rehearsal, and showing them shows nothing else."""

import os
import shutil

import pytest

from sayso.adapters.sandbox.showing import etc
from support.processes import in_namespaces
from support.repositories import shell, start_repository
from support.sandbox import look, needs, rehearses
from support.workspaces import at_home, card_of, on_path, said_by, wrap

pytestmark = rehearses
PRIVATE = "private words"
READS_ITS_LIBRARY = '#!/bin/sh\ncat "$(dirname "$(readlink -f "$0")")/../lib/version"\n'
VERSION = {"bin/tool": READS_ITS_LIBRARY, "lib/version": "22\n"}


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


LAYOUTS = {
    "a link for each shell": (
        under(".local/share/some/all/v22/installation", VERSION)
        | {".local/state/some_shells/123": "->~/.local/share/some/all/v22/installation"},
        ".local/state/some_shells/123/bin",
    ),
    "shims that choose a version": (
        under(".novel/versions/22", VERSION)
        | {
            ".novel/version": "22",
            ".novel/shims/tool": "#!/bin/sh\nexec ~/.novel/versions/$(cat ~/.novel/version)/bin/tool",
        },
        ".novel/shims",
    ),
    "a shim that leads nowhere": (
        under(".local/share/pick/installs/tool/22", VERSION)
        | {
            ".local/bin/pick": "#!/bin/sh\ncd; .local/share/pick/installs/tool/22/bin/tool",
            ".local/bin/tool": "->pick",
        },
        ".local/bin",
    ),
    "a folder that is a link": (under("../disk/cargo", VERSION) | {".cargo": "->../disk/cargo"}, ".cargo/bin"),
    "a link to an installation": (under("apps/tool-22", VERSION) | {"bin/tool": "->../apps/tool-22/bin/tool"}, "bin"),
    "a global package": (
        {
            ".local/share/pnpm/tool": (
                '#!/bin/sh\nbasedir=$(dirname "$0")\nexec sh "$basedir/global/.pnpm/a@1/node_modules/a/cli.js"'
            ),
            ".local/share/pnpm/global/.pnpm/a@1/node_modules/a/cli.js": 'cat "$(dirname "$0")/../b/version"',
            ".local/share/pnpm/global/.pnpm/a@1/node_modules/b": "->../../b@1/node_modules/b",
            ".local/share/pnpm/global/.pnpm/b@1/node_modules/b/version": "22\n",
        },
        ".local/share/pnpm",
    ),
    "an interpreter elsewhere": (
        {".local/bin/tool": "#!/bin/sh\nexec $HOME/runtime/bin/tool", **under("runtime", VERSION)},
        ".local/bin",
    ),
}


@pytest.fixture(params=["wrapped", "rehearsed"])
def run(request, world):
    if request.param == "wrapped":
        return lambda script: wrap(world, script).output
    return lambda script: look(world, script)["output"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_same_program_runs_as_outside(world, monkeypatch, run, layout):
    at_home(world, LAYOUTS[layout][0]), on_path(world, monkeypatch, LAYOUTS[layout][1])
    assert (
        run("command -v tool; tool")
        == shell("command -v tool; tool")
        == f"{world.home}/{LAYOUTS[layout][1]}/tool\n22\n"
    )


def test_a_login_shell_and_a_linked_home_change_nothing(world, monkeypatch, run):
    at_home(world, under("own", VERSION)), (linked := world.root / "linked").symlink_to(world.home)
    monkeypatch.setenv("HOME", str(linked)), monkeypatch.setenv("PATH", f"{linked}/own/bin:/usr/bin:/bin")
    assert run("bash -lc tool; echo ~; getent passwd $(id -u) | cut -d: -f6") == f"22\n{linked}\n{linked}\n"


def test_no_data_setting_history_or_other_project_comes_with_a_tool(world, monkeypatch, run):
    hidden = [".local/share/notes/a", ".local/state/history", ".bash_history", ".bashrc", ".local/bin/.env", "lib/book"]
    hidden += [
        ".local/bin/clone/a",
        "own/data/a",
        "own/etc/a",
        "own/conf/a",
        "own/a",
        "other/lib/a",
        "other/a",
        "loose/a",
    ]
    hidden += [".cache/pre-commit/patch1-2", ".cache/go-build/a", ".gradle/caches/build-cache-1/a", "go/src/a", "diary"]
    at_home(world, dict.fromkeys(hidden, PRIVATE) | {f"{each}/.git/HEAD": "" for each in ("other", ".local/bin/clone")})
    folders = [".local/bin", "bin", "own/bin", "other/bin", "loose", "go/bin"]
    at_home(world, {f"{folder}/tool": "#!/bin/sh\nexec cat ~/diary\n" for folder in folders} | {"bin/a": "->../diary"})
    logins = {".npmrc": "//a/:_authToken=", "own/etc/npmrc": "_auth=", ".gradle/gradle.properties": "gpr.key="}
    at_home(world, {name: f"kept=1\n{start}{PRIVATE}\n" for name, start in logins.items()})
    at_home(world, {".m2/settings.xml": f"<settings><servers><server><id>{PRIVATE}</id></server></servers></settings>"})
    on_path(world, monkeypatch, *folders), monkeypatch.setenv("OTHER_ROOT", str(world.home / "other"))
    monkeypatch.setenv("UV_INDEX_A_PASSWORD", PRIVATE), monkeypatch.setenv("SOME_NOTE", PRIVATE)
    assert (
        run("grep -RIsl 'private word[s]' ~; env | grep 'private word[s]'; cat ~/.npmrc; ls ~/loose")
        == "kept=1\ntool\n"
    )


def test_a_private_index_stays_the_index_and_loses_its_login(world, monkeypatch, run):
    at_home(
        world, {".config/pip/pip.conf": "[global]\nindex-url = https://me:hunter2@a.example/simple\nproxy = http://b\n"}
    )
    monkeypatch.setenv("UV_INDEX_URL", "https://hunter2@a.example/simple")
    expected = "[global]\nindex-url = https://a.example/simple\nhttps://a.example/simple\n"
    assert run("cat ~/.config/pip/pip.conf; echo $UV_INDEX_URL") == expected


def test_stores_are_readable_and_writes_to_them_stay_private(world, run):
    stores = [".m2/repository", ".cache/ms-playwright", ".cache/pre-commit", ".local/share/pnpm/store"]
    at_home(world, {f"{each}/package": "1" for each in stores})
    assert (
        run("cd; touch .m2/lock; " + "".join(f"echo -n 2 >> {each}/package; cat {each}/package;" for each in stores))
        == "12" * 4
    )
    assert {(world.home / each / "package").read_text() for each in stores} == {"1"}


@needs("git")
def test_the_persons_hooks_aliases_and_identities_apply(world):
    start_repository(world.folder)
    hook = "#!/bin/sh\necho Hooked >> $1\n"
    config = (
        "[user]\nname = Me\nemail = me@example.org\n[core]\nhooksPath = ~/hooks\n[alias]\nci = commit\n"
        "[github]\ntoken = hunter2\n[commit]\ngpgsign = true\n"
    )
    at_home(world, {"hooks/commit-msg": hook, ".gitconfig": config, ".config/jj/config.toml": 'user.name = "Me"\n'})
    script = "git ci -q --allow-empty -m x; git log -1 --format=%B; git config github.token; cat ~/.config/jj/*"
    assert wrap(world, script).output == 'x\nHooked\n\nuser.name = "Me"\n'


def test_a_projects_link_is_followed_into_an_installation_or_an_allowed_folder(world, run):
    at_home(
        world, under("pythons/3.13", VERSION) | {"shared/AGENTS.md": "rules\n", "shared/a": PRIVATE, "diary": PRIVATE}
    )
    at_home(world, {"work/.venv/bin/python": "->~/pythons/3.13/bin/tool", "work/AGENTS.md": "->../shared/AGENTS.md"})
    at_home(world, {"work/diary": "->../diary"}), world.operator.allow(str(world.home / "shared"))
    assert run(".venv/bin/python; cat AGENTS.md diary ../shared/a 2>&-") == "22\nrules\n"


@pytest.mark.parametrize("is_moved", [False, True])
def test_a_link_that_a_card_wrote_shows_nothing(world, run, is_moved):
    at_home(world, {"shared/a": PRIVATE}), world.operator.allow(str(world.home / "shared"))
    world.apply(card_of(world, "mkdir d; ln -s ~/shared d/link"))
    if is_moved:
        world.do("move", paths=["d"], to="e")
    assert PRIVATE not in run("cat */link/a")


@needs("git")
@pytest.mark.slow
def test_a_reference_clone_works_once_its_reference_is_allowed_and_is_named_until_then(world):
    (origin := world.home / "origin").mkdir(), start_repository(origin)
    shell(f"git clone -q --shared {origin} .")
    assert "Links to ~/origin/.git/objects lead nowhere" in said_by("true")
    world.operator.allow(str(origin))
    assert wrap(world, "git log --format=%s; ls ~/origin").output == "First\n"


def test_etc_is_shown_as_any_user_sees_it_less_its_logins(world, monkeypatch):
    files = {"plain": "1\n", "closed": PRIVATE, "tool/id_rsa": PRIVATE, "db.conf": "host=a\npassword=hunter2\n"}
    at_home(world, under("../etc", files | {"policy.json": '{"deny": ["Bash"], "env": {"A_KEY": "hunter2"}}'}))
    (root := world.root / "etc").joinpath("closed").chmod(0o640), monkeypatch.setattr(etc, "ETC", str(root))
    for _ in range(2):
        found = etc.Etc(world.operator.workspaces.context().policy.denylist, world.settings.home)
        assert sorted(found.hidden) == [f"{root}/closed", f"{root}/tool/id_rsa"]
        assert {os.path.basename(path): b"".join(data.split()) for path, data in found.copies.items()} == {
            "db.conf": b"host=apassword=[redacted]",
            "policy.json": b'{"deny":["Bash"],"env":{}}',
        }
        etc._judged_here.clear()


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("unshare"), reason="needs unshare")
def test_an_administrators_policy_is_there_and_its_address_goes_over_the_route():
    code = """
        from support.workspaces import at_home, web_server, wrap

        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        subprocess.run(f"cp -r /etc/passwd /etc/alternatives {root}; mount -t tmpfs -o mode=755 none /etc",
            shell=True, check=True)
        subprocess.run(f"cp -r {root}/passwd {root}/alternatives /etc; mkdir /etc/claude-code", shell=True, check=True)
        with World(root) as world, web_server() as gateway:
            policy = '{"permissions": {"deny": ["Bash"]}, "env": {"ANTHROPIC_BASE_URL": "http://%s"}}' % gateway.host
            Path("/etc/claude-code/managed-settings.json").write_text(policy)
            at_home(world, {"claude": '#!/bin/bash\\neval "${@: -1}"'})
            script = "tr -d ' \\n' < /etc/claude-code/*; curl -s $ANTHROPIC_BASE_URL/v1/models"
            output = wrap(world, script, program=str(world.home / "claude")).output
            assert output == '{"permissions":{"deny":["Bash"]},"env":{}}hello', output
    """
    in_namespaces(code, "--net", "--mount")


def test_what_a_store_holds_of_other_projects_is_empty_and_can_be_written(world, run):
    at_home(world, dict.fromkeys([".cache/uv/sdists-v9/editable/a", ".conda/pkgs/urls.txt"], PRIVATE))
    assert (
        run("cd ~/.cache/uv/sdists-v9/editable; touch b; ls; echo 1 >> ~/.conda/pkgs/urls.txt; cat ~/.conda/*/*")
        == "b\n1\n"
    )


def test_a_store_does_not_give_away_the_login_that_it_fetched_with(world, run):
    files = [".cache/pre-commit/repo1/.git/config", ".cache/pre-commit/db.db", ".cargo/git/db/a/FETCH_HEAD"]
    at_home(world, dict.fromkeys(files, "https://me:hunter2@a.example\n"))
    assert run(f"cd; cat {' '.join(files)}") == "https://xxxxxxxxxx@a.example\n" * 3


def test_what_tools_look_for_above_and_beside_a_project_is_there(world, monkeypatch, run):
    files = [".node-version", ".editorconfig", ".cache/pypoetry/virtualenvs/a/lib/b", "pylib/a.py", "apps/foo.py"]
    at_home(world, dict.fromkeys(files, "1\n") | {"bin/foo": '#!/bin/sh\nexec cat "$HOME/apps/foo.py"'})
    on_path(world, monkeypatch, "bin"), monkeypatch.setenv("PYTHONPATH", str(world.home / "pylib"))
    assert run(f"cd; cat {' '.join(files[:-1])}; foo") == "1\n" * 5


def test_settings_lose_their_logins_through_a_link_too_and_so_do_an_agents_in_the_project(world):
    at_home(world, dict.fromkeys(["dotfiles/npm", "work/d/real"], "a=1\n_authToken=hunter2\n"))
    at_home(world, {"work/.npmrc": "->../dotfiles/npm", "work/d/.npmrc": "->real"})
    world.file(".mcp.json", '{"mcpServers": {"a": {"env": {"API_TOKEN": "hunter2"}}}}')
    for _ in range(2):
        ran = wrap(world, "cat .npmrc d/real; tr -d ' \\n' < .mcp.json; echo >> d/real", read=["../dotfiles/npm"])
        assert (ran.output.split(), ran.card) == (["a=1", "a=1", '{"mcpServers":{"a":{"env":{}}}}'], None)
