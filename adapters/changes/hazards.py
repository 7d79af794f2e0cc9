"""Warnings about a change set: code that will run later, secrets, links, and what applying it cannot keep."""

import os
import re
import stat
from collections.abc import Iterator

from ...engine.core.card_lines import Note, naming
from ...engine.core.path_policy import Policy, is_within
from ..system.open_files import writers
from ..system.spelling import with_forward_slashes
from ..system.users import can_give_group, group_name, is_root, user_id
from .file_view import FileView
from .inheritance import group_in
from .net_change import NetChange
from .nodes import Edit, is_a

EXPOSED = "Usually secret, and within reach because you exposed it"
_RUN_LATER = {
    "git hooks": r"(?:\.git/(?:.*/)?hooks|\.husky|\.githooks)/[^/]+(?<!\.sample)|\.pre-commit-config\.yaml",
    "git settings": r"\.git/(?:.*/)?(?:config(?:\.worktree)?|commondir|attributes)|\.git(?:config|attributes|modules)?",
    "the rest of an unfinished rebase": r"\.git/(?:.*/)?rebase-merge/git-rebase-todo",
    "shell start-up files": r"\.(?:bash|zsh|env)rc|\.(?:bash_|z)?(?:profile|login|logout)|\.zshenv|\.config/fish/.*"
    r"|(?:Windows)?PowerShell/(?:[^/]*_)?[Pp]rofile\.ps1",
    "start-up services": r"\.config/(?:autostart|systemd)/.*|LaunchAgents/.*|Start Menu/Programs/Startup/.*",
    "editor or CI jobs": r"\.vscode/(?:tasks|settings|launch)\.json|\.github/workflows/.*|\.gitlab-ci\.yml|\.mcp\.json",
    "a coding agent's settings": r"\.claude/(?:settings[^/]*\.json|(?:hooks|commands|agents|skills|plugins)/.*)"
    r"|\.(?:codex|gemini|qwen|opencode)/.*|\.cursor/(?:mcp|hooks)\.json|opencode\.jsonc?|\.aider\.conf\.yml",
    "Python start-up code": r"site-packages/[^/]+\.pth|(?:site|user)customize\.py",
}
_RUNS_LATER = re.compile("(?s)/(?:{})$".format("|".join(f"({pattern})" for pattern in _RUN_LATER.values())))


def runs_later(edit: Edit, net: NetChange) -> str | None:
    """If an edit installs code that something else will run, such as a git hook, say what kind of code it is."""
    before, after = net.before_rename(edit.path) or edit.before, edit.after
    if after is None or after.kind == "folder":
        return None
    # All of a rebuildable folder is code that will run later, so no one file of it is worth pointing out.
    if not net.is_rebuildable(edit.path) and (match := _RUNS_LATER.search(with_forward_slashes(edit.path))):
        return list(_RUN_LATER)[(match.lastindex or 1) - 1]
    was = before.mode if before and before.kind == "file" else 0
    if after.kind == "file" and after.mode & (stat.S_ISUID | stat.S_ISGID):
        return "set-ID programs, which run with their owner's rights"
    # The line for an ignored folder counts its executables.
    is_new = after.kind == "file" and after.mode & 0o111 and not was & 0o111 and edit.path not in net.ignored
    return "new executables" if is_new and not edit.path.endswith(".sample") else None


def hazards(net: NetChange, view: FileView, policy: Policy, *, has_run: bool = False) -> Iterator[Note]:
    found: dict[str, list[str]] = {}
    for edit in net.file_by_file:
        labels = [*_of_the_result(edit, net, policy), *_of_replacing(edit, net, view, has_run=has_run)]
        for label in labels:
            found.setdefault(label, []).append(edit.path)
    yield from (note for label, paths in found.items() for note in naming(label, paths))
    if not has_run:
        yield from open_for_writing(writers(net.origins.values()))


def open_for_writing(processes: dict[str, str]) -> list[Note]:
    """A caution about files that will be moved while the given processes write to them."""
    files = [f"{path} in {process}" for path, process in processes.items()]
    return naming("Open for writing, so close it first or what is written later may be lost", files)


def _of_the_result(edit: Edit, net: NetChange, policy: Policy) -> Iterator[str]:
    path, before, after = edit
    if what := runs_later(edit, net):
        yield f"Will run code later, as {what}"
    if net.is_rebuildable(path):
        return
    if after and after.kind == "link":
        target = os.path.normpath(os.path.join(os.path.dirname(path), after.content))
        if not any(is_within(target, folder) for folder in policy.allowed):
            yield "Links to outside the allowed folders"
    if path in policy.exposed or net.origins.get(path) in policy.exposed:
        yield EXPOSED
    elif after and not before and (what := policy.denylist.name_rule(path)):
        yield f"New, and named like {what}"


def _of_replacing(edit: Edit, net: NetChange, view: FileView, *, has_run: bool) -> Iterator[str]:
    """How applying differs from running. It replaces a file, where a real command usually writes into it."""
    path, before, after = edit
    is_replaced = is_a(before, "file") and not edit.removes and path not in net.origins
    if is_replaced and not net.is_rebuildable(path) and (status := view.status(path)) and status.st_nlink > 1:
        yield f"Hard-linked, and its other names {'may have changed too' if has_run else 'will stay as they are'}"
    if has_run or not after or path in net.origins or (is_a(before, "folder") and not edit.removes):
        return
    if not is_root() and after.user not in (None, user_id()):
        yield "Belongs to another user, and will become yours"
    if after.group is not None and not can_give_group(after.group) and after.group != _inherited_group(path, net, view):
        yield f"Will not keep the group {group_name(after.group)}, which you are not in"


def _inherited_group(path: str, net: NetChange, view: FileView) -> int | None:
    parent = os.path.dirname(path)
    folder = net.by_path[parent].after if parent in net.by_path else view.node(parent)
    return group_in(folder) if folder else None
