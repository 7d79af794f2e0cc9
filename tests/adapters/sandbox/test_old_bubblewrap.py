"""What stands in for the options that bubblewrap 0.6 lacks. `test_confinement` runs on such a build too."""

import platform
import subprocess

import pytest

from support.sandbox import (
    bubblewrap_like,
    changes,
    look,
    needs,
    passage,
    rehearses,
    sandbox_checks,
    use_bubblewrap,
)
from support.workspaces import card_of
from support.world import refused, tree

pytestmark = [rehearses, pytest.mark.slow]
# An AppArmor profile can let bubblewrap make namespaces, and still deny capabilities to all that it starts.
NO_MOUNTING = 'case "$*" in *--cap-add*) echo "bwrap: may not mount" >&2; exit 1;; esac'
# This tries each way to a user namespace, and prints its error. A process that a call does start exits at once.
NAMESPACE_CALLS = r"""
#define _GNU_SOURCE
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
static void report(long made) { if (!made) _exit(0); printf("%d ", made < 0 ? errno : 0); }
int main(void) {
    unsigned long long arguments[8] = {CLONE_NEWUSER, 0, 0, 0, SIGCHLD};
    report(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
    report(syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0));
    report(syscall(435, arguments, sizeof arguments));
    report(unshare(CLONE_FILES) ?: 1);
    report(unshare(CLONE_NEWUSER) ?: 1);
}
"""


@pytest.fixture(autouse=True)
def old(scratch, monkeypatch):
    use_bubblewrap(monkeypatch, bubblewrap_like("0.6.1", scratch / "bwrap"))


@pytest.fixture(params=["overlay", "copy"])
def way(request, old, scratch):
    if request.param == "copy":
        bubblewrap_like("0.6.1", scratch / "bwrap", first=NO_MOUNTING)
    return request.param


def test_it_rehearses_on_top_of_a_plan_and_doctor_says_how(world, cli, way):
    world.file("build/old"), world.file("a", "real\n"), world.file(".env", "hush")
    before = tree(world.folder)
    plan = world.propose("write_file", path="a", content="planned\n").plan
    card = world.propose("command", command="cat a .env > b; rm -r build; mkdir build; stat -fc %T .", plan=plan)
    assert (changes(world, card), tree(world.folder)) == ({"b": "added", "build/old": "deleted"}, before)
    assert ("overlayfs" in passage(card, "output")) == (way == "overlay")
    world.apply(world.operator.combine(plan)[0])
    assert (world.folder / "b").read_text() == "planned\n"
    first, *others = sandbox_checks(cli)
    assert (first["status"], "bubblewrap 0.6.1" in first["detail"]) == ("ok", True)
    assert ["may not mount), so each rehearsal copies" in each["detail"] for each in others] == [True] * (way == "copy")


def test_a_package_cache_is_seen_and_never_written_to(world, way):
    (crate := world.home / ".cargo/registry/crate").parent.mkdir(parents=True)
    crate.write_text("cached\n")
    output = look(world, f"echo new >> {crate}; cat {crate}")["output"]
    assert output.endswith("cached\nnew\n" if way == "overlay" else "Read-only file system\ncached\n")
    assert crate.read_text() == "cached\n"


def test_a_folder_may_be_named_like_mount_options(world):
    (folder := world.home / "a,upperdir=b:c\\ d").mkdir()
    world.operator.allow(str(folder))
    assert look(world, "stat -fc %T .", cwd=folder)["output"] == "overlayfs\n"


@pytest.mark.parametrize("place", ["/tmp", "/dev/shm"])
def test_temporary_files_count_against_the_limit(world, place):
    world.configure("snapshot_max_mb = 1")
    with refused("stopped") as caught:
        look(world, f"for n in $(seq 100); do head -c 3000000 /dev/zero > {place}/$n; sleep 0.1; done")
    assert "for writing" in caught.value.message


@needs("cc")
def test_a_filter_forbids_user_namespaces_and_nothing_else(world):
    subprocess.run(["cc", "-xc", "-o", "calls", "-"], input=NAMESPACE_CALLS, text=True, check=True)
    assert look(world, "./calls")["output"].split() == ["0", "1", "38", "0", "1"]


def test_doctor_says_so_where_there_is_no_filter(world, cli, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "riscv64")
    assert look(world, "echo ran")["output"] == "ran\n"
    assert "cannot keep a command from making user namespaces" in sandbox_checks(cli)[1]["detail"]


def test_it_wraps(world):
    world.file(".env", "hush")
    card = card_of(world, "! unshare -U true 2>&- && ! cat .env 2>&- && ! touch /usr/outside 2>&- && touch made")
    assert changes(world, card) == {"made": "added"}
