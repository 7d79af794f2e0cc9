"""Preparing and revalidating `push`."""

import operator
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from ....engine.core.arguments import Arguments, Target, Text
from ....engine.core.card_contents import Item, Preview, RefChange, Subject
from ....engine.core.card_lines import Note
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.values import Figures
from ....engine.core.wording import counted
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Prepared, Probe
from ...changes.git.histories import commits_between
from ...changes.git.layout import repository_of, work_tree_of
from ...changes.git.scratch import copy_of
from ...changes.trees import DISK
from ..arguments import FollowedPath, path_target
from .outgoing import check_holds_no_secret
from .remote import Remote, without_logins

_MOST_LISTED = 20


class PushArgs(Arguments):
    has_positional = False

    repository: FollowedPath = Field(".", validate_default=True, description="A folder of the repository.")
    remote: Text = Field("origin", description="One of its remotes, by name.")
    branch: Text | None = Field(None, description="Default: the current one.")
    to: Text | None = Field(
        None, description="The branch's name on the remote, if that differs.", exclude_if=operator.not_
    )
    force: bool = Field(False, description="Drop the remote's commits that the branch lacks.")

    def targets(self) -> list[Target]:
        return [replace(path_target(self.repository), project=work_tree_of(self.repository))]


class Push(Work):
    kind = "push"

    repository: str
    remote: str
    fingerprint: str
    ref: str
    old: str | None  # This is where the remote's branch is, if it has one.
    new: str


def prepare_push(args: PushArgs, context: Context) -> Prepared[Push]:
    context.policy.check_read(args.repository)
    if not (top := work_tree_of(args.repository)):
        raise BadInput("bad_argument", f"{args.repository} is in no git repository.", "Name one with --repository.")
    context.policy.check_read(top)
    remote, (folder, tree) = Remote(top, args.remote), repository_of(top)
    address = without_logins(remote.url)
    context.progress(f"Comparing with {args.remote}…")
    with copy_of(folder, DISK) as scratch:
        refs = scratch.refs()
        branch = args.branch or refs.get(f"{tree}HEAD", "").partition("ref: refs/heads/")[2]
        if not (new := refs.get(f"refs/heads/{branch}")) or new.startswith("ref: "):
            lack = f"has no branch {branch} with a commit" if branch else "is on no branch"
            raise BadInput("bad_argument", f"{top} {lack}.", "Name one with --branch.")
        if scratch.call("check-ref-format", ref := f"refs/heads/{(name := args.to or branch)}").returncode:
            raise BadInput("bad_argument", f"Git allows no branch named {name!r}.", "Use letters, digits, - and /.")
        old = (tips := remote.tips()).get(ref)
        if old == new:
            raise Refusal("no_change", f"{name} on {address} is at {new[:7]} already.", "There is nothing to push.")
        known = scratch.sizes(tips.values())
        is_unseen = old is not None and old not in known
        dropped = commits_between(scratch, [old], [new]) if old and not is_unseen else ()
        if (is_unseen or dropped) and not args.force:
            message = f"{name} on {address} has commits that your {branch} lacks."
            raise Refusal("conflict", message, "Pull them first. To drop them, give --force.")
        commits = commits_between(scratch, [new], [old] if old in known and old else known)
        check_holds_no_secret(scratch, new, known)
    change = RefChange(
        repository=folder, ref=f"{args.remote} {ref}", old=old, new=new, commits=commits, dropped=dropped
    )
    work = Push(repository=top, remote=args.remote, fingerprint=remote.fingerprint, ref=ref, old=old, new=new)
    args = args.model_copy(update={"repository": top, "branch": branch})
    return Prepared(args, _preview(args, work, change, remote, is_unseen=is_unseen), work)


def _preview(args: PushArgs, work: Push, change: RefChange, remote: Remote, *, is_unseen: bool) -> Preview:
    name, address, drops = args.to or args.branch, without_logins(remote.url), is_unseen or bool(change.dropped)
    loss = f"drops {counted(len(change.dropped), 'commit') if change.dropped else 'commits that you have not fetched'}"
    start = f"from {work.old[:7]}" if work.old else "as a new branch"
    preview = Preview(
        title=f"Push {args.branch} to {args.remote}" + (f" as {args.to}" if args.to else ""),
        target=f"{name} on {address}",
        impact=f"sends {counted(len(change.commits), 'commit')}, and {loss if drops else 'drops none'}",
        undoable=False,
        undo="it cannot be undone",
        figures={"commits": len(change.commits), "dropped": None if is_unseen else len(change.dropped)},
        risks=("network", "delete") if drops else ("network",),
        git=(change,),
        confirm=name if args.force else None,
        subjects=(
            Subject(name="The remote", identity=address, state=work.fingerprint),
            Subject(name="Its branch", identity=work.ref, state=work.old or ""),
            Subject(name="The commit", identity="", state=work.new),
        ),
    )
    lines = [f"{name} on {address} goes to {work.new[:7]}, {start}"]
    for verb, commits in (("sends", change.commits), ("drops", change.dropped)):
        lines += (f"{verb}    {each.id[:7]} {each.subject}" for each in commits[:_MOST_LISTED])
        lines += [f"{verb}    {len(commits) - _MOST_LISTED:,} more"] if commits[_MOST_LISTED:] else []
    cautions = [f"It {loss} from {name} on the remote"] if drops else []
    cautions += [f"Your pre-push hook runs first, outside any sandbox: {remote.hook}"] if remote.hook else []
    return preview.showing([Note(text=each) for each in lines], [Note(text=each) for each in cautions])


class PushProbe(Probe[Push]):
    def revalidate(self, work: Push, context: Context) -> Figures:
        """Git itself checks where the remote's branch is, at the moment of the push."""
        context.policy.check_read(work.repository)
        if Remote(work.repository, work.remote).fingerprint != work.fingerprint:
            raise Refusal(
                "changed", f"The address of {work.remote}, or the pre-push hook, has changed since the card.", ""
            )
        return {}

    def observe(self, work: Push, context: Context) -> Sequence[Item]:
        try:
            now = Remote(work.repository, work.remote).tips().get(work.ref)
        except (Refusal, BadInput) as error:
            return [Item(path=work.ref, status="unknown", message=error.message)]
        status = "done" if now == work.new else "not_done" if now == work.old else "unknown"
        return [Item(path=work.ref, status=status, message=f"On the remote it is at {now or 'nothing'}")]
