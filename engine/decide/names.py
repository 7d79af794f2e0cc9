"""On a shared store, a service's name and a host's name each belong to one key.

Rules, pinned reviewers and cards all go by key. So a process that kept the name and lost the key would start with no
rules, and propose again what had been done.
"""

from collections.abc import Iterator

from ..core import events
from ..core.errors import Refusal
from ..core.ids import service_owner
from ..core.next_step import suggest
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.rows import FacetRow


def check_names(unit: UnitOfWork) -> None:
    """Refuse a name that is another key's, and record a service's name as this key's if it is new."""
    runtime = unit.runtime
    with unit.read() as log:
        _check(log, runtime)
        if runtime.service is None or (service_owner(runtime.service), runtime.name) in log.policy().claims:
            return
    with unit.write() as log:
        _check(log, runtime)
        log.append(events.POLICY_STREAM, _claim(log, runtime, service_owner(runtime.service)))


def take_over_names(unit: UnitOfWork) -> list[str]:
    with unit.write() as log:
        for name in (names := _names(unit.runtime)):
            log.append(events.POLICY_STREAM, _claim(log, unit.runtime, name))
    return names


def _names(runtime: Runtime) -> list[str]:
    service = [service_owner(runtime.service)] if runtime.service else []
    return service if runtime.is_replica else [*service, f"the host {runtime.name}"]


def _check(log: LogView, runtime: Runtime) -> None:
    for name in _names(runtime):
        holders = log.policy().holders.get(name) or _signers_of_cards(log, name, runtime)
        if holders and log.own_key not in holders:
            message = f"In this database, {name} has the key {min(holders)}, and this process has {log.own_key}."
            advice = (
                "Set key_file to that key, or choose another name. If that key is lost, its rules and pinned keys "
                "must be set again, after"
            )
            raise Refusal("wrong_key", message, suggest(advice, "key", "--take-over"))


def _signers_of_cards(log: LogView, name: str, runtime: Runtime) -> set[str]:
    """A service that last ran on an earlier release has claimed no name, and is known only by its cards."""
    is_service = runtime.service and name == service_owner(runtime.service)
    return {key for _, key in _proposers(log, name)} if is_service else set()


def _proposers(log: LogView, owner: str) -> Iterator[tuple[str, str]]:
    """Each actor that has proposed a card of this owner's, with the key that signed it."""
    for facet in (each for each in log.projections.rows(FacetRow) if each.outcome == "proposed"):
        for record in log.reader.records(facet.position - 1, 1):
            event = record.event()
            if isinstance(event, events.CardProposed) and event.owner == owner and event.signed:
                yield record.actor, event.signed.key


def _claim(log: LogView, runtime: Runtime, name: str) -> events.NameClaimed:
    earlier = dict.fromkeys(actor for actor, _ in _proposers(log, name)) if runtime.is_replica else ()
    return events.NameClaimed(name=name, host=runtime.name, earlier_actors=tuple(earlier))
