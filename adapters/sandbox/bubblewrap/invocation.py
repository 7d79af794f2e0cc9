"""One command line for one build of bubblewrap. All that differs between builds is here."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib.resources import as_file, files

from ... import system
from ...system.seccomp import filter_against_user_namespaces
from .builds import Build

_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session")
# This hides nothing. It only gives the mounter namespaces in which it may mount.
_FOR_MOUNTING = ("--unshare-user", "--cap-add", "ALL", "--dev-bind", "/", "/")


def forbids_user_namespaces(build: Build) -> bool:
    return "--disable-userns" in build.options or filter_against_user_namespaces() is not None


class Invocation(ExitStack):
    """The methods return arguments, and remember what those need. `command_line` then puts the whole together.

    Bubblewrap must inherit `descriptors`, which stay open until the block ends.
    """

    def __init__(self, build: Build, *, ends_itself: bool = False) -> None:
        """With `ends_itself`, the sandbox's first process sees that Sayso has gone.

        That is surer than having bubblewrap killed, which at the wrong moment leaves its child waiting for ever.
        """
        super().__init__()
        self.ends_itself = ends_itself
        self.descriptors: list[int] = []
        self._build = build
        self._to_mount: list[str] = []  # These are the mounter's arguments.

    def temporary(self, seen_as: str, most_bytes: int, otherwise: str) -> list[str]:
        """An empty folder in memory. If its size cannot be limited there, it is the new folder `otherwise`."""
        if "--size" in self._build.options:
            return ["--size", str(most_bytes), "--tmpfs", seen_as]
        os.mkdir(otherwise)
        return ["--bind", otherwise, seen_as]

    def overlay(self, lower: Sequence[str], upper: str, work: str, seen_as: str, spare: str = "") -> list[str]:
        """An overlay, whose lower layers are given from the bottom up. An older build needs a new folder, `spare`."""
        if "--overlay" in self._build.options:
            sources = (part for layer in lower for part in ("--overlay-src", layer))
            return [*sources, "--overlay", upper, work, seen_as]
        os.mkdir(target := spare or f"{upper}-mounted")
        self._to_mount += [target, upper, work, *reversed(lower), "--"]
        return ["--bind", target, seen_as]

    def command_line(self, arguments: Sequence[str]) -> list[str]:
        """The command that runs bubblewrap with these arguments, in namespaces of its own and with no privileges."""
        dying = [] if self.ends_itself else ["--die-with-parent"]
        sandbox = [self._build.path, *_ISOLATION, *dying, *self._against_user_namespaces(), *arguments]
        if not self._to_mount:
            return sandbox
        # The mounter's namespaces are made by bubblewrap too, because AppArmor may let nothing else make them.
        script = self.enter_context(as_file(files(system) / "overlay_mounter.py"))
        mounter = [sys.executable, "-I", "-S", str(script), *self._to_mount]
        return [self._build.path, *_FOR_MOUNTING, *dying, "--", *mounter, "--", *sandbox]

    def _against_user_namespaces(self) -> list[str]:
        if "--disable-userns" in self._build.options:
            return ["--disable-userns"]
        if not (program := filter_against_user_namespaces()):
            return []
        reading, writing = os.pipe()
        with open(writing, "wb") as pipe:
            pipe.write(program)
        return ["--seccomp", self._passed_on(reading)]

    def _passed_on(self, descriptor: int) -> str:
        self.callback(os.close, descriptor)
        self.descriptors.append(descriptor)
        return str(descriptor)
