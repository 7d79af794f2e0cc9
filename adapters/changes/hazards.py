"""Warnings about a change set: code that will run later, links that lead outside, and hard links."""

import os
import re
import stat
from collections.abc import Iterator, Sequence

from ...engine.core.path_policy import Policy, is_within
from ...engine.core.wording import some
from .file_view import FileView
from .nodes import Edit, is_a

_RUN_LATER = {
    "git hooks": r"(?:\.git/(?:.*/)?hooks|\.husky|\.githooks)/[^/]+(?<!\.sample)|\.pre-commit-config\.yaml",
    "git settings": r"\.git/(?:.*/)?(?:config(?:\.worktree)?|commondir|attributes)|\.git(?:config|attributes|modules)?",
    "shell start-up files": r"\.(?:bash|zsh)rc|\.(?:bash_|z)?(?:profile|login|logout)|\.zshenv|\.config/fish/.*",
    "start-up services": r"\.config/(?:autostart|systemd)/.*|LaunchAgents/.*",
    "editor or CI jobs": r"\.vscode/(?:tasks|settings|launch)\.json|\.github/workflows/.*|\.gitlab-ci\.yml|\.mcp\.json",
    "Python start-up code": r"site-packages/[^/]+\.pth|(?:site|user)customize\.py",
}
_RUNS_LATER = re.compile("(?s)/(?:{})$".format("|".join(f"({pattern})" for pattern in _RUN_LATER.values())))


def runs_later(edit: Edit) -> str | None:
    """If an edit installs code that something else will run, such as a git hook, say what kind of code it is."""
    before, after = edit.before, edit.after
    if after is None or after.kind == "folder":
        return None
    if match := _RUNS_LATER.search(edit.path):
        return list(_RUN_LATER)[(match.lastindex or 1) - 1]
    was = before.mode if before and before.kind == "file" else 0
    if after.kind == "file" and after.mode & (stat.S_ISUID | stat.S_ISGID):
        return "set-ID programs, which run with their owner's rights"
    is_new = after.kind == "file" and after.mode & 0o111 and not was & 0o111
    return "new executables" if is_new and not edit.path.endswith(".sample") else None


def hazards(edits: Sequence[Edit], view: FileView, policy: Policy, *, has_run: bool = False) -> Iterator[str]:
    # A change set replaces a file, which breaks its hard links. A real command usually writes into the file, which does
    # not.
    other_names = "may have changed too" if has_run else "will stay as they are"
    found: dict[str, list[str]] = {}
    for edit in edits:
        path, before, after = edit
        if what := runs_later(edit):
            found.setdefault(f"Will run code later, as {what}", []).append(path)
        if after and after.kind == "link":
            target = os.path.normpath(os.path.join(os.path.dirname(path), after.content))
            if not any(is_within(target, folder) for folder in policy.allowed):
                found.setdefault("Links to outside the allowed folders", []).append(path)
        if is_a(before, "file") and not edit.removes and (status := view.status(path)) and status.st_nlink > 1:
            found.setdefault(f"Hard-linked, and its other names {other_names}", []).append(path)
    return (f"{label}: {some(paths, most=5)}" for label, paths in found.items())
