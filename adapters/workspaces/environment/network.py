"""Telling each kind of tool about the workspace's proxy."""

from collections.abc import Iterable, Iterator, Mapping

from ....engine.core.hosts import NetworkHost
from ...sandbox.interface import PRIVATE

# In the sandbox, the proxy listens on this port and each model on one of the next. Linux never hands these out.
PROXY_PORT = 61_080
NODE_SCRIPT = "fetch_by_proxy.cjs"
_NOT_PROXIED = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_JAVA_OPTIONS = (
    *(f"-D{scheme}.proxy{part}" for scheme in ("http", "https") for part in ("Host=127.0.0.1", f"Port={PROXY_PORT}")),
    f"-Dhttp.nonProxyHosts={'|'.join(_NOT_PROXIED).replace('::1', '[::1]')}",
    "-Daether.connector.http.useSystemProperties=true",  # Without this, Maven 3.9 passes over the others.
)


def proxy_variables(given: Mapping[str, str]) -> dict[str, str]:
    """`given` has the variables that these add to."""
    address = f"http://127.0.0.1:{PROXY_PORT}"
    added = {"JAVA_TOOL_OPTIONS": " ".join(_JAVA_OPTIONS), "NODE_OPTIONS": f"--require={PRIVATE}/{NODE_SCRIPT}"}
    return {
        **{name: address for each in ("http_proxy", "https_proxy") for name in (each, each.upper())},
        **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), address),
        **dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(_NOT_PROXIED)),
        "NODE_USE_ENV_PROXY": "1",
        # With their own time-outs, these would give up long before a host's card expires.
        **dict.fromkeys(("PIP_TIMEOUT", "CARGO_HTTP_TIMEOUT", "UV_HTTP_TIMEOUT"), "310"),
        **{name: f"{given.get(name, '')} {options}".strip() for name, options in added.items()},
    }


def git_over_https(hosts: Iterable[NetworkHost]) -> Iterator[tuple[str, str]]:
    """A workspace has no SSH, so a remote at a host that has a token is fetched over HTTPS."""
    for host in hosts:
        for written in (f"git@{host.name}:", f"ssh://git@{host.name}/"):
            yield f"url.https://{host}/.insteadOf", written
