"""Doing the same work outside a workspace, inside one, and outside again once its card has run.

Call this only in a network namespace. The index has a company's own certificate, and a token that Sayso adds.
"""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from support import package_index
from support.processes import AS_A_USER
from support.repositories import shell
from support.workspaces import ORDINARY_SAYSO, at_home, secure_server, web_server

INSTALLED = os.environ.get("PARITY_TOOLS")
NAME, ADDRESS, TOKEN = "index.example", "10.9.0.1", "token-" + "that-stays-outside"


@dataclass
class Case:
    index: str  # This names the function of `package_index` that makes its packages.
    script: str  # It installs $DEP, builds, tests and prints 42.
    home: dict = field(default_factory=dict)  # In these and the rest, $INDEX is the index's address.
    project: dict = field(default_factory=dict)
    variables: dict = field(default_factory=dict)
    shell_start: str = ""  # This is what the person's shell would run as it starts.


def check(world, case):
    subprocess.run(f"ip link set lo up; ip address add {ADDRESS}/32 dev lo", shell=True, check=True)
    (hosts := world.root / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {NAME}\n")
    subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)
    respond = package_index.serving(files := {})
    with secure_server(world.root, respond, NAME, ADDRESS) as index, web_server(respond, ADDRESS) as plain:
        values = {"INDEX": f"https://{NAME}:{index.server_port}", "PLAIN": f"http://{plain.host}", "TOOLS": INSTALLED}
        for name in package_index.NAMES:
            files |= getattr(package_index, case.index)(name, values["INDEX"], world.root / "tmp")

        def filled(texts):
            return {name: Template(text).safe_substitute(values) for name, text in texts.items()}

        at_home(world, filled(case.home | {f"work/{name}": text for name, text in case.project.items()}))
        at_home(world, {".gitconfig": "[user]\nname = Me\nemail = me@example.org\n"})
        shell("git init -q; git add -A; git commit -q --allow-empty -m First")
        world.operator.allow_host(f"{NAME}:{index.server_port}", "INDEX_TOKEN")
        world.operator.allow_host(index.host), world.operator.allow_host(plain.host)
        env = _person(world, index) | filled(case.variables)
        start, script = filled({"start": case.shell_start, "script": f"set -e; {case.script}"}).values()

        def run(*command, dep):
            user = AS_A_USER if command[0] == "bash" else []
            line = ["bash", "-c", f'{start}\nexec "$@"', "-", *user, *command, "bash", "-c", f"DEP={dep}; {script}"]
            ran = subprocess.run(line, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert ran.returncode == 0, (dep, ran.stdout[-2000:], ran.stderr[-9000:])
            return ran

        def outside(dep):
            return run("bash", "-c", 'exec "$@"', "-", dep=dep).stdout

        results, before = [outside("dep1")], len(index.requests)
        inside = run(*ORDINARY_SAYSO, "wrap", "--json", "--", dep="dep2")
        results.append(inside.stderr)
        tokens = {each.headers["Authorization"] for each in index.requests[before:]}
        assert tokens == ({f"Bearer {TOKEN}"} if "$PLAIN" not in case.script else set()), tokens
        [card] = json.loads(inside.stdout)["cards"]
        world.apply(world.operator.card(card["id"]))
        results += [outside("dep2"), outside("dep3")]
    results = [" ".join(re.findall(r"result .*", each)) for each in results]
    assert (len({*results}), results[0].split()[:2]) == (1, ["result", "42"]), results


def _person(world, index):
    """The variables of someone whose company has told each tool of its certificate."""
    names = (
        "SSL_CERT_FILE",
        "NODE_EXTRA_CA_CERTS",
        "PIP_CERT",
        "GIT_SSL_CAINFO",
        "CARGO_HTTP_CAINFO",
        "REQUESTS_CA_BUNDLE",
    )
    store = world.root / "java.p12"
    shell(f"keytool -importcert -noprompt -file {index.authority} -keystore {store} -storepass changeit 2>&1")
    found = {"HOME": str(world.home), "SAYSO_HOME": world.settings.home, "INDEX_TOKEN": TOKEN, "LANG": "C.UTF-8"}
    found |= {"PATH": f"{INSTALLED}/tools/bin:/usr/bin:/bin", **dict.fromkeys(names, str(index.authority))}
    # Outside, Java would take its home from the password file, which knows nothing of a test's.
    java = f"-Duser.home={world.home} -Djavax.net.ssl.trustStore={store} -Djavax.net.ssl.trustStorePassword=changeit"
    return found | {"JDK_JAVA_OPTIONS": java}


def rustup_home():
    return os.environ.get("RUSTUP_HOME") or str(Path("~/.rustup").expanduser())
