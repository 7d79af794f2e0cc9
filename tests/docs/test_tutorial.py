"""Types the tutorial into a real shell, and compares each command's output with what the page shows."""

import os
import re
import subprocess
import sys

from support.documents import examples
from support.sandbox import rehearses

# The page's ids all hold a digit, which tells them from words such as "proposed".
ID = re.compile(r"\b[cp](?=[a-z]*\d)[a-z0-9]{7}\b")
END = "-- end of output --\n"


def steps():
    for block in examples("tutorial.md", "console"):
        yield from re.findall(r"(?ms)^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", block)


def pattern_for(shown, real_ids):
    """An id that the page shows for the first time is captured, and from then on must stay the same."""
    seen = set()

    def for_id(match):
        name = match[0]
        pattern = real_ids.get(name) or (f"(?P={name})" if name in seen else rf"(?P<{name}>{name[0]}\w+)")
        seen.add(name)
        return pattern

    return ".*?".join(ID.sub(for_id, re.escape(part)) for part in re.split(r"(?m)^…\n|…", shown))


@rehearses
def test_the_tutorial_works_as_written(scratch):
    variables = {**os.environ, "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}"}
    real_ids = {}
    with subprocess.Popen("bash", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=variables) as shell:
        for command, shown in steps():
            typed = ID.sub(lambda match: real_ids[match[0]], command)
            print(f"{{ {typed}; }} </dev/null 2>&1; printf %s '{END}'", file=shell.stdin, flush=True)
            printed = "".join(iter(shell.stdout.readline, END))
            match = re.fullmatch(pattern_for(shown, real_ids), printed, re.DOTALL)
            assert match, f"$ {typed}\n{printed}"
            real_ids.update(match.groupdict())
    assert len(real_ids) == 6
