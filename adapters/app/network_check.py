"""Trying a company's proxy and certificates, as a workspace would use them."""

from collections.abc import Iterable

from ...engine.core.errors import Failure
from ...engine.core.hosts import NetworkHost, parse_host
from ..sandbox.showing.certificates import Certificates
from ..system.addresses import resolve
from ..workspaces.proxy.connecting import connect
from ..workspaces.proxy.upstream import Upstream


def try_network(allowed: Iterable[str]) -> str | None:
    """Say what worked, or None if the person has neither. Only their proxy and the first allowed host are reached."""
    upstream = Upstream.of_the_person(Certificates())
    proxy, extra = upstream.proxies.get("https"), len(upstream.certificates.extra)
    if not (proxy or extra):
        return None
    first = next((each for each in map(parse_host, allowed) if each.name != "127.0.0.1" and each.port != 80), None)
    host = first and NetworkHost(first.name, first.port or 443)
    try:
        if host:
            by_proxy = upstream.proxy_for(host, "https")
            with upstream.open(host, "https") if by_proxy else connect(resolve(host.name), host.port or 0) as opened:
                upstream.secured(opened, host.name).close()
            return f"{host.as_asked} answers{f' through {by_proxy.host}' if by_proxy else ''}, and is trusted"
        if proxy:
            connect(resolve(proxy.host.name), proxy.host.port or 0).close()
    except OSError as error:
        message = f"{host or (proxy and proxy.host)} cannot be reached ({error.strerror or error})."
        raise Failure("failed", message, "Check HTTPS_PROXY and NO_PROXY.") from error
    found = f"the proxy {proxy.host} answers" if proxy else "your own certificates can be read"
    return f"{found}. No host is allowed yet, so none was tried"
