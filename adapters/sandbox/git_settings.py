"""The user's git settings that a command is given: enough to commit, and to store files as git would outside."""

import os
import re
import shutil
from contextlib import suppress

from ...engine.core.path_policy import Denylist
from ...engine.core.redaction import redact
from ..changes.git.settings import read_settings, settings_text

# The other settings could hold tokens, or run programs that need the network, a key or a terminal.
_KEPT = re.compile(
    r"user\.(?:name|email)|init\.defaultbranch|core\.(?:autocrlf|eol|safecrlf)|merge\.(?:conflictstyle|ff)"
    r"|filter\..+\.(?:clean|smudge|process|required)"
)
_LISTS = {"core.excludesfile": "ignore", "core.attributesfile": "attributes"}


def write_git_settings(private: str, seen_as: str, cwd: str, denylist: Denylist) -> dict[str, str]:
    """Write the command's global git config, and return the settings that must also override a repository's own."""
    # With this option, each name is listed after its scope.
    found = read_settings("--show-scope", cwd=cwd if os.path.isdir(cwd) else "/")
    scoped = [(scope, name, value) for (scope, _), (name, value) in zip(found[::2], found[1::2], strict=False)]
    users = {name: value for scope, name, value in scoped if scope in ("system", "global")}
    kept = {
        name: value if redact(value) == value else "false" for name, value in users.items() if _KEPT.fullmatch(name)
    }
    for name, usual in _LISTS.items():
        written = users.get(name) or os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", usual)
        if os.path.isfile(path := os.path.realpath(os.path.expanduser(written))) and not denylist.why(path):
            with suppress(OSError):
                shutil.copyfile(path, f"{private}/git-{usual}")
                kept[name] = f"{seen_as}/git-{usual}"
    with open(f"{private}/gitconfig", "wb") as file:
        file.write(settings_text(kept.items()))
    return _required_filters({name for _, name, _ in scoped})


def _required_filters(names: set[str]) -> dict[str, str]:
    """Settings that make git fail if a filter does. Otherwise it would store or check out the unfiltered file."""
    forced: dict[str, str] = {}
    for prefix in {name.rpartition(".")[0] for name in names if name.startswith("filter.") and name.count(".") > 1}:
        if f"{prefix}.process" not in names:
            forced |= {name: "cat" for name in (f"{prefix}.clean", f"{prefix}.smudge") if name not in names}
        forced[f"{prefix}.required"] = "true"
    return forced
