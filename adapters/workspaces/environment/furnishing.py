"""Filling a workspace's home for one run, and describing the program to the sandbox."""

import os
from importlib.resources import files
from typing import Any

from ...changes.git.settings import settings_text
from ...sandbox.environment import program_environment
from ...sandbox.interface import ELSEWHERE_HOME, PRIVATE, Program
from ...sandbox.showing.installations import names_in
from ...sandbox.showing.logins import parsed, written
from ...sandbox.showing.places import MOVED, in_home
from ...sandbox.showing.shown import Shown
from ...sandbox.showing.tool_settings import read_small
from ...sandbox.showing.tool_variables import tool_variables
from ..copy.workspace import Workspace
from .arrangement import Arrangement
from .home import Home, copy_of, merged
from .logins import Logins
from .network import NODE_SCRIPT, PROXY_PORT, git_over_https, proxy_variables
from .pushes import HELPER, diverting_settings


def furnish(workspace: Workspace, arrangement: Arrangement, shown: Shown, file: str, *, resumes: bool) -> Program:
    home, profile = Home(workspace, shown), arrangement.profile
    (logins := Logins(workspace.settings)).take_back(home.outside)
    updated = _place_settings(workspace, home, arrangement, shown)
    _show_policies(arrangement, shown)
    places = {name: where for name in profile.login if (where := home.locate(in_home(name)))}
    logins.lend(arrangement.name, places, home.outside)
    layers = {path: home.outside.folder_for("tools", path) for path in shown.tools if os.access(path, os.W_OK)}
    if home.path != ELSEWHERE_HOME:
        # A home that was carried over can hold links and scripts that name this path.
        shown.links[ELSEWHERE_HOME] = home.path
    home.outside.begin(
        home.places | {path: f"{folder}/upper" for path, folder in layers.items()},
        [*shown.links, *shown.tools, *shown.read, *shown.copies],
        [home.seen(each) for each in (*updated, *map(in_home, (*profile.state, *profile.login)))],
        resumes=resumes,
    )
    variables, own_files = _variables(arrangement, shown, home)
    own_files |= {name: (files(str(__package__)) / name).read_bytes() for name in (NODE_SCRIPT, HELPER)}
    for folder, copy in arrangement.policies.items():
        paths = {name: path for name in names_in(folder) if (path := f"{folder}/{name}") not in shown.hidden}
        own_files |= {f"{copy}/{name}": shown.copies.get(at) or read_small(at) or b"" for name, at in paths.items()}
        shown.hidden.add(os.path.realpath(folder))
    return Program(
        arguments=arrangement.arguments,
        file=file,
        cwd=arrangement.cwd,
        tree=workspace.tree,
        variables=variables,
        ports=[PROXY_PORT, *arrangement.models, *arrangement.launch.ports],
        own_places=home.places,
        layers=layers,
        files=own_files,
    )


def _place_settings(workspace: Workspace, home: Home, arrangement: Arrangement, shown: Shown) -> list[str]:
    """Return the agent's own files in which some values were set."""
    set_up, of_the_profile = arrangement.set_up, dict[str, dict[str, Any]]()
    for name, settings in arrangement.settings:
        of_the_profile[in_home(name)] = merged(of_the_profile.get(in_home(name), {}), settings)
    copies = {path: copy_of(shown.copies.pop(path)) for path in [*shown.copies] if home.locate(path)}
    git = [
        ("include.path", f"{PRIVATE}/gitconfig"),
        *git_over_https(arrangement.tokens.variables),
        *diverting_settings(workspace),
    ]
    copies[in_home(".gitconfig")] = copy_of(settings_text(git))
    for path, settings in set_up.settings.items():
        copies[path] = copy_of(written(path, merged(settings, of_the_profile.pop(path, {}))), keeps_edits=False)
    home.place_copies(copies | set_up.copies)
    for path in (updated := [*{*of_the_profile, *set_up.picked}]):
        home.update(path, set_up.picked.get(path, []), of_the_profile.get(path, {}))
    return updated


def _show_policies(arrangement: Arrangement, shown: Shown) -> None:
    """An administrator's policy can name the model's address. Sayso goes there, so the agent must come to Sayso."""
    for path in (each.partition(":")[0] for each in arrangement.profile.variables_in if os.path.isabs(each)):
        settings = parsed(path, shown.copies.get(path) or read_small(path) or b"")
        if settings and path not in shown.hidden and arrangement.set_up.without_taken_over(path, settings):
            shown.copies[os.path.realpath(path)] = written(path, settings)


def _variables(arrangement: Arrangement, shown: Shown, home: Home) -> tuple[dict[str, str], dict[str, bytes]]:
    found = program_environment(PRIVATE, shown.git.forced_until_applied) | arrangement.passed | arrangement.asked
    found = {name: value for name, value in found.items() if not any(each in value for each in arrangement.secrets)}
    if home.path == ELSEWHERE_HOME:
        found = {name: value for name, value in found.items() if f"${name}" not in MOVED.values()}
    more, own_files = tool_variables(shown, found, arrangement.tokens.authorities)
    found |= more | {"HOME": home.path}
    found |= proxy_variables(found)
    # The person's choice wins over the profile's, but not over the way to the model.
    own = {
        name: value
        for name, value in arrangement.variables.items()
        if name not in arrangement.asked or name not in arrangement.profile.variables
    }
    return found | own, own_files
