"""Git remotes on loopback, over HTTP and SSH, and keys that sign. All is kept in the scratch home."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.repositories import shell
from support.workspaces import web_server

PASSWORD = "pass-of-the-remote"


@dataclass
class Remote:
    folder: Path
    address: str  # A card may show this.
    # The connection is cut "before" or "after" the remote takes a push. With "for good", it then stays away.
    cut: str = ""
    is_gone: bool = False

    def tip(self, branch="main"):
        return shell(f"git rev-parse -q --verify {branch}", self.folder, check=False).strip()

    def hook(self, name, script):
        (path := self.folder / "hooks" / name).write_text(f"#!/bin/sh\n{script}\n"), path.chmod(0o755)


def _bare(world):
    shell(f"git clone -q --bare . {(folder := world.root / 'remote.git')}")
    shell("git config http.receivepack true", folder)
    return folder


def _add(url):
    shell(f"git remote add origin {url}; git fetch -q origin; git branch -qu origin/main")


@contextmanager
def over_http(world):
    def respond(request):
        path, _, query = request.path.partition("?")
        if not request.headers["Authorization"]:
            return request.answer(b"", 401, WWW_Authenticate="Basic")
        is_push = path.endswith("receive-pack") and len(request.body) > 4
        if remote.is_gone or (is_push and remote.cut == "before"):
            return None
        env = {"GIT_PROJECT_ROOT": str(world.root), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
        env |= {"QUERY_STRING": query, "REQUEST_METHOD": request.command}
        env |= {"CONTENT_TYPE": request.headers.get("Content-Type", "")}
        ran = subprocess.run(["git", "http-backend"], input=request.body, env=os.environ | env, capture_output=True)
        head, _, body = ran.stdout.partition(b"\r\n\r\n")
        if is_push and remote.cut:
            remote.is_gone = remote.cut == "for good"
            return None
        return request.answer(body, **dict(line.split(": ") for line in head.decode().split("\r\n")))

    with web_server(respond) as server:
        remote = Remote(_bare(world), f"http://{server.host}/remote.git")
        _add(remote.address.replace("//", f"//me:{PASSWORD}@"))
        yield remote


@contextmanager
def over_ssh(world):
    if not (sshd := shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs sshd")
    (keys := world.home / ".ssh").mkdir(exist_ok=True)
    shell("for key in host login; do ssh-keygen -qt ed25519 -N '' -f $key; done", keys)
    settings = [f"HostKey={keys}/host", f"AuthorizedKeysFile={keys}/login.pub", "StrictModes=no", "PermitUserRC=no"]
    settings += [f"SetEnv=HOME={world.home}", "KexAlgorithms=curve25519-sha256"]
    # As root, sshd wants a folder in /run, so it gets a /run of its own.
    as_root = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs run /run; mkdir /run/sshd; exec "$@"', "-"]
    command = [*(as_root if os.geteuid() == 0 else []), sshd, "-i", "-e", "-f", os.devnull]
    command += [f"-o{each}" for each in settings]

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection:
                    subprocess.run(command, stdin=connection, stdout=connection)

    with socket.create_server(("127.0.0.2", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        ssh = f"ssh -F none -i {keys}/login -oUserKnownHostsFile={keys}/known -oStrictHostKeyChecking=accept-new"
        shell(f"git config --global core.sshCommand '{ssh} -oBatchMode=yes -oLogLevel=error'")
        folder = _bare(world)
        _add(address := f"ssh://{getpass.getuser()}@127.0.0.2:{listener.getsockname()[1]}{folder}")
        try:
            yield Remote(folder, address)
        finally:
            listener.shutdown(socket.SHUT_RDWR)


@contextmanager
def signing_by_ssh(world, monkeypatch):
    """Yield the place of the secret key."""
    shell("""mkdir -p ~/.ssh; cd ~/.ssh; ssh-keygen -qt ed25519 -N '' -f signs
        echo tester@example.org $(cat signs.pub) > signers
        git config --global gpg.ssh.allowedSignersFile ~/.ssh/signers; git config --global gpg.format ssh
        git config --global user.signingKey '~/.ssh/signs'; git config --global commit.gpgSign true""")
    yield world.home / ".ssh/signs"


@contextmanager
def signing_by_gpg(world, monkeypatch):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as home:
        monkeypatch.setenv("GNUPGHOME", home)
        shell("gpg -q --batch --passphrase '' --quick-gen-key 'Tester <tester@example.org>' ed25519")
        shell("git config --global commit.gpgSign true")
        try:
            yield Path(home, "private-keys-v1.d")
        finally:
            shell("gpgconf --kill gpg-agent")


def signatures(revisions="HEAD", folder=None):
    """G for each commit with a good signature, and N for each with none."""
    return "".join(shell(f"git log --format=%G? {revisions}", folder).split())
