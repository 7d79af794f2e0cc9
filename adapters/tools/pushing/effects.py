"""Carrying out `push`."""

import re

from ....engine.core.card_contents import Ending, Outcome, Passage, refused
from ....engine.core.errors import Refusal
from ....engine.core.shrinking import shortened
from ....engine.ports.tools import Context
from ...changes.git.persons_git import run_as_the_person
from .action import Push, PushProbe
from .remote import without_logins

_MOST_SECONDS = 1_800


def push(work: Push, context: Context) -> Ending:
    # Whatever the person's settings would add to a push is switched off, because the card did not show it.
    only_this = ("-c", f"remote.{work.remote}.mirror=false", "-c", "push.pushOption=", "push", "--porcelain")
    options = ("--no-follow-tags", "--recurse-submodules=no", f"--force-with-lease={work.ref}:{work.old or ''}")
    context.progress(f"Pushing to {work.remote}…")
    ran = run_as_the_person(
        work.repository, [*only_this, *options, "--", work.remote, f"{work.new}:{work.ref}"], _MOST_SECONDS
    )
    verdict = re.search(rf"(?m)^(.)\t\w+:{re.escape(work.ref)}\t(.*)$", ran.stdout)
    printed = re.sub(r"(?m)^(?:To .*|.\t\w+:refs/.*|Done)\n", "", ran.stdout) + ran.stderr
    reply = shortened(without_logins(printed.strip()), 20_000)
    passages, branch = (Passage(kind="output", text=reply),) if reply else (), work.ref.removeprefix("refs/heads/")
    if verdict and "stale info" in verdict[2]:
        return refused(
            Refusal("changed", f"{branch} has moved on {work.remote} since the card, so nothing was pushed.", "")
        )
    if verdict and "remote failure" not in verdict[2]:
        status, why = "not_done" if verdict[1] == "!" else "done", without_logins(verdict[2])
    else:
        [seen] = PushProbe().observe(work, context)
        status, why = seen.status, "git or your pre-push hook stopped it" if seen.status == "not_done" else seen.message
    if status == "done":
        return "done", Outcome(
            code="done", message=f"{branch} on {work.remote} is now at {work.new}.", passages=passages
        )
    if status == "not_done":
        return "failed", Outcome(
            code="failed",
            message=f"Nothing was pushed: {why}.",
            hint="Mend that, and propose it again.",
            passages=passages,
        )
    message = f"The push was cut off, and it is not known whether it arrived. {why}"
    return "unknown", Outcome(
        code="unknown", message=message, hint="Look at the remote, and resolve the card.", passages=passages
    )
