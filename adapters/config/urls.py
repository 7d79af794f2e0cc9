"""Checking the addresses that Sayso is told to talk to."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from ...engine.core.errors import BadInput


def check_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url.rstrip("/")
    except ValueError:
        pass
    raise BadInput(
        "bad_argument", f"{url!r} is not a server's address.", "Write it like http://127.0.0.1:11434"
    ).redacted()


def is_loopback(host: str | None) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host or "").is_loopback
    return host == "localhost"
