"""What a wrapped program is given, and what it may reach."""

import os
import shutil
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from ....engine.api.workspaces import Launch
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.hosts import NetworkHost, parse_host
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import Denylist, is_within
from ....engine.core.wrap_options import WrapOptions
from ...config.profiles import Profile, Setup, load_profile
from ...config.settings import Settings
from ...sandbox.interface import PRIVATE
from ...sandbox.showing.installations import names_in
from ...sandbox.showing.logins import looks_secret
from ..proxy.scrubbing import DUMMY_KEY, SHORTEST_SECRET
from ..proxy.tokens import Tokens
from .facts import Facts, filled
from .logins import Logins
from .models import chosen_models
from .network import PROXY_PORT
from .options import variables_of
from .set_up import SetUp

_OWN_PORTS = range(PROXY_PORT, PROXY_PORT + 10)
_MOST_PORTS = 32


class Arrangement:
    def __init__(
        self,
        settings: Settings,
        command: Sequence[str],
        options: WrapOptions,
        cwd: str,
        tokens: Tokens,
        denylist: Denylist,
        profile: Profile | None = None,
    ) -> None:
        if not command or not command[0] or any("\0" in each for each in command):
            raise BadInput("bad_usage", "There is no program to wrap.", suggest("Name it last", "wrap", "--", "claude"))
        self.name, self._given, self.cwd, self.options, self.tokens = (
            os.path.basename(command[0]),
            command[1:],
            cwd,
            options,
            tokens,
        )
        self.profile = profile = profile or load_profile(settings, self.name) or Profile()
        self.facts = facts = Facts(profile, cwd, Logins(settings).of(self.name, profile.login))
        self.flags, self.settings = list[str](), list[tuple[str, dict[str, Any]]]()
        # These are the person's own variables that the agent gets, and then those that Sayso sets.
        self.passed, self.variables = self._passed(), dict.fromkeys(tokens.variables.values(), DUMMY_KEY)
        self._add(profile, facts.values)
        # This maps each folder of an administrator's policies to the name of its copy in the sandbox's scratch folder.
        self.policies = {each: f"policies-{number}" for number, each in enumerate(profile.policies) if names_in(each)}
        for folder, name in self.policies.items():
            self._add(Setup(flags=(profile.policies[folder],)), {"copy": f"{PRIVATE}/{name}"})
        self.models = dict(enumerate(chosen_models(profile, facts), start=PROXY_PORT + 1))  # The keys are ports.
        for port, chosen in self.models.items():
            self._add(chosen.model, facts.values | {"address": f"http://127.0.0.1:{port}", "key": DUMMY_KEY})
        self.asked = variables_of(options)
        self.arguments = [command[0], *self.flags, *self._given]
        self._check_holds_no_secret(command)
        taken_over = {name for each in profile.models for name in (*each.keys, each.headers_variable or "")}
        self.set_up = SetUp(
            profile,
            facts,
            denylist,
            {*taken_over, *(name for each in self.models.values() for name in each.model.variables)},
        )
        self.launch = self._launch()

    def _passed(self) -> dict[str, str]:
        wanted = (name for name in os.environ if any(fnmatchcase(name, each) for each in self.profile.passes))
        return {name: os.environ[name] for name in wanted if not looks_secret(name, os.environ[name], or_random=False)}

    def _add(self, setup: Setup, values: Mapping[str, str]) -> None:
        # The person's flags win, and some agents refuse a flag that is given twice.
        given = {each.partition("=")[0] for each in self._given}
        rivals = {
            flag: {*self.profile.unless.get(flag, ()), *[flag.partition("=")[0]] * flag.startswith("--")}
            for flag in setup.flags
        }
        self.flags += (filled(flag, values) for flag in setup.flags if rivals[flag].isdisjoint(given))
        self.variables |= {name: value for name, value in filled(setup.variables, values).items() if name}
        self.settings += filled(setup.settings, values).items()

    @property
    def secrets(self) -> list[str]:
        keys = (chosen.route.key for chosen in self.models.values())
        return [each for each in (*keys, *self.tokens.secrets) if len(each) >= SHORTEST_SECRET]

    def _check_holds_no_secret(self, command: Sequence[str]) -> None:
        if any(secret in each for secret in self.secrets for each in (*command, *self.asked.values())):
            raise BadInput("bad_usage", "The command holds your key or a token.", "Leave it out: Sayso adds it itself.")

    def _launch(self) -> Launch:
        profile, options = self.profile, self.options
        own = [host for each in self.models.values() for host in each.model.hosts] if self.models else profile.hosts
        hosts = [*dict.fromkeys(map(parse_host, (*options.hosts, *own)))]
        # Programs go to 127.0.0.1 directly and not through the proxy, so naming it as a host must open its port too.
        ports = [
            *dict.fromkeys([*options.ports, *(each.port for each in hosts if _is_a_local_port(each) and each.port)])
        ]
        check_ports(ports, options.published)
        # The agent calls its MCP servers as it starts, and would wait there for a card that nobody expects.
        unwanted = [*map(parse_host, profile.refuse), *self.set_up.hosts]
        return Launch(
            self.name,
            self.arguments[1:],
            hosts,
            unwanted,
            ports,
            options.published,
            options.read,
            is_recorded=bool(self.models),
        )

    def find_file(self, tree: str | None = None, roots: Sequence[str] = ()) -> str:
        """Where the program is. One that is given by its path may exist only in the workspace's copy."""
        written = self.arguments[0]
        if "/" in written and tree:
            path = os.path.abspath(written)
            if any(is_within(path, root) for root in roots) and os.path.lexists(tree + path):
                return path
        if found := shutil.which(written):
            return os.path.abspath(found)
        if os.path.exists(written) and "/" in written:
            raise BadInput("bad_argument", f"The program {written} cannot be run.", "If it is a script, use chmod +x.")
        raise BadInput(
            "bad_argument", f"The program {written} was not found.", "Install it, or give the path of its file."
        )


def _is_a_local_port(host: NetworkHost) -> bool:
    return host.name == "127.0.0.1" and (host.port or 0) >= 1_024


def check_ports(ports: Sequence[int], published: Sequence[int]) -> None:
    if len(ports) + len(published) > _MOST_PORTS:
        raise Refusal("too_large", f"That is over {_MOST_PORTS} ports.", "Give fewer.")
    for port in (*ports, *published):
        if not 1_024 <= port <= 65_535 or port in _OWN_PORTS:
            hint = f"Use one from 1024 to 65535, other than {_OWN_PORTS[0]} to {_OWN_PORTS[-1]}."
            raise BadInput("bad_argument", f"A workspace cannot use port {port}.", hint)
        if port in ports and port in published:
            raise BadInput("bad_usage", f"Port {port} is given both to reach and to publish.", "Choose one.")
