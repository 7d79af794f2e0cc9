"""The read `list_startup`: what this user's login, shells and cron start. It looks only at fixed places."""

import os
import plistlib
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from glob import glob
from typing import get_args
from xml.parsers.expat import ExpatError

from ....engine.core.arguments import Arguments, Target
from ....engine.core.card_contents import Finding, Severity
from ....engine.core.errors import Refusal
from ....engine.core.limits import MAX_READ_BYTES
from ....engine.core.redaction import redact
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...system.places import xdg_folder
from ...system.startup import find_crontab, started_by_windows
from .audit import RUNS_A_DOWNLOAD
from .walking import Walk

_CRONTAB = "crontab -l"
_AT_SIGN_IN = "sign_in"
_MOST_FINDINGS = 500
_EXEC = re.compile(r"(?m)^[ \t]*Exec(?:Start(?:Pre|Post)?)?[ \t]*=[ \t]*(\S.*)")
_TURNED_OFF = re.compile(r"(?im)^(?:Hidden *= *true|X-GNOME-Autostart-enabled *= *false)")
_MAIN_GROUP = re.compile(r"(?ms)^\[Desktop Entry\].*?(?=^\[|\Z)")
_CONTINUED = re.compile(r"\\\r?\n")
_CONTINUED_IN_A_UNIT = re.compile(r"\\\r?\n(?:[ \t]*[#;].*\n)*")  # systemd goes on past any comments.
_QUOTED_CHARACTERS = 200
_CRON_JOB = re.compile(r"(?m)^[ \t]*[@*\d].*")
_SHELL_LINE = re.compile(r"(?m)^[ \t]*[^#\s].*")
_SIGNS: tuple[tuple[Severity, str, re.Pattern[str]], ...] = (
    ("high", "it runs fetched or encoded code", RUNS_A_DOWNLOAD),
    ("high", "it runs fetched code", re.compile(r"(?:\$\(|<\()\s*(?:curl|wget)\b[^)]*")),
    ("medium", "it replaces sudo or ssh", re.compile(r"\balias +(?:sudo|su|ssh)=(?!.(?:sudo|su|ssh)\b)")),
    ("medium", "it loads code into other programs", re.compile(r"\b(?:LD_PRELOAD|DYLD_INSERT_LIBRARIES)=\S*")),
    (
        "medium",
        "it uses a temporary or download folder",
        re.compile(r"(?<![\w>/])/(?:tmp|var/tmp|dev/shm)/\S*|/Downloads/\S*|\\(?:Temp|Downloads)\\\S*"),
    ),
    ("info", "it runs", re.compile(".*")),
)


@dataclass(frozen=True)
class Places:
    home: str
    config: str
    has_system: bool  # The system's autostart entries and the user's crontab lie outside the home folder.

    @classmethod
    def of_this_user(cls) -> "Places":
        return cls(os.path.expanduser("~"), xdg_folder("XDG_CONFIG_HOME", "~/.config"), has_system=True)

    def files(self) -> Iterator[tuple[str, str]]:
        """Each file's kind and path."""
        shells = ".profile .bash_profile .bash_login .bashrc .bash_aliases .zshenv .zprofile .zshrc .zlogin .xprofile"
        for kind, root, patterns in (
            ("autostart", self.config, "autostart/*.desktop"),
            ("autostart", "/etc/xdg", "autostart/*.desktop" if self.has_system else ""),
            ("user_service", self.config, "systemd/user/*.service systemd/user/*.service.d/*.conf"),
            ("user_service", self.home, ".local/share/systemd/user/*.service"),
            ("launch_agent", self.home, "Library/LaunchAgents/*.plist"),
            ("shell_startup", self.home, shells),
            ("shell_startup", self.config, "fish/config.fish fish/conf.d/*.fish"),
        ):
            for pattern in patterns.split():
                yield from ((kind, os.path.join(root, name)) for name in sorted(glob(pattern, root_dir=root)))


