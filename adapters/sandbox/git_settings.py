"""The person's git settings that a sandbox is given: all but those that need a login, a key or a terminal."""

import os
import re
import shutil
from contextlib import suppress

from ...engine.core.path_policy import Denylist
from ..changes.git.settings import read_settings, settings_text
from .showing.installations import is_a_program
from .showing.logins import looks_secret

# Other tools keep their tokens in sections of their own, so only git's sections are taken.
_KEPT = re.compile(
    r"user\.(?:name|email)|init\.(?:defaultbranch|templatedir)|commit\.(?:cleanup|verbose|template)"
    r"|core\.(?:autocrlf|eol|safecrlf|hookspath|quotepath|whitespace|abbrev|commentchar)"
    r"|(?:advice|alias|am|apply|blame|branch|checkout|fetch|grep|log|merge|pretty|pull|push|rebase|rerere|stash|status)\..+"
    r"|submodule\.recurse|diff\.(?:algorithm|renames|renamelimit|context|submodule|mnemonicprefix|noprefix)"
    r"|filter\..+\.(?:clean|smudge|process|required)|url\.https?://[^@]+\.insteadof"
)
_NAME_FILES = ("core.hookspath", "commit.template", "init.templatedir")
_LISTS = {"core.excludesfile": "ignore", "core.attributesfile": "attributes"}


class GitSettings:
    def __init__(self, cwd: str, denylist: Denylist) -> None:
        # With this option, each name is listed after its scope.
        found = read_settings("--show-scope", cwd=cwd if os.path.isdir(cwd) else "/")
        scoped = [(scope, name, value) for (scope, _), (name, value) in zip(found[::2], found[1::2], strict=False)]
        self._users = [(name, value) for scope, name, value in scoped if scope in ("system", "global")]
        self._denylist = denylist
        self.forced = _required_filters({name for _, name, _ in scoped})  # These override a repository's own too.
        # These are for work that a card applies, which is signed then. No key is within its reach before that.
        own = {name for scope, name, _ in scoped if scope not in ("system", "global")}
        self.forced_until_applied = self.forced | dict.fromkeys(own & {"commit.gpgsign", "tag.gpgsign"}, "false")
        self.files = [path for name in _NAME_FILES for path in self._paths(name)[-1:]]
        commands = (value for name, value in self._users if name.startswith(("alias.", "filter.")))
        words = (os.path.expanduser(word.strip("!\"'")) for command in commands for word in command.split())
        self.programs = [*filter(is_a_program, words)]
        self.certificates = self._paths(".sslcainfo")

    def _paths(self, ending: str) -> list[str]:
        found = (os.path.expanduser(value) for name, value in self._users if name.endswith(ending))
        return [*filter(os.path.isabs, found)]

    def write(self, private: str, seen_as: str) -> None:
        """Write a global git config in a scratch folder, which the sandbox sees at `seen_as`."""
        wanted = (each for each in self._users if _KEPT.fullmatch(each[0]) and "sign" not in each[0].rpartition(".")[2])
        kept = [(name, "false" if looks_secret("", value, or_random=False) else value) for name, value in wanted]
        for name, usual in _LISTS.items():
            folder = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
            written = dict(self._users).get(name) or os.path.join(folder, "git", usual)
            if os.path.isfile(path := os.path.realpath(os.path.expanduser(written))) and not self._denylist.why(path):
                with suppress(OSError):
                    shutil.copyfile(path, f"{private}/git-{usual}")
                    kept.append((name, f"{seen_as}/git-{usual}"))
        with open(f"{private}/gitconfig", "wb") as file:
            file.write(settings_text(kept))


def _required_filters(names: set[str]) -> dict[str, str]:
    """Settings that make git fail if a filter does. Otherwise it would store or check out the unfiltered file."""
    forced: dict[str, str] = {}
    for prefix in {name.rpartition(".")[0] for name in names if name.startswith("filter.") and name.count(".") > 1}:
        if f"{prefix}.process" not in names:
            forced |= {name: "cat" for name in (f"{prefix}.clean", f"{prefix}.smudge") if name not in names}
        forced[f"{prefix}.required"] = "true"
    return forced
