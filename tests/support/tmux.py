"""A real terminal: a tmux server of the test's own, whose screen can be read."""

import os
import shlex
import subprocess
import tempfile
import time
from contextlib import contextmanager


class Terminal:
    def __init__(self, socket, env):
        self._start, self._env = ["tmux", "-u", "-f", os.devnull, "-S", socket], env

    def tmux(self, *arguments, check=True):
        return subprocess.run(
            [*self._start, *arguments], env=self._env, capture_output=True, text=True, check=check
        ).stdout

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_for(self, words, *, gone=False, seconds=30):
        deadline = time.monotonic() + seconds
        while (words in self.screen("-J")) == gone:
            assert time.monotonic() < deadline, f"{words!r} in:\n{self.screen()}"
            time.sleep(0.05)

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def choose(self, key):
        """Sayso takes no key until its prompt is on the screen."""
        deadline = time.monotonic() + 30
        while not (before := self.screen().rstrip()).endswith(">"):
            assert time.monotonic() < deadline, before
            time.sleep(0.05)
        self.press(key)
        while self.screen().rstrip().endswith(">") and self.screen().rstrip()[:-12] == before[:-12]:
            assert time.monotonic() < deadline, before
            time.sleep(0.02)

    def answer(self, question, text):
        self.wait_for(question)
        self.press("-l", text)
        time.sleep(0.2)
        self.press("Enter")


@contextmanager
def terminal_with(command, env, columns=120, rows=40):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        terminal = Terminal(f"{folder}/tmux", {**env, "LANG": "C.UTF-8"})
        script = f"{shlex.join(map(str, command))}; echo ended with $?; sleep 600"
        terminal.tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), "bash", "-c", script)
        try:
            yield terminal
        finally:
            terminal.tmux("kill-server", check=False)
