"""Putting together all that a sandbox shows beside its folders."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from ....engine.core.denylist import HOME_LOCATIONS
from ....engine.core.errors import Refusal
from ....engine.core.path_policy import ADDED_BY_SETTINGS, ancestors, is_within
from ....engine.ports.tools import Context
from ...config.settings import Settings
from ...system.places import home
from ..environment import passed_variables
from ..folder_scan import scan_folder
from ..git_settings import GitSettings
from ..project_logins import LoginFiles
from . import stores, tool_settings
from .adjustments import adjustments
from .certificates import Certificates
from .etc import ETC, Etc
from .installations import installation_of, installations_in
from .logins import LOGIN_IN_URL, text_without_secrets, without_logins
from .places import MOVED, SYSTEM, Links, in_home, is_system
from .project_links import leading_out
from .tool_settings import for_a_sandbox, read_small
from .tools import Tools


class Shown:
    """Every path here is a real one, and is outside the folders that are worked in."""

    def __init__(
        self,
        roots: Sequence[str],
        cwd: str,
        links: Iterable[str],
        context: Context,
        settings: Settings,
        programs: Sequence[str] = (),
        read: Sequence[str] = (),
        scripts: Sequence[str] = (),
    ) -> None:
        """`links` are those in the real folders. The others are shown too, and `scripts` without their secrets."""
        self.roots, self._context, self._denylist = roots, context, context.policy.denylist
        self.links = Links()
        self.home = self.links.follow(home())
        self.git, etc = GitSettings(cwd, self._denylist), Etc(self._denylist, settings.home)
        self.hidden = {*etc.hidden}  # These are masked.
        self.copies = dict(etc.copies)  # These files are shown with these contents.
        self.had_logins: list[str] = []  # These settings files are shown without their logins.
        self.unreachable: list[str] = []  # The project's links lead to these, which cannot be shown.
        self._certificates = [*etc.certificates, *self.git.certificates]

        tools = Tools(self.links, self._is_wanted)
        tools.add_from(variables := passed_variables())
        for program in (*programs, *scripts, *self.git.programs):
            tools.add_program(program)
        self._project_links = [*links]
        wanted = [*read, *settings.toolchains, *self.git.files, *tools.libraries, f"{ETC}/resolv.conf"]
        wanted += self._led_to(self._project_links, tools)
        self.commands = tools.names
        # These are shown read-only, after a search for secrets.
        self.read = self._outermost(self.links.follow(each) for each in wanted if os.path.exists(each))
        # These hold programs. A workspace can install more in them, for itself.
        self.tools = self._outermost(tools.paths, self.read)
        self.pnpm_store = stores.pnpm_store(roots[0])
        found = map(self.links.follow, stores.stores(tools.names, self.pnpm_store))
        self.stores = self._outermost(found, [*self.read, *self.tools])
        own = [*stores.WRITTEN_BY_TOOLS, *(name for name in MOVED if os.path.isdir(in_home(name)))]
        # Tools write in these folders, which therefore cannot be read-only.
        self.written = self._outermost([*(self.links.follow(in_home(name)) for name in own), *tools.managers])

        self.unreachable = [
            each for each in self.unreachable if not any(is_within(os.path.realpath(each), at) for at in self.read)
        ]
        self._hide_secrets(tools)
        for script in filter(_is_a_loose_script, map(os.path.realpath, scripts)):
            self._copy_if_changed(script, text_without_secrets)
        self._copy_settings([*tool_settings.in_the_home(), *tool_settings.above(roots), *tools.choices])
        adjusted = adjustments(self.copies, variables["PATH"], tools.names, self.pnpm_store)
        self.copies |= {self.links.inside(path): data for path, data in adjusted.items() if not os.path.islink(path)}
        self.certificates = Certificates(self._certificates)

    def is_in_a_root(self, path: str) -> bool:
        return any(is_within(path, root) for root in self.roots)

    def _is_wanted(self, path: str) -> bool:
        return not (self.is_in_a_root(path) or self._denylist.why(path))

    def _outermost(self, paths: Iterable[str], beside: Sequence[str] = ()) -> list[str]:
        found: list[str] = []
        for path in sorted({*paths}):
            if not (is_system(path) or any(is_within(path, each) for each in (*beside, *found))):
                found += [path] if self._is_wanted(path) else []
        return found

    def _led_to(self, links: Iterable[str], tools: Tools) -> list[str]:
        """A link counts only if no card wrote it, and it leads into an installation or an allowed folder."""
        found: list[str] = []
        for holder, target in leading_out(self.roots, links):
            real = os.path.realpath(target)
            if self._context.was_changed(holder) or self._denylist.why(real):
                is_shown = any(is_within(real, each) for each in tools.paths)
            elif is_shown := self._is_allowed(real):
                found.append(target)
                tools.add_program(target, only_installed=True)
            else:
                is_shown = os.access(real, os.X_OK) and tools.add_program(target, only_installed=True)
            self.unreachable += [] if is_shown or self.is_in_a_root(real) else [target]
        return found

    def _is_allowed(self, path: str) -> bool:
        try:
            self._context.policy.check_read(path)
        except Refusal:
            return False
        return True

    def _hide_secrets(self, tools: Tools) -> None:
        visible = tuple(f"{each}/" for each in (*SYSTEM, *self.read, *self.tools, *self.stores))
        self.hidden.update(place for place in self._denylist.locations if f"{place}/".startswith(visible))
        self.hidden.update(path for store in self.stores for path in stores.not_packages(store))
        for path in (path for store in self.stores for path in stores.with_addresses(store)):
            self._copy_if_changed(path, _with_logins_blanked)
        # The other folders of an installation are too large to search before every command.
        for folder in {*filter(os.path.isdir, self.read), *tools.command_folders}:
            scan = scan_folder(folder, self._context, skipping=self.roots)
            self.hidden.update(scan.hidden, scan.channels)
            if folder in self.read:
                self._copy_without_logins(
                    folder, [f"{at}/{name}" for at, (_, names) in scan.folders.items() for name in names]
                )
            else:
                self.hidden.update(at for at, (_, names) in scan.folders.items() if ".git" in names and at != folder)
                self.hidden.update([f"{folder}/.git"] if os.path.isdir(f"{folder}/.git") else [])
        for file in filter(os.path.isfile, self.read):
            self._copy_without_logins(os.path.dirname(file), [file])
        prefixes = {*map(os.path.dirname, self.tools)}
        prefixes.update(
            each for tool in self.tools if tool.endswith(("versions", "installs")) for each in installations_in(tool)
        )
        self._copy_settings(f"{prefix}/{name}" for prefix in prefixes for name in tool_settings.IN_AN_INSTALLATION)
        self.hidden = {path for path in self.hidden if self.hidden.isdisjoint(ancestors(path))}

    def _copy_without_logins(self, folder: str, paths: Iterable[str]) -> None:
        (logins := LoginFiles([folder])).follow(self._project_links)
        for path in filter(logins.may_hold_one, paths):
            self._copy_if_changed(path, partial(logins.stripped, path))

    def _copy_if_changed(self, path: str, change: Callable[[bytes], bytes]) -> None:
        if not os.path.islink(path) and (data := read_small(path)) and (shown := change(data)) != data:
            self.copies[path] = shown

    def _copy_settings(self, paths: Iterable[str]) -> None:
        for path in paths:
            if (data := read_small(path)) is not None and self._may_be_copied(path):
                self._certificates += tool_settings.certificates_named_in(data)
                self.copies[self.links.inside(path)] = for_a_sandbox(data)
                self.had_logins += [path] if without_logins(data) != data else []

    def _may_be_copied(self, path: str) -> bool:
        """`~/.npmrc` is denied for the login that it can hold, and the copy has none."""
        why = {self._denylist.why(each) for each in (path, os.path.realpath(path))} - {None}
        is_for_its_login = path.endswith("/.npmrc") and why <= HOME_LOCATIONS.keys()
        return ADDED_BY_SETTINGS not in why and (not why or is_for_its_login) and not self.is_in_a_root(path)


def _is_a_loose_script(path: str) -> bool:
    return not (is_system(path) or installation_of(path))


def _with_logins_blanked(data: bytes) -> bytes:
    """The length stays the same, because the file may be a database."""
    return LOGIN_IN_URL.sub(lambda login: "x" * (len(login[0]) - 1) + login[0][-1], data.decode("latin-1")).encode(
        "latin-1"
    )