def list_startup(places: Places | None, args: Arguments, context: Context) -> Reading:
    if lock := context.policy.lock:
        raise Refusal("not_allowed", "Start-up entries lie outside this folder.", f"This agent is locked to {lock}.")
    places, walk, findings = places or Places.of_this_user(), Walk(context), list[Finding]()
    for kind, path in places.files():
        with walk.skipping(path):
            findings += _findings(kind, path, _contents(path, context))
    if places.has_system:
        with walk.skipping(_CRONTAB):
            findings += _findings("cron", _CRONTAB, _crontab())
        for place, command in started_by_windows():
            findings += _findings(_AT_SIGN_IN, place, command.encode(errors="replace"))
    shown = sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))[:_MOST_FINDINGS]
    suspicious = sum(finding.severity != "info" for finding in findings)
    result: JsonObject = {
        "total": len(findings),
        "omitted": len(findings) - len(shown),
        "suspicious": suspicious,
        "findings": [finding.model_dump() for finding in shown],
    }
    targets = [Target("path", finding.subject) for finding in shown if os.path.isabs(finding.subject)]
    summary = f"{counted(len(findings), 'entry', 'entries')}, {suspicious} suspicious"
    return Reading(result | walk.skipped(), summary, targets, shown)


def _contents(path: str, context: Context) -> bytes:
    # Start-up files are often links into a dotfiles folder, so a link is followed, but never to a denied file.
    for each in (path, real := os.path.realpath(path)):
        context.policy.denylist.check(each)
    if not os.path.isfile(real) or os.path.getsize(real) > MAX_READ_BYTES:
        raise Refusal("unsupported", f"{path} is not a small, regular file.", "Look at it yourself.")
    with open(real, "rb") as file:
        return file.read(MAX_READ_BYTES)


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def _crontab() -> bytes:
    if not (program := find_crontab()):
        return b""
    try:
        done = subprocess.run([program, "-l"], capture_output=True, stdin=subprocess.DEVNULL, timeout=10, check=False)
    except subprocess.TimeoutExpired:
        raise TimeoutError("it did not answer") from None
    if done.returncode and b"no crontab" not in done.stderr:
        raise OSError(_text(done.stderr).strip()[:200] or "it failed")
    return done.stdout


def _findings(kind: str, subject: str, contents: bytes) -> Iterator[Finding]:
    commands = _commands(kind, contents)
    for command in commands:
        (severity, why, _), found = next((sign, match) for sign in _SIGNS if (match := sign[2].search(command)))
        # A shell's start-up file is mostly settings, some of them private, so only what is suspicious is quoted.
        if severity != "info" or kind != "shell_startup":
            quoted = _quoted(found[0] if kind == "shell_startup" or len(command) > _QUOTED_CHARACTERS else command)
            yield Finding(severity=severity, kind=kind, subject=subject, evidence=f"{why}: {quoted}")
    if kind == "shell_startup":
        evidence = f"a shell runs its {counted(len(commands), 'line')}"
        yield Finding(severity="info", kind=kind, subject=subject, evidence=evidence)


def _quoted(text: str) -> str:
    return text.strip() if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}…"


def _commands(kind: str, contents: bytes) -> list[str]:
    if kind == "launch_agent":
        try:
            agent = plistlib.loads(contents)
            return [redact(" ".join(agent.get("ProgramArguments") or [agent["Program"]]))]
        except (ValueError, ExpatError, AttributeError, LookupError, TypeError):
            raise OSError("it names no program that Sayso can read") from None
    text = redact(_text(contents))
    if kind == _AT_SIGN_IN:
        return [text]
    text = (_CONTINUED_IN_A_UNIT if kind == "user_service" else _CONTINUED).sub(" ", text)
    if kind == "autostart" and any(map(_TURNED_OFF.search, _MAIN_GROUP.findall(text))):
        return []
    return {"cron": _CRON_JOB, "shell_startup": _SHELL_LINE}.get(kind, _EXEC).findall(text)
