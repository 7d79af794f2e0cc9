"""Child processes of our own, and namespaces to keep experiments in."""

import os
import subprocess
import sys
import textwrap
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

# Under this command, root becomes a user for whom permissions count.
AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
_TESTS = str(Path(__file__).parents[1])
_PRELUDE = """
import os, subprocess
from pathlib import Path
from support.world import World, refused, tree
root = Path.home().parent
"""


def python(code, *arguments):
    return [sys.executable, "-c", f"import sys; sys.path.insert(0, {_TESTS!r})\n{textwrap.dedent(code)}", *arguments]


class Children(ExitStack):
    def start(self, command):
        child = self.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
        self.callback(child.kill)
        return child

    def idle(self, setup="", *arguments, then="sys.stdin.read()"):
        """A process that has run `setup`, reported `said`, and now waits."""
        child = self.start(python(f"said = ''\n{setup}\nprint(said, flush=True)\n{then}", *arguments))
        child.said = child.stdout.readline().strip()
        return child


def until(condition):
    for _ in range(3_000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def in_namespaces(code, *kinds, seconds=120):
    """Run Python with mounts, and perhaps PIDs, of its own. Its assertions become the test's."""
    _run_under(["unshare", "--map-root-user", "--mount", *kinds], code, seconds)


def without_privileges(code):
    """Run Python as a user for whom permissions count, even when the tests run as root."""
    _run_under(AS_A_USER if os.geteuid() == 0 else ["env"], code)


def in_a_team(code):
    """Run Python as an ordinary user who is also in a second group, whose id it has as `team`."""
    others = [group for group in os.getgroups() if group != os.getegid()]
    if os.geteuid() != 0:
        if not others:
            pytest.skip("needs a user who is in a second group")
        return _run_under(["env"], f"team = {others[0]}\n{textwrap.dedent(code)}")
    # Only a process outside a namespace can give it two groups, so the child waits here until that is done.
    script = python(f"{_PRELUDE}team = 2000\n{textwrap.dedent(code)}")
    waiting = ["unshare", "--user", "sh", "-c", 'echo; read go; exec "$@"', "sh", *script]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(waiting, text=True, extra_groups=[2000], **pipes) as child:
        if not child.stdout.readline():
            pytest.skip("needs user namespaces")
        for ids in ("uid", "gid"):
            Path(f"/proc/{child.pid}/{ids}_map").write_text("1000 0 1\n2000 2000 2")
        errors = child.communicate("\n", timeout=600)[1]
    assert child.returncode == 0, errors
    return None


def _run_under(wrapper, code, seconds=120):
    try:
        subprocess.run([*wrapper, "true"], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs user namespaces")
    script = python(_PRELUDE + textwrap.dedent(code))
    done = subprocess.run([*wrapper, *script], capture_output=True, text=True, timeout=seconds)
    assert done.returncode == 0, done.stderr
