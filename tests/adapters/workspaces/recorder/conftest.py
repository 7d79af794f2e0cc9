import json
import os
import subprocess
from contextlib import ExitStack

import pytest

from support.repositories import start_repository
from support.shell_model import install_small_agent, shell_model


class Agent:
    """The small agent under `sayso wrap`, with a model that has it run the given commands."""

    def __init__(self, world, stack):
        self._stack, (self._wrap, self._program) = stack, install_small_agent(world)

    def start(self, *commands, wire="anthropic", prompts=("Do the work.",), options=(), tokens=1_000, program=None):
        self.model = self._stack.enter_context(shell_model(commands, tokens))
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [
            *self._wrap,
            *options,
            *([*self._program[:2], *program] if program else [*self._program, wire, *prompts]),
        ]
        self.process = self._stack.enter_context(
            subprocess.Popen(command, text=True, env=os.environ | self.model.variables, **pipes)
        )
        self._stack.callback(self.process.kill)

    def wait_for(self, words):
        assert any(words in line for line in iter(self.process.stderr.readline, ""))

    def finish(self, typed=""):
        answer, self.printed = self.process.communicate(typed, timeout=120)
        assert "Traceback" not in self.printed, self.printed
        return json.loads(answer)

    def __call__(self, *commands, **how):
        self.start(*commands, **how)
        return self.finish()


@pytest.fixture
def agent(world):
    start_repository(world.folder, {"a": "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n", "b": "b\n"})
    with ExitStack() as stack:
        yield Agent(world, stack)
