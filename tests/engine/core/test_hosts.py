"""Naming a host, and the rule on private addresses."""

import pytest

from sayso.engine.core.hosts import NetworkHost, addresses_to_dial, as_address, parse_host
from support.world import refused

PUBLIC, OWN = "93.184.215.14", "93.184.215.99"
NOT_PUBLIC = ["127.0.0.1", "127.8.9.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "169.254.1.1"]
NOT_PUBLIC += ["224.0.0.1", "::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1", "::10.0.0.1"]
NOT_PUBLIC += ["64:ff9b::10.0.0.1", "2002:a00:1::", OWN]


def dialled(answers, *allowed, port=443):
    found = addresses_to_dial(
        NetworkHost("a.example", port), [*map(as_address, answers)], [*map(parse_host, allowed)], [as_address(OWN)]
    )
    return [*map(str, found)]


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_an_allowed_name_never_leads_to_an_address_that_is_not_public(address):
    assert dialled([address], "a.example") == []
    assert dialled([address, PUBLIC], "a.example") == [PUBLIC]


def test_a_private_address_is_dialled_only_if_it_was_allowed_as_itself_and_for_that_port():
    assert dialled(["10.0.0.5", "10.0.0.6"], "10.0.0.5") == ["10.0.0.5"]
    assert dialled(["10.0.0.5"], "10.0.0.5:8443", port=8443) == ["10.0.0.5"]
    assert dialled(["10.0.0.5"], "10.0.0.5", "10.0.0.5:8443", port=22) == []


def test_public_addresses_of_both_kinds_are_dialled():
    answers = [PUBLIC, "2606:2800:21f::1", "64:ff9b::5db8:d70e"]
    assert dialled(answers) == answers


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (" Example.ORG. ", "example.org"),
        ("example.org.:8443", "example.org:8443"),
        ("localhost:5432", "127.0.0.1:5432"),
        ("[0:0::1]:80", "[::1]:80"),
        ("[::ffff:10.0.0.1]", "10.0.0.1"),
    ],
)
def test_a_host_has_one_spelling(written, meant):
    assert str(parse_host(written)) == meant


@pytest.mark.parametrize(
    "written",
    ["", "*.example.org", "https://example.org", "a/b", "a:0", "a:65536", "a b", "exämple.org", "a@b", "a" * 64],
)
def test_what_is_not_a_host_is_refused(written):
    with refused("bad_argument"):
        parse_host(written)


def test_a_host_with_no_port_stands_for_the_two_web_ports_alone():
    ports = [port for port in (22, 80, 443, 8080) if NetworkHost("a", port).is_among([NetworkHost("a")])]
    assert ports == [80, 443]
    assert not NetworkHost("b.a", 443).is_among([NetworkHost("a")])
