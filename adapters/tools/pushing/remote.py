"""A repository's remote, as the person's git knows it."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.redaction import redact
from ....engine.core.wording import some
from ...changes.git.persons_git import run_as_the_person
from ...sandbox.showing.tool_settings import read_small

_LOGIN = re.compile(r"(?i)\b((?!ssh:)[a-z][a-z+]*://)[^/\s]*@|\b(ssh://[^/\s:@]*):[^/\s]*(?=@)")


def without_logins(text: str) -> str:
    return redact(_LOGIN.sub(lambda found: found[1] or found[2], text))


@dataclass
class Remote:
    top: str
    name: str

    def ask(self, *arguments: str) -> list[str]:
        return run_as_the_person(self.top, arguments).stdout.splitlines()

    @cached_property
    def url(self) -> str:
        if self.name not in (names := self.ask("remote")):
            hint = f"Use one of: {some(names)}." if names else "Add one with git remote add."
            raise BadInput("bad_argument", f"{self.top} has no remote named {without_logins(self.name)}.", hint)
        urls = self.ask("remote", "get-url", "--push", "--all", "--", self.name)
        if len(urls) != 1:
            message = f"The remote {self.name} pushes to {len(urls)} addresses, and a card is for one."
            raise Refusal("unsupported", message, "Add a remote for each.")
        return urls[0]

    @cached_property
    def hook(self) -> str | None:
        path = os.path.join(self.top, *self.ask("rev-parse", "--git-path", "hooks/pre-push"))
        return os.path.normpath(path) if os.path.isfile(path) and os.access(path, os.X_OK) else None

    @property
    def fingerprint(self) -> str:
        """This changes with where a push would go, and with what it would run."""
        return sha256(
            ascii((without_logins(self.url), self.hook, self.hook and read_small(self.hook))).encode()
        ).hexdigest()

    def tips(self) -> dict[str, str]:
        """Ask the remote where its branches are."""
        is_one_address = self.ask("remote", "get-url", "--", self.name) == [self.url]
        ran = run_as_the_person(self.top, ["ls-remote", "--heads", "--", self.name if is_one_address else self.url])
        if ran.returncode:
            why = without_logins(" ".join(ran.stderr.split()))[-400:]
            raise Refusal(
                "unreachable_remote",
                f"{without_logins(self.url)} did not answer ({why}).",
                "Check that git fetch works there.",
            )
        return {name: tip for tip, _, name in (line.partition("\t") for line in ran.stdout.splitlines())}
