"""A throwaway world for the demo and the eval: a folder, a store, a Trash and a child process."""

import subprocess
import sys
import tempfile
from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ..config.settings import Settings

# The child process waits on its input, so it ends when Sayso does, even if Sayso is killed.
_SERVER = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], flush=True); input()"


@dataclass(frozen=True)
class Scratch:
    folder: Path
    settings: Settings
    pid: int  # This is an idle child process, which listens on a loopback port.
    port: int


@contextmanager
def scratch_world(purpose: str) -> Generator[Scratch]:
    with (
        tempfile.TemporaryDirectory(prefix=f"sayso-{purpose}-") as temporary,
        subprocess.Popen(
            [sys.executable, "-c", _SERVER], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as child,
    ):
        root = Path(temporary).resolve()
        (root / "Downloads").mkdir()
        assert child.stdout
        settings = Settings(home=str(root / "state"), trash=str(root / "Trash"))
        yield Scratch(root / "Downloads", settings, child.pid, int(child.stdout.readline()))
