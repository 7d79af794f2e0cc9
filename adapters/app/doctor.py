"""What `doctor` checks."""

import os
import platform
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import psutil

from ...engine.api.observer import Observer
from ...engine.api.operator import Operator
from ...engine.core.errors import Refusal, SaysoError
from ...engine.core.token import SECOND
from ...engine.core.wording import counted, size, some
from ..config.settings import Settings, load_settings
from ..sandbox.choice import best_sandbox, sandbox_shortfalls
from ..system.host import IS_LINUX
from ..system.trash import trash_for
from ..system.users import is_open_to_others
from ..system.volumes import mount_points
from .network_check import try_network
from .wiring import open_operator

_LOW_SPACE_BYTES = 50_000_000


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    hint: str = ""


def diagnose() -> Iterator[Check]:
    versions = (
        f"{platform.system()} {platform.release()}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )
    if IS_LINUX:
        yield Check("system", "ok", versions)
    else:
        yield Check(
            "system", "warning", versions, "Sayso has been run for real only on Linux. Try it first: sayso demo"
        )
    stage = "settings"
    try:
        settings = load_settings()
        yield Check(stage, "ok", f"cards expire after {settings.token_ttl_seconds:g} seconds")
        stage = "log"
        with open_operator(settings) as operator:
            yield _state_folder(settings.home)
            yield _database(operator, settings)
            operator.check_head()
            events, folders = operator.head().position, operator.allowed_folders()
            hosts = operator.policy().hosts
            waiting = [*_unknown_outcomes(operator), *_troubled_schedules(operator)]
        yield Check(stage, "ok", f"{counted(events, 'event')}, and its head matches the copy outside it")
    except SaysoError as error:
        yield Check(stage, "failed", error.message, error.hint)
        return
    yield from waiting
    yield from _sandbox(settings)
    yield from _network(hosts) if IS_LINUX else ()
    if not folders:
        yield Check("folders", "warning", "no folder is allowed yet", "To work on files: sayso allow PATH")
    yield from (_folder(folder, settings) for folder in folders)


def _sandbox(settings: Settings) -> Iterator[Check]:
    support = best_sandbox(settings).support()
    lacks = "" if support.rehearses else f", so commands are not rehearsed{'' if support.confines else ' or confined'}"
    yield Check("sandbox", "warning" if lacks else "ok", support.detail + lacks, support.hint)
    try:
        yield from (Check("sandbox", "warning", each.detail, each.hint) for each in sandbox_shortfalls(settings))
    except Refusal as refusal:
        yield Check("sandbox", "warning", refusal.message, refusal.hint)
    except OSError as error:
        yield Check("sandbox", "warning", f"no rehearsal could be tried ({error.strerror})", "Check the state folder.")


def _network(hosts: Sequence[str]) -> Iterator[Check]:
    try:
        if detail := try_network(hosts):
            yield Check("network", "ok", detail)
    except SaysoError as error:
        yield Check("network", "warning", error.message, error.hint)


def _unknown_outcomes(observer: Observer) -> Iterator[Check]:
    if cards := [card.id for card in observer.attention() if card.status == "unknown"]:
        hint = f"Check each one's target, and then: sayso resolve {cards[0]} --as done|failed --note TEXT"
        yield Check(
            "outcomes", "warning", f"{counted(len(cards), 'card')} with an unknown outcome: {some(cards)}", hint
        )


def _troubled_schedules(operator: Operator) -> Iterator[Check]:
    for each in operator.schedules.listed().schedules:
        if each.next_at and each.next_at < operator.now().wall - 60 * SECOND:
            hint = "It fires only in a sayso serve or sayso worker that has its actions."
            yield Check("schedule", "warning", f"{each.name} is overdue", hint)
        elif each.last and each.last.code:
            hint = f"To try it again: sayso schedule run {each.name}"
            yield Check("schedule", "warning", f"{each.name} failed: {each.last.message}", hint)


def _state_folder(home: str) -> Check:
    if is_open_to_others(os.stat(home)):
        return Check(
            "state", "warning", f"{home} is open to other users", "Give Sayso a folder of its own, with mode 700."
        )
    free = psutil.disk_usage(home).free
    if free < _LOW_SPACE_BYTES:
        hint = "Free some space. On a full volume Sayso works from a small reserve, and nothing runs once that is used."
        return Check("state", "warning", f"{home} has {size(free)} free", hint)
    return Check("state", "ok", f"{home}, {size(free)} free")


def _database(observer: Observer, settings: Settings) -> Check:
    if faults := observer.store_faults():
        return Check("database", "failed", "; ".join(faults), "To check the events: sayso audit verify")
    if settings.is_shared:
        return Check("database", "ok", f"PostgreSQL, store {observer.store_id}")
    return Check("database", "ok", f"{settings.database}, {size(os.path.getsize(settings.database))}")


def _folder(folder: str, settings: Settings) -> Check:
    if not os.path.isdir(folder) or os.path.realpath(folder) != folder:
        return Check(
            "folder", "warning", f"{folder} is gone, or is now a link", "Drop it with: sayso allow --remove PATH"
        )
    try:
        can = trash_for(os.path.join(folder, "item"), mount_points(), settings.trash, settings.keep)
    except Refusal:
        hint = "~/.local/share/Trash, or .Trash-UID on the volume, must be a real, writable folder of your own."
        return Check("folder", "warning", f"{folder} has no usable Trash", hint)
    trash = f"its Trash at {can.folder}" if can.kept_days is None else f"the Recycle Bin, backed by {can.folder}"
    return Check("folder", "ok", f"{folder}, with {trash}")
