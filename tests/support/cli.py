"""Running the CLI: in this process for speed, or in its own where that matters."""

import json
import subprocess
import sys
from dataclasses import dataclass

import pexpect

from sayso.adapters.cli.main import run

SAYSO = [sys.executable, "-m", "sayso"]


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments, status=0):
        self._capsys.readouterr()
        result = Result(run([str(each) for each in arguments]), *self._capsys.readouterr())
        assert status in (result.status, None), result
        return result

    def json(self, *arguments):
        return self(*arguments, "--json").json

    def card(self, *arguments):
        [card] = self.json(*arguments)["cards"]
        return card

    def error(self, *arguments, status):
        error = self(*arguments, "--json", status=status).json["error"]
        assert error["message"]
        assert error["hint"]
        return error


def in_process_of_its_own(*arguments, **options):
    done = subprocess.run([*SAYSO, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options)
    assert "Traceback" not in done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def on_terminal(*arguments):
    return pexpect.spawn(
        SAYSO[0], [*SAYSO[1:], *map(str, arguments)], encoding="utf-8", timeout=60, dimensions=(50, 200)
    )
