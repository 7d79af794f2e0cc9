"""Particular cases of what `test_equivalence.py` tries at random."""

import os

import pytest

from support.processes import in_a_team
from support.sandbox import needs, rehearses

pytestmark = pytest.mark.slow


@rehearses
@needs("setfacl")
@pytest.mark.parametrize("command", ["mv f g", "echo more >> f; mv f g", "sed -i s/old/new/ f; mv f g; mv g f; cp f g"])
def test_an_acl_is_kept_and_the_group_gains_nothing(command):
    in_a_team(f"""
        with World(root) as world:
            world.file("f", "old").chmod(0o600)
            subprocess.run(["setfacl", "-m", f"g:{{team}}:rw", "f"], check=True)
            acl = os.getxattr("f", "system.posix_acl_access")
            world.do("command", command={command!r})
            assert os.getxattr("f" if os.path.exists("f") else "g", "system.posix_acl_access") == acl
    """)


@rehearses
@needs("setfacl")
@pytest.mark.parametrize(("command", "acl"), [("cp -p f g", False), ("sed -i s/old/new/ f; cp -p f g", True)])
def test_a_copy_that_keeps_its_time_keeps_its_group_and_acl(command, acl):
    in_a_team(f"""
        with World(root) as world:
            world.file("f", "old").chmod(0o640), os.chown("f", -1, team)
            if {acl}:
                subprocess.run(["setfacl", "-m", f"g:{{team}}:rw", "f"], check=True)
            card = world.do("command", command={command!r})
            assert any(warning.startswith("Copied with its time") for warning in card.warnings), card.warnings
            assert (os.stat("g").st_gid, os.listxattr("g")) == (team, ["system.posix_acl_access"] * {acl})
    """)


def test_a_new_file_in_a_shared_folder_is_as_a_direct_write_would_make_it():
    in_a_team("""
        with World(root) as world:
            os.mkdir("team"), os.chown("team", -1, team), os.chmod("team", 0o2775)
            world.do("write_file", path="team/sub/n.txt", content="")
            world.file("team/direct/n.txt")
            for end in ("", "/n.txt"):
                made, direct = os.stat(f"team/sub{end}"), os.stat(f"team/direct{end}")
                assert (made.st_mode, made.st_gid) == (direct.st_mode, team)
    """)


@rehearses
def test_a_folder_that_is_moved_into_a_shared_one_keeps_its_own_group_and_mode():
    in_a_team("""
        with World(root) as world:
            os.mkdir("team"), os.chown("team", -1, team), os.chmod("team", 0o2775)
            was = world.file("mine/a").parent.stat()
            world.do("command", command="mv mine team/")
            now = os.stat("team/mine")
            assert (now.st_mode, now.st_gid, now.st_ino) == (was.st_mode, was.st_gid, was.st_ino)
    """)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")
def test_a_change_of_owner_is_avoided_or_stated(world):
    os.chown(path := world.file(), 2001, 2001), path.chmod(0o666)
    card = world.do("write_file", path=path, content="new")
    assert (path.stat().st_uid, path.stat().st_gid, card.warnings) == (2001, 2001, ())
    world.close()
    in_a_team("""
        with World(root) as world:
            warnings = " ".join(world.propose("write_file", path="a.txt", content="newer").warnings)
            assert "will become yours" in warnings and "Will not keep the group" in warnings, warnings
    """)


@rehearses
def test_holes_stay_holes(world):
    card = world.do("command", command="truncate -s 50M d.img")
    assert (os.stat("d.img").st_size, os.stat("d.img").st_blocks, "sparse" in card.steps[0]) == (50 << 20, 0, True)


@rehearses
@needs("setfacl")
@pytest.mark.parametrize("source", ["by_workspace", "by_plan", "by_command"])
@pytest.mark.parametrize(
    "script",
    [
        "echo new > shared/new; mkdir shared/sub; echo new > shared/sub/deep",
        "mv named renamed; echo more >> renamed",
        "mv named shared/renamed; echo more >> shared/renamed",
        "mv shared team; echo more >> team/old; echo new > team/new",
    ],
)
@pytest.mark.sampled
def test_rights_are_as_a_direct_run_gives(source, script):
    in_a_team(f"""
        from support import sources
        from support.repositories import shell
        def fill(folder):
            shell("mkdir shared; setfacl -m d:o::-,d:g::-,d:g:%d:rwx shared; seq 30 > shared/old" % team, folder)
            shell("seq 40 > named; chmod 600 named; setfacl -m g:%d:rw named" % team, folder)
        def rights(folder):
            return shell("find . -mindepth 1 | sort | xargs getfacl -n", folder)
        with World(root) as world:
            (direct := root / "direct").mkdir()
            fill(direct), fill(world.folder), shell({script!r}, direct)
            world.apply(sources.{source}(world, {script!r}))
            assert rights(world.folder) == rights(direct), (rights(world.folder), rights(direct))
    """)


@rehearses
@needs("setfacl")
def test_the_group_gains_nothing_where_a_copy_is_taken_for_the_rename():
    in_a_team("""
        from support.repositories import shell
        from support.sources import by_workspace
        with World(root) as world:
            shell("seq 40 > a; chmod 600 a; setfacl -m g:%d:rw a" % team)
            world.apply(by_workspace(world, "cp a c; mv a b; echo more >> b"))
            assert "group::---" in shell("getfacl b")
    """)
