"""Reading, which a person and an agent do by this one path. A result is returned only once it is on record."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, cast

from ..audit.old_reads import erase_old_reads
from ..core import events, lossless
from ..core.arguments import Arguments
from ..core.card_contents import Finding
from ..core.errors import SaysoError, refusing_os_errors
from ..core.limits import MAX_REFUSAL_CHARACTERS, MAX_TEXT_CHARACTERS
from ..core.redaction import redact, redact_all
from ..core.shrinking import shortened
from ..core.values import JsonObject
from ..log.unit_of_work import UnitOfWork
from ..run.expiry import caught_up
from ..views.tools import Reading
from .rates import check_rate
from .stacking import PlanReader


def read(
    unit: UnitOfWork,
    name: str,
    given: Mapping[str, Any],
    plan: str | None = None,
    during: events.TurnRef | None = None,
    plans: PlanReader | None = None,
) -> Reading:
    """Run a read. Given a plan, a tool that `sees_plan` shows the files as that plan's cards will leave them."""
    resolved: JsonObject | None = None

    def refused(error: SaysoError) -> tuple[str, events.Refused]:
        return stream_of(during), events.ReadRefused(
            tool=logged_name(name),
            asked=_within(MAX_REFUSAL_CHARACTERS, _plain(given)),
            args=resolved and _within(MAX_REFUSAL_CHARACTERS, resolved),
            during=during,
            code=error.code,
            message=logged_message(error),
        )

    with unit.recording_refusals(refused):
        with refusing_os_errors():
            tool = unit.catalogue.read(name)
            args = tool.arguments.parse(tool.name, given)
            resolved = args.model_dump(mode="json", exclude_defaults=True)
            with caught_up(unit, unit.read) as log:
                plan = None if plan is None else log.plan_id(plan)
                stacked = (plans or PlanReader(unit.catalogue)).stack(log, plan) if tool.sees_plan else []
                context = unit.context(log, [step.layer for step in stacked])
                check_rate(unit.runtime, log, tool.name)
            reading = tool.run(args, context)
        return record_read(unit, tool.name, given, args, reading, during)


def record_read(
    unit: UnitOfWork,
    tool: str,
    given: Mapping[str, Any],
    args: Arguments,
    reading: Reading,
    during: events.TurnRef | None,
) -> Reading:
    safe = _redacted(reading)
    attachments: dict[str, object] = {"result": safe.result}
    if during:
        attachments["targets"] = [target.key for target in reading.targets]
    withheld = dict.fromkeys(args.withheld(), "")
    resolved = args.model_dump(mode="json", exclude_defaults=True) | withheld
    logged = _within(MAX_TEXT_CHARACTERS, resolved)
    if withheld or logged != resolved:
        attachments["args"] = redact_all(args.as_json())
    done = events.ReadDone(
        tool=tool,
        asked=_within(MAX_TEXT_CHARACTERS, _plain({**given, **withheld})),
        args=logged,
        summary=safe.summary,
        bytes=safe.bytes,
        during=during,
    )
    with unit.write() as log:
        # Checking the rate again under the write lock is what makes the limit hold across processes.
        check_rate(unit.runtime, log, tool)
        erase_old_reads(log)
        log.append(stream_of(during), done, attachments)
        position = log.reader.head().position
    return replace(reading if unit.journal.originals else safe, position=position)


def stream_of(during: events.TurnRef | None) -> str:
    return during.conversation if during else events.DIRECT_STREAM


def _redacted(reading: Reading) -> Reading:
    findings = [Finding.model_validate(redact_all(finding.model_dump())) for finding in reading.findings]
    return replace(
        reading, result=redact_all(reading.result), summary=redact(reading.summary), findings=findings, targets=()
    )


def logged_name(name: str) -> str:
    name = name.replace("-", "_")
    return name if len(name) <= 100 else f"(a name of {len(name):,} characters)"


def logged_message(error: SaysoError) -> str:
    """A message can quote an argument. It is redacted before it is cut, because half a secret is not recognised."""
    return shortened(redact(error.message), MAX_REFUSAL_CHARACTERS)


def _plain(given: Mapping[str, Any]) -> JsonObject:
    """A plain copy of arguments that have not been validated, and so could be of any type."""

    def plain(value: object) -> str | int | None:
        is_plain = value is None or isinstance(value, str) or (isinstance(value, int) and abs(value) < 2**63)
        return cast("str | int | None", value) if is_plain else repr(value)

    return {logged_name(str(name)): plain(value) for name, value in islice(given.items(), 20)}


def _within(room: int, args: JsonObject) -> JsonObject:
    """Arguments for an event, which is kept for good. A value that there is no room left for becomes its length."""
    kept: JsonObject = {}
    for name, value in args.items():
        length = len(value if isinstance(value, str) else lossless.dumps(value))
        kept[name], room = (value, room - length) if length <= room else (f"({length:,} characters)", room)
    return kept
