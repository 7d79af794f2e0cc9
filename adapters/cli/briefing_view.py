"""What `wrap` says before it starts a program: what it brought, and what it left out."""

import os
import shlex
import sys
from collections.abc import Iterable, Iterator

from ...engine.core.redaction import redact
from ...engine.core.wording import some
from ..system.places import with_tilde
from ..workspaces.briefing import Briefing
from .output import say

_MOST_NAMED = 6


def show_briefing(briefing: Briefing) -> None:
    arrangement, shown, launch = briefing.arrangement, briefing.shown, briefing.arrangement.launch
    copy = "the copy that it left" if briefing.resumes else "a private copy"
    reached = [*_models(briefing), *_hosts(briefing), *(f"port {port} of this machine" for port in launch.ports)]
    through = f", through {briefing.proxy}" if briefing.proxy and reached else ""
    named = (*arrangement.options.read, *(each for each in shown.read if not each.endswith("resolv.conf")))
    logins = (f"the login in {with_tilde(each)}" for each in shown.had_logins)
    lines = {
        "Sees": f"{copy} of {' and '.join(shown.roots)}, with your tools, and a home of its own",
        "Reads": _listed(map(with_tilde, map(os.path.realpath, named))),
        "Brings": _listed([*_by_folder(arrangement.set_up.brought), *arrangement.passed, *arrangement.asked], 12),
        "Keeps": _listed(f"what it installed in {with_tilde(each)}" for each in briefing.changed_tools),
        "Leaves": _listed([*arrangement.set_up.left_out, *logins], 100),
        "Reaches": f"{', '.join(reached) or 'nothing yet'}{through}. Any other host is a card for you",
        "Serves": ", ".join(f"http://127.0.0.1:{port}" for port in launch.published),
        "Flags": redact(shlex.join(arrangement.flags)),
    }
    say((f"{arrangement.name} in workspace {briefing.workspace.id}", "bold"), error=True)
    for label, text in lines.items():
        if text:
            say((f"{label:8}", "dim"), text, margin="    ", error=True)
    for warning in _warnings(briefing):
        say((f"! {warning}", "yellow"), margin="    ", error=True)
    sys.stderr.flush()


def _listed(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    return some(found, most) if (found := [*dict.fromkeys(names)]) else ""


def _by_folder(paths: Iterable[str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for folder, name in map(os.path.split, paths):
        names.setdefault(folder, []).append(name)
    return [f"{folder}/{each[0] if len(each) == 1 else '{' + ','.join(each) + '}'}" for folder, each in names.items()]


def _models(briefing: Briefing) -> Iterator[str]:
    for each in briefing.arrangement.models.values():
        yield each.route.address + (f" (Sayso adds your {each.key_variable})" if each.key_variable else "")


def _hosts(briefing: Briefing) -> Iterator[str]:
    tokens = briefing.arrangement.tokens.variables
    return (f"{each} (to read, with your {tokens[each]})" if each in tokens else str(each) for each in briefing.hosts)


def _warnings(briefing: Briefing) -> Iterator[str]:
    arrangement, shown, models = briefing.arrangement, briefing.shown, briefing.arrangement.models.values()
    signs_in = any(each.model.needs_no_key and not each.model.keys for each in models)
    if signs_in and arrangement.profile.login and not arrangement.facts.has_login:
        yield "It is not signed in. Your own login is never copied, so sign in once inside, for all workspaces."
    if arrangement.profile.login and (
        not models or (arrangement.facts.has_login and not arrangement.profile.one_model)
    ):
        yield "Its own login cannot take Sayso's route to the model, and goes straight to its host."
    if withheld := [os.path.relpath(each) for each in sorted(briefing.withheld, key=len)]:
        yield f"It does not get {_listed(withheld)}. If it needs one: sayso expose {shlex.quote(withheld[0])}"
    if not_copied := sorted(map(os.path.relpath, briefing.not_copied)):
        yield f"It does not get {_listed(not_copied)}: unreadable to you, or on another volume."
    if shown.had_logins and not (arrangement.tokens.variables or os.path.isdir(briefing.workspace.outside)):
        yield "To read from a private index: sayso allow --host HOST --token-from VARIABLE"
    for host, variable in arrangement.tokens.unset.items():
        yield f"{variable} is not set, so {host} gets no token."
    for host in briefing.unreachable_servers:
        yield f"It cannot reach the MCP server at {host}. To let it: --host {host}"
    if shown.unreachable:
        yield f"Links to {_listed(map(with_tilde, shown.unreachable))} lead nowhere. To show one: --read PATH"
    if folder := briefing.repository_outside:
        yield f"Git's repository is outside the copy, so git fails. To bring it: sayso allow {shlex.quote(folder)}"
    if briefing.unapplied:
        yield f"It does not see the unapplied work in {some(briefing.unapplied)}. See: sayso workspace list"
