"""Sayso's own server and database, which no workspace may reach whatever a person allows."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlsplit

from ....engine.core.errors import Refusal
from ....engine.core.hosts import Address, NetworkHost
from ...config.settings import Settings
from ...store.served_ports import is_served
from ...system.addresses import is_this_machine, resolve

_POSTGRES_PORT = "5432"


@dataclass(frozen=True)
class OwnServices:
    settings: Settings

    def check(self, host: NetworkHost, addresses: Sequence[Address]) -> None:
        is_local = any(map(is_this_machine, addresses))
        if (is_local and host.port and is_served(self.settings, host.port)) or any(
            port == host.port and (name == host.name or _overlap(its, addresses, is_local=is_local))
            for name, port, its in self._named
        ):
            message = f"{host} is Sayso's own server or database."
            raise Refusal("denied", message, "No workspace can reach it, because that is where cards are approved.")

    @cached_property
    def _named(self) -> list[tuple[str, int, list[Address]]]:
        return [(name, port, _addresses_of(name)) for name, port in _in_settings(self.settings)]


def _overlap(service: list[Address], addresses: Sequence[Address], *, is_local: bool) -> bool:
    return any(each in addresses or (is_local and is_this_machine(each)) for each in service)


def _addresses_of(name: str) -> list[Address]:
    with suppress(OSError, UnicodeError):
        return resolve(name)
    return []


def _in_settings(settings: Settings) -> Iterator[tuple[str, int]]:
    if settings.public_url:
        url = urlsplit(settings.public_url)
        yield url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    if settings.is_shared:
        yield from _of_database(settings.database_url or "")


def _of_database(written: str) -> Iterator[tuple[str, int]]:
    """Each host that libpq could take from a URL or the environment, with each such port."""
    url = urlsplit(written)
    options = dict(parse_qsl(url.query))
    places = [urlsplit(f"//{each}") for each in url.netloc.rpartition("@")[2].split(",")]

    def listed(option: str) -> list[str]:
        return options.get(option, os.environ.get(f"PG{option.upper()}", "")).split(",")

    names = [*(each.hostname or "" for each in places), *listed("host")]
    # A database that is reached through a socket file usually listens on a port of this machine too.
    names = [unquote(each) for each in names if each and not unquote(each).startswith("/")] or ["127.0.0.1"]
    names += filter(None, listed("hostaddr"))
    # The ports are taken as text, because libpq minds a bad one only if it comes to try that host.
    lists = [each.netloc.rpartition("]")[2].partition(":")[2] for each in places], listed("port")
    # In a list of several hosts, one that has no port of its own is at the usual port.
    ports = [port or _POSTGRES_PORT for each in lists for port in each if port or len(each) > 1]
    yield from ((name, int(port)) for name in names for port in [*filter(str.isdigit, ports)] or [_POSTGRES_PORT])
