"""Using a workspace while its program runs."""

import random
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest

from support.processes import until
from support.repositories import shell, start_repository
from support.sandbox import confines, needs
from support.workspaces import ORDINARY_SAYSO, Wrapper, card_of, free_port

pytestmark = [confines, needs("git")]
LINES = "".join(f"{number}\n" for number in range(1, 101))
# It keeps adding to one file, and rewrites lines all over two others unless it is told to hold those.
KEEPS_WRITING = """
echo started >&2
while [ ! -e /tmp/stop ]; do for f in a b; do
  echo $RANDOM >> log
  if [ -e /tmp/hold ]; then touch /tmp/held; continue; fi
  n=$((RANDOM % 10 * 10 + 5)); sed "${n}s/.*/edit $RANDOM/" $f > /tmp/$f; cat /tmp/$f > .$f; mv .$f $f
done; done
"""


def in_its_shell(script, **options):
    command = [*ORDINARY_SAYSO, "workspace", "shell", "--", "bash", "-c", script]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def applied(text, change):
    """The text with a diff's hunks made to it, by their lines alone."""
    lines = text.splitlines()
    for hunk in reversed(change.hunks):
        lines[hunk.old_start - 1 : hunk.old_start - 1 + hunk.old_lines] = [
            line[1:] for number, line in hunk.numbered_lines() if number
        ]
    return "".join(f"{line}\n" for line in lines)


def test_any_choice_of_hunks_gives_the_files_that_were_shown_and_leaves_the_rest(world):
    start_repository(world.folder, {"a": LINES, "b": LINES})
    workspaces, chance, left_out = world.operator.workspaces, random.Random(30), 0
    with Wrapper(KEEPS_WRITING) as wrapper:
        wrapper.wait_for("started")
        [own] = Path(world.settings.workspaces).glob("w*/outside/tmp")

        def shown_on(card):
            return {each.path: each for each in world.operator.changed_paths(card.id).diffs() if each.path[-2] == "/"}

        for _ in range(8):
            time.sleep(0.1)
            (own / "hold").touch()
            until((own / "held").exists)
            card = workspaces.propose(None, include=["a", "b"])
            hunks = [hunk.id for each in shown_on(card).values() for hunk in each.hunks]
            chosen = chance.sample(hunks, chance.randrange(len(hunks)))
            card = world.operator.combine(card.plan, exclude_hunk=chosen)[0] if chosen else card
            (own / "hold").unlink()
            shown = shown_on(card)
            assert {hunk.id for each in shown.values() for hunk in each.hunks} == {*hunks} - {*chosen}
            expected = {path: applied(Path(path).read_text(), each) for path, each in shown.items()}
            world.apply(card)
            assert {path: Path(path).read_text() for path in shown} == expected
            (own / "held").unlink()
            left_out += len(chosen)
        in_its_shell("touch /tmp/stop")
        wrapper.finish()
    assert left_out > 10
    theirs = in_its_shell("cat a b log").stdout
    world.apply(workspaces.propose(None, include=["a", "b"]))
    assert shell("cat a b log; ls -A") == f"{theirs}.git\na\nb\nlog\n"


def test_a_sync_a_shell_and_a_port_reach_the_running_program(world, cli):
    start_repository(world.folder, {"a": LINES})
    port = free_port()
    start = f"sed -i 1s/.*/agent/ a; /usr/bin/python3 -m http.server {port} &> /dev/null & echo started >&2"
    with Wrapper(f"{start}; read; sed -n '1p;$p' a >&2") as wrapper:
        wrapper.wait_for("started")
        shell("sed -i '$s/.*/person/' a")
        assert cli.json("workspace", "sync")["conflicts"] == []
        joined = in_its_shell("cat; pgrep -c python3; echo joined > c; (sleep 60 &); exit 7", input="typed\n")
        assert (joined.stdout.split(), joined.returncode) == (["typed", "2"], 7)
        url = cli.json("workspace", "publish", port)["url"]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        until(lambda: in_its_shell(f"curl -s 127.0.0.1:{port}").returncode == 0)
        with opener.open(f"{url}/c") as reply:
            assert reply.read() == b"joined\n"
        assert cli.error("workspace", "publish", port, status=2)["code"] == "bad_argument"
        assert "is still running" in cli.card("workspace", "propose")["warnings"][0]
        answer = wrapper.finish("\n")
    assert (answer["output"].split()[-2:], f"served   port {port}" in answer["cards"][0]["steps"]) == (
        ["agent", "person"],
        True,
    )


def test_a_pause_is_not_seen_by_a_shell_and_ends_with_whoever_asked_for_it(world):
    start_repository(world.folder, {"a": LINES})
    with Wrapper("set -m; echo 1 > c; echo started >&2; head -1; echo status $? >&2") as wrapper:
        wrapper.wait_for("started")
        for _ in range(5):
            world.operator.workspaces.propose(None)
        assert wrapper.finish("line\n")["output"].split() == ["line", "status", "0"]


def test_an_edit_in_the_copy_is_work_even_after_its_card_was_applied(world, cli):
    world.apply(card_of(world, "echo 1 > a"))
    Path(cli.json("workspace", "list")["workspaces"][0]["location"], "mine").write_text("by hand\n")
    assert cli.json("workspace", "list")["workspaces"][0]["state"] == "unapplied"
    assert in_its_shell("cat mine").stdout == "by hand\n"
    assert cli.card("workspace", "propose")["title"].startswith("Apply bash's work")


@pytest.mark.parametrize("arguments", [("publish", 3000), ("shell", "--", "missing-program")])
def test_what_cannot_be_done_is_refused(world, cli, arguments):
    card_of(world, "echo 1 > a")
    assert cli("workspace", *arguments, status=None).status in (2, 3)
