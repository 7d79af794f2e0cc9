"""Findings as a SARIF 2.1.0 log, which code-scanning services and editors read. It holds none of a model's prose."""

import os
import re
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...engine.core.card_contents import Finding, Severity
from ...engine.core.wording import visible
from ...engine.views.turns import TurnRecord

_Object = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS: dict[Severity, str] = {"high": "error", "medium": "warning", "low": "note", "info": "note"}
_ROOT_ID = "SRCROOT"


def of_findings(findings: Sequence[Finding], root: Path) -> _Object:
    """Paths inside the folder `root` are given from there, which is how a service matches them to a repository."""
    return _log(findings, root, {"executionSuccessful": True})


def of_turn(turn: TurnRecord, root: Path) -> _Object:
    """Calls that failed and a turn that stopped early are reported too, so that neither passes for a clean audit."""
    problems = [
        {"level": "warning", "message": _message(f"A call of {each.call.name} failed ({each.code}).")}
        for each in turn.exchanges
        if each.code
    ]
    if not (is_complete := turn.outcome == "completed"):
        problems.append({"level": "error", "message": _message(str(turn.error or f"The turn was {turn.outcome}."))})
    invocation = {
        "executionSuccessful": is_complete,
        "toolExecutionNotifications": problems,
        "properties": {"conversation": turn.conversation, "cards": [card.id for card in turn.cards]},
    }
    return _log(turn.findings, root, invocation)


def _log(findings: Sequence[Finding], root: Path, invocation: _Object) -> _Object:
    kinds = sorted({finding.kind for finding in findings})
    rules = [{"id": kind, "shortDescription": _message(_in_words(kind))} for kind in kinds]
    run = {
        "tool": {"driver": {"name": "Sayso", "version": version("sayso"), "rules": rules}},
        "invocations": [invocation],
        "originalUriBaseIds": {_ROOT_ID: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "results": [_result(finding, kinds.index(finding.kind), root) for finding in findings],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, rule_index: int, root: Path) -> _Object:
    return {
        "ruleId": finding.kind,
        "ruleIndex": rule_index,
        "level": _LEVELS[finding.severity],
        "message": _message(f"{_in_words(finding.kind)}: {finding.evidence}"),
        "locations": [_location(finding.subject, root)],
        # SARIF has one level for both `low` and `info`, so the severity is kept as well.
        "properties": {"severity": finding.severity},
    }


def _location(subject: str, root: Path) -> _Object:
    if not (path := Path(subject)).is_absolute():
        # GitHub rejects a whole upload if one result has no file, so the folder itself stands in.
        folder = {"artifactLocation": {"uri": ".", "uriBaseId": _ROOT_ID}}
        return {"physicalLocation": folder, "logicalLocations": [{"name": visible(subject)}]}
    if path.is_relative_to(root):
        artifact = {"uri": quote(os.fsencode(path.relative_to(root).as_posix())), "uriBaseId": _ROOT_ID}
    else:
        artifact = {"uri": path.as_uri()}
    return {"physicalLocation": {"artifactLocation": artifact}}


def _in_words(kind: str) -> str:
    return kind.replace("_", " ").capitalize()


def _message(text: str) -> _Object:
    """SARIF reads `{0}` as a placeholder and `[text](target)` as a link, and a file's name must become neither."""
    text = visible(text).replace("{", "{{").replace("}", "}}")
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text}
