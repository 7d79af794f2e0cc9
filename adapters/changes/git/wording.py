"""A change to a repository, in the lines and the warnings of a card."""

import os
from collections.abc import Iterator, Sequence

from ....engine.core.card_contents import Commit, RefChange
from ....engine.core.card_lines import GitStep, Note, naming
from ....engine.core.wording import counted, some
from .change import RepositoryChange, is_head

_NOUNS = {"refs/heads/": "branch", "refs/tags/": "tag", "refs/remotes/": "remote branch"}
_MOST_LINES = 30


def git_lines(change: RepositoryChange) -> Iterator[GitStep]:
    notes = [Note(text=_line(ref)) for ref in change.refs]
    if len(notes) > _MOST_LINES:
        notes[_MOST_LINES:] = [Note(text=f"and {counted(len(notes) - _MOST_LINES, 'more ref')}")]
    if change.staging and not any(is_head(ref.ref) or ref.ref.startswith("refs/heads/") for ref in change.refs):
        notes += naming("the index changes for", [entry.path for entry in change.staging])
    if change.shallow.old != change.shallow.new:
        notes.append(
            Note(text="the shallow history " + ("reaches further" if change.shallow.removed else "gains an end"))
        )
    if change.signs:
        commits = counted(len(change.signs), "commit")
        notes.append(Note(text=f"your key signs {commits} once this is approved, which gives each another id"))
    notes += naming("settings that cross", [setting.name for setting in change.settings])
    paths = [*dict.fromkeys(each.edit.path for each in change.stored if not each.is_intermediate)]
    notes += naming("commits or the index hold changes beyond the files' diff", paths)
    if paths := [*dict.fromkeys(each.edit.path for each in change.stored if each.is_intermediate)]:
        notes.append(
            Note(text=f"commits hold earlier versions of {counted(len(paths), 'file')}, which the whole diff lists")
        )
    place = os.path.dirname(change.folder) if change.folder.endswith("/.git") else change.folder
    yield from (GitStep(repository=place, note=note) for note in notes)


def git_summary(changes: Sequence[RepositoryChange]) -> list[str]:
    """A few words for each kind of thing that happens in the repositories."""
    refs = [ref for change in changes for ref in change.refs]
    commits = {commit.id for ref in refs if ref.ref != "refs/stash" for commit in ref.commits}
    if refs:
        return [counted(len(commits), "commit") if commits else f"{counted(len(refs), 'git ref')} changed"]
    if any(change.staging for change in changes):
        return ["git's index changed"]
    return ["git's records changed"] if any(change.has_effect for change in changes) else []


def git_warnings(change: RepositoryChange) -> Iterator[str]:
    if change.unfinished:
        yield f"Leaves an unfinished {change.unfinished}, for you to go on with or abort"
    for ref in change.refs:
        if ref.new is None and ref.ref != "refs/stash":
            lost = f", and with it {_listed(ref.dropped)}" if ref.dropped else ""
            yield f"Deletes {_name(ref.ref)}{lost}"
        elif ref.dropped:
            yield f"Drops from {_short(ref.ref)} {_listed(ref.dropped)}"
        if ref.ref.startswith("refs/replace/") and ref.new:
            yield f"Makes git show another object in place of {ref.ref.rpartition('/')[2]}"


def _line(ref: RefChange) -> str:
    name = _short(ref.ref)
    if is_head(ref.ref):
        if ref.old is None:
            return f"{name} starts at {_value(ref.new)}" + _with(ref.commits)
        return f"{name} switches from {_value(ref.old)} to {_value(ref.new)}" + _with(ref.commits)
    if ref.ref == "refs/stash":
        return f"the stash gains {_listed(ref.commits)}" if ref.commits else f"the stash loses {_listed(ref.dropped)}"
    if ref.new is None:
        return f"{_name(ref.ref)} is deleted; it was at {_value(ref.old)}"
    if ref.old is None:
        return f"new {_name(ref.ref)} at {_value(ref.new)}" + _with(ref.commits)
    if ref.commits:
        return f"{counted(len(ref.commits), 'commit')} on {name}: {_subjects(ref.commits)}"
    return f"{name} moves from {_value(ref.old)} to {_value(ref.new)}"


def _short(name: str) -> str:
    return "the stash" if name == "refs/stash" else name.removeprefix("refs/heads/")


def _name(name: str) -> str:
    prefix = next((prefix for prefix in _NOUNS if name.startswith(prefix)), "")
    return f"{_NOUNS.get(prefix, 'ref')} {name.removeprefix(prefix)}"


def _value(value: str | None) -> str:
    return _short(value.removeprefix("ref: ")) if value and value.startswith("ref: ") else (value or "nothing")[:7]


def _with(commits: Sequence[Commit]) -> str:
    return f", with {_listed(commits)}" if commits else ""


def _listed(commits: Sequence[Commit]) -> str:
    return f"{counted(len(commits), 'commit')}: {_subjects(commits)}"


def _subjects(commits: Sequence[Commit]) -> str:
    return some([f'"{commit.subject}"' for commit in reversed(commits)])
