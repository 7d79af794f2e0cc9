"""Reading: the one path that a person and an agent share. Nothing is returned until it is on record."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..core import events
from ..core.arguments import Arguments
from ..core.card_contents import Finding
from ..core.errors import Refusal, SaysoError, refusing_os_errors
from ..core.limits import MAX_TEXT_CHARACTERS
from ..core.redaction import redact, redact_all
from ..core.token import SECOND
from ..core.values import JsonObject
from ..log.runtime import Workbench
from ..log.view import LogView
from ..ports.rows import ActivityFilter
from ..ports.tools import Reading
from ..run.expiry import caught_up
from .stacking import layers, stack

_MINUTE = 60 * SECOND


class Reads:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    def read(
        self, name: str, given: Mapping[str, Any], during: events.TurnRef | None = None, plan: str | None = None
    ) -> Reading:
        """With a plan, the tools that can do so see its unapplied changes."""
        bench, asked = self._bench, _loggable(given)
        stream = during.conversation if during else events.DIRECT_STREAM
        resolved: JsonObject | None = None

        def refused(error: SaysoError) -> events.Refused:
            return events.ReadRefused(
                tool=logged_name(name),
                asked=asked,
                args=resolved,
                during=during,
                code=error.code,
                message=error.message,
            )

        with bench.recording_refusals(stream, refused):
            with refusing_os_errors():
                tool = bench.catalogue.read(name)
                args = tool.arguments.parse(tool.name, given)
                resolved = args.model_dump(mode="json", exclude_defaults=True)
                with caught_up(bench) as log:
                    plan = None if plan is None else log.plan_id(plan)
                    context = bench.context_in(log, layers(stack(log, plan)) if tool.sees_plan else [])
                    self.check_rate(log, tool.name)
                reading = tool.run(args, context)
            return self.record(tool.name, given, args, reading, during)

    def record(
        self, tool: str, given: Mapping[str, Any], args: Arguments, reading: Reading, during: events.TurnRef | None
    ) -> Reading:
        safe = _redacted(reading)
        attachments: dict[str, object] = {"result": safe.result}
        if during:
            attachments["targets"] = [target.key for target in reading.targets]
        withheld = dict.fromkeys(args.withheld(), "")
        if withheld:
            attachments["args"] = redact_all(args.as_json())
        done = events.ReadDone(
            tool=tool,
            asked=_loggable({**given, **withheld}),
            args=args.model_dump(mode="json", exclude_defaults=True) | withheld,
            summary=safe.summary,
            bytes=safe.bytes,
            during=during,
        )
        with self._bench.journal.write() as entry:
            # Again, as the only writer: that is what makes the limit hold across processes.
            self.check_rate(entry, tool)
            entry.append(during.conversation if during else events.DIRECT_STREAM, done, attachments)
        return reading if self._bench.journal.originals else safe

    def check_rate(self, log: LogView, tool: str) -> None:
        catalogue, limit = self._bench.catalogue, self._bench.reads_per_minute
        metered = [each.name for each in catalogue.reads.values() if each.metered]
        metered += [each.name for each in catalogue.actions.values() if each.may_read]
        if tool not in metered:
            return
        rows = (
            row for name in metered for row in log.projections.activity(ActivityFilter(limit, name, outcome="read"))
        )
        # Either side of now, so that a clock set back by hours does not block reads for hours.
        recent = sorted(row.time for row in rows if abs(log.now.wall - row.time) < _MINUTE)
        if len(recent) >= limit:
            wait = math.ceil((recent[-limit] + _MINUTE - log.now.wall) / SECOND)
            raise Refusal(
                "rate_limited", f"File contents can be read {limit} times a minute.", f"Try again in {wait} seconds."
            )


def _redacted(reading: Reading) -> Reading:
    findings = [Finding.model_validate(redact_all(finding.model_dump())) for finding in reading.findings]
    return replace(
        reading, result=redact_all(reading.result), summary=redact(reading.summary), findings=findings, targets=()
    )


def logged_name(name: str) -> str:
    name = name.replace("-", "_")
    return name if len(name) <= 100 else f"(a name of {len(name):,} characters)"


def _loggable(given: Mapping[str, Any]) -> JsonObject:
    """Arguments before validation can be anything, of any size."""

    def plain(value: object) -> str | int | None:
        if value is None or (isinstance(value, int) and abs(value) < 2**63):
            return value
        text = value if isinstance(value, str) else repr(value)
        return text if len(text) <= MAX_TEXT_CHARACTERS else f"({len(text):,} characters)"

    return {logged_name(str(name)): plain(value) for name, value in list(given.items())[:20]}
