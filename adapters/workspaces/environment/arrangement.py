"""What a wrapped program is given, and what it may reach."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from string import Template
from typing import Any, cast
from urllib.parse import urlsplit

from ....engine.api.workspaces import Launch
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.hosts import NetworkHost, parse_host
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import is_within
from ...config.profiles import Model, Profile, Setup, load_profile
from ...config.settings import Settings
from ...config.urls import check_url
from ..proxy.model import DUMMY_KEY, SHORTEST_SECRET, ModelRoute

# In the sandbox, the proxy listens on this port and each model on one of the next. Linux never hands these out.
PROXY_PORT = 61_080
_OWN_PORTS = range(PROXY_PORT, PROXY_PORT + 10)
_MOST_PORTS = 32
_PROXY = f"http://127.0.0.1:{PROXY_PORT}"
_NOT_PROXIED = "localhost,127.0.0.1,::1,0.0.0.0"
_NETWORK_VARIABLES = {
    **{name: _PROXY for each in ("http_proxy", "https_proxy") for name in (each, each.upper())},
    **dict.fromkeys(("no_proxy", "NO_PROXY"), _NOT_PROXIED),
    "NODE_USE_ENV_PROXY": "1",
    # With their own time-outs, these would give up long before a host's card expires.
    **dict.fromkeys(("PIP_TIMEOUT", "CARGO_HTTP_TIMEOUT", "UV_HTTP_TIMEOUT"), "310"),
}


@dataclass(frozen=True)
class Wanted:
    """What the person asked for."""

    command: Sequence[str]
    folder: str | None = None
    workspace: str | None = None
    hosts: Sequence[str] = ()
    ports: Sequence[int] = ()
    published: Sequence[int] = ()


class Arrangement:
    def __init__(self, settings: Settings, wanted: Wanted, folder: str) -> None:
        if not wanted.command or not wanted.command[0] or any("\0" in each for each in wanted.command):
            raise BadInput("bad_usage", "There is no program to wrap.", suggest("Name it last", "wrap", "--", "claude"))
        self.name, given = os.path.basename(wanted.command[0]), wanted.command[1:]
        self.cwd = here if is_within(here := os.path.realpath(os.getcwd()), folder) else folder
        self.profile = load_profile(settings, self.name)
        profile = self.profile or Profile()
        self.flags, self.variables, self.settings = list[str](), dict(_NETWORK_VARIABLES), list[tuple[str, object]]()
        self._add(profile, {"folder": self.cwd}, given)
        self.models: dict[int, ModelRoute] = {}  # The keys are ports in the sandbox.
        for port, model in enumerate(profile.models, start=PROXY_PORT + 1):
            if route := _route(model, wanted.command):
                self.models[port] = route
                self._add(model, {"folder": self.cwd, "address": f"http://127.0.0.1:{port}", "key": DUMMY_KEY}, given)
        self.arguments = [wanted.command[0], *self.flags, *given]
        hosts = [*dict.fromkeys(map(parse_host, (*wanted.hosts, *(() if self.models else profile.hosts))))]
        # Programs go to 127.0.0.1 directly and not through the proxy, so naming it as a host must open its port too.
        ports = [
            *dict.fromkeys([*wanted.ports, *(each.port for each in hosts if _is_a_local_port(each) and each.port)])
        ]
        published = [*dict.fromkeys(wanted.published)]
        _check_ports(ports, published)
        unwanted = [*map(parse_host, profile.refuse)]
        self.launch = Launch(self.name, self.arguments[1:], hosts, unwanted, ports, published)

    def _add(self, setup: Setup, values: Mapping[str, str], given: Sequence[str]) -> None:
        # Some agents refuse a flag that is given twice.
        self.flags += (_filled(each, values) for each in setup.flags if not (each.startswith("--") and each in given))
        self.variables |= _filled(setup.variables, values)
        self.settings += _filled(setup.settings, values).items()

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


def _check_ports(ports: Sequence[int], published: Sequence[int]) -> None:
    if len(ports) + len(published) > _MOST_PORTS:
        raise Refusal("too_large", f"That is over {_MOST_PORTS} ports.", "Give fewer.")
    for port in (*ports, *published):
        if not 1_024 <= port <= 65_535 or port in _OWN_PORTS:
            hint = f"Use one from 1024 to 65535, other than {_OWN_PORTS[0]} to {_OWN_PORTS[-1]}."
            raise BadInput("bad_argument", f"A workspace cannot use port {port}.", hint)
        if port in ports and port in published:
            raise BadInput("bad_usage", f"Port {port} is given both to reach and to publish.", "Choose one.")


def _route(model: Model, command: Sequence[str]) -> ModelRoute | None:
    keys = ((name, header, os.environ.get(name, "").strip()) for name, header in model.keys.items())
    name, header, key = next((each for each in keys if each[2]), ("", "", ""))
    address = os.environ.get(model.address_variable or "", "").strip()
    if not key and not address:
        return None
    if not (key.isascii() and key.isprintable()):
        raise BadInput("bad_setting", f"{name} holds a character that no key has.", "Set it again.")
    if len(key) >= SHORTEST_SECRET and any(key in each for each in command):
        raise BadInput(
            "bad_usage", f"The command holds the value of {name}.", "Leave it out: Sayso adds the key itself."
        )
    url = urlsplit(address := check_url(address or model.address))
    if "@" in url.netloc or url.query or url.fragment or not address.isascii() or " " in address:
        hint = "Give an address like https://example.org/v1, with no login or query."
        raise BadInput("bad_setting", f"{model.address_variable} is not a plain address.", hint)
    parse_host(url.netloc)
    return ModelRoute(address, header, key, model.calls)


def _filled(template: Any, values: Mapping[str, str]) -> Any:
    if isinstance(template, dict):
        return {_filled(name, values): _filled(each, values) for name, each in cast("dict[str, Any]", template).items()}
    if isinstance(template, list):
        return [_filled(each, values) for each in cast("list[Any]", template)]
    return Template(template).safe_substitute(values) if isinstance(template, str) else template
