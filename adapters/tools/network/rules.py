"""Listing firewall rules, and preparing `block_address`, `block_port` and `unblock`."""

import ipaddress
import os
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ....engine.core.arguments import Arguments, Target
from ....engine.core.card_contents import Preview, Subject
from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.core.values import Figures, JsonObject
from ....engine.core.wording import counted
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Prepared, Probe
from ....engine.views.tools import Reading
from ...system import nftables
from ...system.nftables import is_port
from .sockets import PortArgs, Socket, live_sockets

_MOST_LISTED = 20


def _address(given: Any) -> str:
    try:
        # An address with a zone, such as `%eth0`, is refused: a zone can hold any text, and nftables accepts none.
        written = ipaddress.ip_interface(given.strip() if "%" not in given else "")
    except (ValueError, TypeError, AttributeError):
        raise ValueError("should be an IP address, or a network such as 203.0.113.0/24; not a host name") from None
    network = written.network
    if written.ip != network.network_address:
        raise ValueError(f"should be either the one address {written.ip} or the whole network {network}")
    # An IPv4 address that is written as IPv6 must be blocked as IPv4, which is how its packets travel.
    if mapped := getattr(written.ip, "ipv4_mapped", None):
        network = ipaddress.ip_network((mapped, network.prefixlen - 96))
    if network.prefixlen == 0:
        raise ValueError("should not be every address")
    return str(network.network_address if network.num_addresses == 1 else network)


def _rule(given: Any) -> str:
    text = str(given).strip()
    return str(int(text)) if text.isascii() and text.isdigit() else _address(given)


class AddressArgs(Arguments):
    address: Annotated[str, BeforeValidator(_address)] = Field(description="An IP address or network.")

    def targets(self) -> list[Target]:
        return [Target("address", self.address)]


class UnblockArgs(Arguments):
    rule: Annotated[str, BeforeValidator(_rule)] = Field(description="The blocked address or port.")

    def targets(self) -> list[Target]:
        return [Target("rule", self.rule)]


class RuleChange(Work):
    kind = "firewall_change"

    rule: str
    block: bool
    handles: tuple[int, ...]  # These identify the rule's nftables entries as they were when the card was prepared.
    network: str  # This is the network namespace whose firewall the card was prepared for.


def _named(rule: str) -> str:
    return f"port {rule}" if is_port(rule) else rule


def entries_of(rule: str) -> list[nftables.Entry]:
    return [entry for entry in nftables.entries() if entry.rule == rule]


def _observed(rule: str, *, block: bool) -> RuleChange:
    handles = tuple(entry.handle for entry in entries_of(rule))
    return RuleChange(rule=rule, block=block, handles=handles, network=nftables.network_namespace())


def list_firewall_rules(args: Arguments, context: Context) -> Reading:
    dropped: Counter[str] = Counter()
    for entry in nftables.entries():
        dropped[entry.rule] += entry.packets
    result: JsonObject = {
        "rules": [
            {"rule": rule, "kind": "port" if is_port(rule) else "address", "packets_dropped": packets}
            for rule, packets in dropped.items()
        ]
    }
    return Reading(result, counted(len(dropped), "rule"), [Target("rule", rule) for rule in dropped])


def _covers(rule: str, address: str | None) -> bool:
    return address is not None and ipaddress.ip_address(address) in ipaddress.ip_network(rule)


def _affected(rule: str) -> list[Socket]:
    sockets, _ = live_sockets()
    if is_port(rule):
        return [each for each in sockets if each.port == int(rule)]
    return [
        each
        for each in sockets
        if each.remote_address and (_covers(rule, each.remote_address) or _covers(rule, each.address))
    ]


def _connections(sockets: list[Socket]) -> int:
    # A connection within this machine has a socket at each end, and is counted once.
    ends = (
        ((each.address, each.port), (each.remote_address, each.remote_port)) for each in sockets if each.remote_address
    )
    return len(set(map(frozenset, ends)))


def _warnings(rule: str) -> Iterator[str]:
    match os.environ.get("SSH_CONNECTION", "").split():
        case [client, _, server, port] if rule == port or (
            not is_port(rule) and any(_covers(rule, end.partition("%")[0]) for end in (client, server))
        ):
            yield "This cuts the SSH session that Sayso is running in. You would need another way in to lift it."
        case _:
            pass
    if not is_port(rule) and ipaddress.ip_network(rule).is_loopback:
        yield "This is a loopback address: programs on this machine use it to reach each other."


def _prepare_block(args: Arguments, rule: str) -> Prepared[RuleChange]:
    work = _observed(rule, block=True)
    if work.handles:
        message = f"Sayso already blocks {_named(rule)}."
        raise Refusal("already_blocked", message, suggest("See", "read list-firewall-rules"))
    if (trial := nftables.nft("--check", script=nftables.blocking_script(rule))).returncode:
        raise nftables.refusal_for(trial.stderr)
    affected = _affected(rule)
    steps = [
        f"Drop all incoming TCP and UDP to port {rule}" if is_port(rule) else f"Drop all traffic to and from {rule}"
    ]
    steps += [f"Cuts off {each}" for each in affected[:_MOST_LISTED]]
    steps += [f"and {len(affected) - _MOST_LISTED:,} more sockets"] if len(affected) > _MOST_LISTED else []
    preview = Preview(
        title="Block a port" if is_port(rule) else "Block an address",
        target=rule,
        impact=f"cuts {counted(_connections(affected), 'live connection')}; lasts until lifted or a reboot",
        undoable=False,
        undo="lift it by proposing unblock",
        steps=tuple(steps),
        figures={"connections": _connections(affected)},
        risks=("network",),
        warnings=tuple(_warnings(rule)),
        confirm=rule,
    )
    return Prepared(args, preview, work)


def prepare_address(args: AddressArgs, context: Context) -> Prepared[RuleChange]:
    return _prepare_block(args, args.address)


def prepare_port(args: PortArgs, context: Context) -> Prepared[RuleChange]:
    return _prepare_block(args, str(args.port))


def prepare_unblock(args: UnblockArgs, context: Context) -> Prepared[RuleChange]:
    work, rule = _observed(args.rule, block=False), args.rule
    if not work.handles:
        message = f"Sayso has no rule for {_named(rule)}."
        raise Refusal("rule_not_found", message, suggest("See", "read list-firewall-rules"))
    dropped = sum(entry.packets for entry in entries_of(rule))
    preview = Preview(
        title="Remove a firewall rule",
        target=rule,
        impact=f"it has dropped {counted(dropped, 'packet')}",
        undoable=False,
        undo="it can be blocked again",
        steps=(f"Stop blocking {_named(rule)}",),
        figures={"packets_dropped": dropped},
        risks=("network",),
        subjects=(Subject(name=f"The rule for {_named(rule)}", identity=str(work.handles)),),
        confirm=rule,
    )
    return Prepared(args, preview, work)


class FirewallProbe(Probe[RuleChange]):
    def revalidate(self, work: RuleChange, context: Context) -> Figures:
        if _observed(work.rule, block=work.block) != work:
            message = f"The firewall's rule for {_named(work.rule)} is not as it was when the card was prepared."
            raise Refusal("rule_changed", message, suggest("See", "read list-firewall-rules"))
        return self.measure(work, context)

    def measure(self, work: RuleChange, context: Context) -> Figures:
        rules = {entry.rule for entry in nftables.entries()}
        return {"blocked": work.rule in rules, "rules": len(rules)}
