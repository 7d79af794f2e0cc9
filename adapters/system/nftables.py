"""Sayso's own nftables table: reading it, and the scripts that would change it. No other table is touched."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass

from ...engine.core.errors import Refusal

TABLE = "inet sayso"


@dataclass(frozen=True)
class Entry:
    """One nftables rule. Each of Sayso's rules is one or two of these, and is named in their comment."""

    rule: str
    chain: str
    handle: int
    packets: int


def nft(*options: str, script: str | None = None) -> subprocess.CompletedProcess[str]:
    if sys.platform != "linux":
        message = "Firewall rules need nftables, which only Linux has."
        raise Refusal("unsupported", message, "Use this system's own firewall.")
    program = shutil.which("nft", path=os.pathsep.join(["/usr/sbin", "/sbin", os.environ.get("PATH", "")]))
    if program is None:
        raise Refusal("unsupported", "nftables is not installed.", "On Debian or Ubuntu: apt install nftables")
    command = [program, *options, *(["--file", "-"] if script else [])]
    return subprocess.run(command, input=script or "", capture_output=True, text=True, env={"LC_ALL": "C"})


def refusal_for(stderr: str) -> Refusal:
    if "not permitted" in stderr or "must be root" in stderr:
        hint = "Run Sayso as root, which has a state folder of its own: sudo -H sayso …"
        return Refusal("permission_denied", "Reading or changing firewall rules needs root (CAP_NET_ADMIN).", hint)
    return Refusal("unsupported", f"nftables said: {stderr.strip().partition(chr(10))[0]}", "Check: nft list ruleset")


def entries() -> list[Entry]:
    listed = nft("--json", "list", "table", *TABLE.split())
    if listed.returncode:
        if "No such file or directory" in listed.stderr:
            return []
        raise refusal_for(listed.stderr)
    rules = (each["rule"] for each in json.loads(listed.stdout)["nftables"] if "comment" in each.get("rule", ()))
    return [
        Entry(
            rule["comment"],
            rule["chain"],
            rule["handle"],
            sum(part.get("counter", {}).get("packets", 0) for part in rule["expr"]),
        )
        for rule in rules
    ]


def is_port(rule: str) -> bool:
    return rule.isdigit()


def blocking_script(rule: str) -> str:
    """`rule` is a port or an address that has been through `ipaddress`, so it cannot hold nftables syntax."""
    family = "ip6" if ":" in rule else "ip"
    matches = (
        {"input": f"meta l4proto {{ tcp, udp }} th dport {rule}"}
        if is_port(rule)
        else {"input": f"{family} saddr {rule}", "output": f"{family} daddr {rule}"}
    )
    lines = [f"add table {TABLE}"]
    for chain, match in matches.items():
        lines.append(f"add chain {TABLE} {chain} {{ type filter hook {chain} priority -10; policy accept; }}")
        lines.append(f'add rule {TABLE} {chain} {match} counter drop comment "{rule}"')
    return "\n".join(lines) + "\n"


def unblocking_script(found: list[Entry]) -> str:
    return "".join(f"delete rule {TABLE} {entry.chain} handle {entry.handle}\n" for entry in found)


def network_namespace() -> str:
    """Each network namespace has a firewall of its own."""
    return os.readlink("/proc/self/ns/net")
